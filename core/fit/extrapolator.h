#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/fit/problem.h"

namespace freshet::fit {

// Speeds up a method that creeps along a valley, as coordinate descent does where columns add up
// to the same thing (each category's values do, to the intercept). Given the weights from time to
// time, it moves them to about the lowest point in the span of their last few changes.
class Extrapolator {
 public:
  // For a group of one. The problem must outlive it.
  explicit Extrapolator(const Problem& problem) : problem_(problem) {}

  // Never raises the objective.
  void Improve(std::span<double> w);

 private:
  // Weights, followed by the margins that they give the rows.
  using Point = std::vector<double>;

  Point WithMargins(std::vector<double> w) const;
  double Objective(const Point& point) const;
  std::vector<double> NewtonStep(const Point& point) const;

  const Problem& problem_;
  Point last_;
  std::deque<Point> changes_;
};

}  // namespace freshet::fit
