#include "core/learn/joint_belief.h"

#include <Eigen/Core>

#include <cmath>

namespace freshet {
namespace {

using Floats = Eigen::Map<Eigen::VectorXf>;
using ConstFloats = Eigen::Map<const Eigen::VectorXf>;

// Each Settle raises the variances by this share, which outweighs the rounding of floats and so
// keeps the matrix positive definite.
constexpr float kSlack = 1e-5;

// The range that a spoilt belief's variances are brought into.
constexpr float kLeastVariance = 1e-4, kMostVariance = 1;

double Dot(const float* row, std::span<const JointBelief::Input> x) {
  double sum = 0;
  for (const JointBelief::Input& input : x) sum += double{row[input.index]} * input.x;
  return sum;
}

}  // namespace

JointBelief::Moments JointBelief::MomentsOf(std::span<const Input> first,
                                            std::span<const Input> second) const {
  Moments sum{};
  for (const Input& input : first) {
    sum.first_variance += input.x * Dot(rows_[input.index], first);
    sum.covariance += input.x * Dot(rows_[input.index], second);
  }
  for (const Input& input : second)
    sum.second_variance += input.x * Dot(rows_[input.index], second);
  for (const Row& u : std::span(rows_ + size(), pending())) {
    const double along_first = Dot(u, first);
    const double along_second = Dot(u, second);
    sum.first_variance -= u[kSign] * along_first * along_first;
    sum.covariance -= u[kSign] * along_first * along_second;
    sum.second_variance -= u[kSign] * along_second * along_second;
  }
  return sum;
}

double JointBelief::Multiply(std::span<const Input> x, Row& direction) const {
  const Eigen::Index n = small_.size;
  Floats sum(direction, n);
  sum.setZero();
  for (const Input& input : x) sum += input.x * ConstFloats(rows_[input.index], n);
  for (const Row& u : std::span(rows_ + size(), pending())) {
    sum -= static_cast<float>(u[kSign] * Dot(u, x)) * ConstFloats(u, n);
  }
  return Dot(direction, x);
}

double JointBelief::Direction(std::span<const Input> x, Row& direction) {
  const double variance = Multiply(x, direction);
  bool possible = variance > 0;  // No correlation can be above 1.
  for (size_t i = 0; i < size(); ++i) {
    possible &= direction[i] * direction[i] <= 2 * variance * rows_[i][i];
  }
  if (possible) return variance;
  Settle();
  for (size_t i = 0; i < size(); ++i) {
    Reset(i, mean(i), std::fmin(std::fmax(rows_[i][i], kLeastVariance), kMostVariance));
  }
  return Multiply(x, direction);
}

void JointBelief::Update(const Row& direction, double gain, double shrink) {
  const Eigen::Index n = small_.size;
  Floats(small_.mean, n) += static_cast<float>(gain) * ConstFloats(direction, n);
  Row& u = rows_[size() + small_.pending++];
  Floats(u, std::size(u)).setZero();
  Floats(u, n) = static_cast<float>(std::sqrt(std::abs(shrink))) * ConstFloats(direction, n);
  u[kSign] = shrink < 0 ? -1 : 1;
}

void JointBelief::Settle() {
  ++small_.revision;
  if (pending() == 0) return;
  const Row* const u = rows_ + size();
  for (size_t i = 0; i < size(); ++i) {
    // The changes are summed apart from the matrix, which may be too large to feel each of them.
    const auto n = static_cast<Eigen::Index>(i + 1);
    const auto part = [&](size_t k) { return u[k][kSign] * u[k][i] * ConstFloats(u[k], n); };
    Row changes;
    Floats sum(changes, n);
    sum.setZero();
    size_t k = 0;
    for (; k + 4 <= pending(); k += 4) sum += part(k) + part(k + 1) + part(k + 2) + part(k + 3);
    for (; k < pending(); ++k) sum += part(k);
    const float before = rows_[i][i];
    Floats(rows_[i], n) -= sum;
    rows_[i][i] = std::max(rows_[i][i], 0.0F) + kSlack * before;
    for (size_t j = 0; j < i; ++j) rows_[j][i] = rows_[i][j];
  }
  small_.pending = 0;
}

void JointBelief::Reset(size_t index, float mean, float variance) {
  small_.size += index == size() ? 1 : 0;
  Floats(rows_[index], std::size(rows_[index])).setZero();
  for (size_t i = 0; i < size(); ++i) rows_[i][index] = 0;
  rows_[index][index] = variance;
  small_.mean[index] = mean;
}

}  // namespace freshet
