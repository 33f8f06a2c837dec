#include "core/fit/extrapolator.h"

#include <algorithm>
#include <numeric>

#include "core/base/loss.h"

namespace freshet::fit {
namespace {

constexpr size_t kChanges = 12;
constexpr int kMostJumpHalvings = 4;

// A change that is this nearly a combination of the others is left out.
constexpr double kLeastPivot = 1e-10;

// Solves a positive semidefinite system, of which the upper triangle is given.
void SolveInPlace(double (&matrix)[kChanges][kChanges], std::vector<double>& side) {
  const size_t size = side.size();
  double floors[kChanges];
  for (size_t a = 0; a < size; ++a) floors[a] = kLeastPivot * matrix[a][a];
  for (size_t a = 0; a < size; ++a) {
    if (!(matrix[a][a] > floors[a])) matrix[a][a] = INFINITY;
    for (size_t b = a + 1; b < size; ++b) {
      const double times = matrix[a][b] / matrix[a][a];
      for (size_t c = b; c < size; ++c) matrix[b][c] -= times * matrix[a][c];
      side[b] -= times * side[a];
    }
  }
  for (size_t a = size; a-- > 0;) {
    for (size_t b = a + 1; b < size; ++b) side[a] -= matrix[a][b] * side[b];
    side[a] /= matrix[a][a];
  }
}

}  // namespace

Extrapolator::Point Extrapolator::WithMargins(std::vector<double> w) const {
  w.reserve(w.size() + problem_.rows.size());
  for (const Row& row : problem_.rows) w.push_back(row.x.Dot(w.data()));
  return w;
}

double Extrapolator::Objective(const Point& point) const {
  double loss = 0;
  const double* margin = &point[problem_.columns];
  for (const Row& row : problem_.rows) loss += row.weight * LogLoss(*margin++, row.label);
  return loss / problem_.weight + problem_.Penalty({point.data(), problem_.columns});
}

// How much of each change to add.
std::vector<double> Extrapolator::NewtonStep(const Point& point) const {
  const size_t size = changes_.size();
  const double* changes[kChanges];
  for (size_t a = 0; a < size; ++a) changes[a] = changes_[a].data();
  double hessian[kChanges][kChanges] = {};
  std::vector<double> descent(size);
  for (size_t i = 0; i < point.size(); ++i) {
    double curvature = problem_.weight * problem_.l2;
    double slope = curvature * point[i];
    if (i >= problem_.columns) {
      const Row& row = problem_.rows[i - problem_.columns];
      const double p = Sigmoid(point[i]);
      curvature = row.weight * p * (1 - p);
      slope = row.weight * (p - (row.label ? 1 : 0));
    }
    for (size_t a = 0; a < size; ++a) {
      descent[a] -= slope * changes[a][i];
      const double times = curvature * changes[a][i];
      for (size_t b = a; b < size; ++b) hessian[a][b] += times * changes[b][i];
    }
  }
  SolveInPlace(hessian, descent);
  return descent;
}

void Extrapolator::Improve(std::span<double> w) {
  Point point = WithMargins({w.begin(), w.end()});
  last_.resize(point.size());
  if (changes_.size() == kChanges) changes_.pop_front();
  Point& change = changes_.emplace_back(point.size());
  std::ranges::transform(point, last_, change.begin(), std::minus());

  const double before = Objective(point);
  const std::vector<double> shares = NewtonStep(point);
  for (int halvings = 0; halvings <= kMostJumpHalvings; ++halvings) {
    Point trial(w.begin(), w.end());
    for (size_t a = 0; a < shares.size(); ++a) {
      const double share = std::ldexp(shares[a], -halvings);
      const Point& along = changes_[a];
      for (size_t i = 0; i < trial.size(); ++i) trial[i] += share * along[i];
    }
    // Combining the changes' margins too would magnify their rounding from one call to the next.
    trial = WithMargins(std::move(trial));
    if (Objective(trial) < before) {
      point = std::move(trial);
      break;
    }
  }
  std::ranges::transform(point, last_, change.begin(), std::minus());
  std::copy_n(point.begin(), w.size(), w.begin());
  last_ = std::move(point);
}

}  // namespace freshet::fit
