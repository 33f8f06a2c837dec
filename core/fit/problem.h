// What every solver minimises. With row weights c that sum to W, and margins m = x·w:
//
//   P(w) = Σ c·log(1 + exp(∓m)) / W + (l2 / 2)·|w|²
//
// The intercept, if any, is a column of ones, penalised like the rest.
#pragma once

#include <absl/status/status.h>

#include <cmath>
#include <span>
#include <vector>

#include "core/fit/group.h"
#include "core/fit/sparse_matrix.h"
#include "core/fit/team.h"

namespace freshet::fit {

struct Row {
  Line x;
  double weight;
  bool label;
};

inline double LogLoss(double margin, bool label) {
  return std::max(label ? -margin : margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
}

// Some rows of a data set, which must outlive it. The totals cover the whole group.
struct Problem {
  // `rows` are this member's, each with a weight above zero. An `l2` of 0 means 1 / row_count.
  Problem(std::vector<Row> rows, size_t columns, double l2, Group& group = Group::Alone());

  // Refuses rows from which no classifier can be learned.
  absl::Status Check() const;

  // The weighted mean of the rows' losses, without the penalty.
  double Loss(std::span<const double> w, size_t threads = 1) const;
  double Penalty(std::span<const double> w) const;

  // For each column, Σ c·h·x² over the rows, where h = p·(1 - p) at `w`.
  std::vector<double> Curvatures(std::span<const double> w, size_t threads = 1) const;

  // 4·W·l2: what a row's or column's squared norm is to be compared with.
  double Stiffness() const { return 4 * weight * l2; }

  std::vector<Row> rows;
  size_t columns;
  double l2;
  Group* group;
  double row_count, entries, weight, positive_weight;
};

// P and its gradient by map-reduce: each thread of each member sums its rows, and the sums are
// added in a fixed order.
class Gradient {
 public:
  // Both must outlive it.
  Gradient(const Problem& problem, Team& team);

  // Fills `gradient` and returns P(w).
  double At(std::span<const double> w, std::span<double> gradient);

 private:
  const Problem& problem_;
  Team& team_;
  std::vector<std::vector<double>> sums_;  // Of each thread but the first.
};

// The most by which P can exceed its minimum, given its gradient's squared norm.
inline double GapBound(double squared_gradient, double l2) { return squared_gradient / (2 * l2); }

}  // namespace freshet::fit
