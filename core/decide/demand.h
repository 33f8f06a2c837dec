#pragma once

#include <algorithm>

namespace freshet {

// What a pricing model believes of one customer: that the log-odds of accepting are
//
//   level + slope · (log price - pivot)
struct Demand {
  // No slope that is acted on is flatter than this, so acceptance always falls as price rises.
  static constexpr double kFlattestSlope = -0.05;

  double MarginAt(double log_price) const {
    return level + std::min(slope, kFlattestSlope) * (log_price - pivot);
  }

  double VarianceAt(double log_price) const {
    const double offset = log_price - pivot;
    return std::max(0.0, level_variance + offset * (2 * covariance + offset * slope_variance));
  }

  double level = 0, slope = 0, pivot = 0;
  double level_variance = 0, slope_variance = 0, covariance = 0;

  // How many events, and how many yeses, the model has learned; fewer after it has noticed a
  // change.
  double experience = 0, sales = 0;

  // Silences have lately been too many to believe, so the rest may be out of date.
  bool in_drought = false;

  bool has_pivot = false;  // Before its first event, a model has no idea of the size of prices.
};

}  // namespace freshet
