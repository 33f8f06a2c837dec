// Turns a number in any unit into inputs for a linear model.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace freshet {

// A standardised value z as a straight line plus a curve that can bend: its share between two
// neighbouring knots. The knots lie where (1 + |z|)² is a power of two (|z| = 0, 0.41, 1, 1.8, 3,
// 4.7, 7, ...), so a float's exponent names the knot and its mantissa is the share.
struct NumericCode {
  // Knots are numbered from -kKnots / 2 to kKnots / 2 - 1.
  static constexpr int32_t kKnots = 36;

  explicit NumericCode(float z) : line(std::clamp(z, -4.0F, 4.0F)) {
    const float size = 1 + std::abs(z);
    const int32_t position = std::bit_cast<int32_t>(size * size) - std::bit_cast<int32_t>(1.0F);
    const int32_t signed_position = z < 0 ? -position : position;
    knot = signed_position >> 23;
    above = static_cast<float>(signed_position & 0x7FFFFF) * 0x1p-23F;
  }

  float line;
  int32_t knot;  // It gets 1 - above, and the next knot up gets `above`.
  float above;
};

// The centre and spread of one feature's values. Zero bytes are the empty state.
//
// No value can flatten the feature for good. Values count as at most kReach deviations out. One
// that came before there was a deviation to judge it by is forgotten once a later epoch (they
// double in length) proves far narrower. When far-out values become the rule, they are believed.
class NumericStats {
 public:
  // How many deviations `value` lies from the centre, within ±kFarthest.
  float Standardise(double value) const {
    const double offset = Bounded(value) - centre_;
    if (inverse_spread_ == 0) [[unlikely]] {
      return seen() && offset != 0 ? std::copysign(kFirstMove, offset) : 0;
    }
    // In this order NaN, from a damaged state, comes out as a number.
    return static_cast<float>(std::min(kFarthest, std::max(-kFarthest, offset * inverse_spread_)));
  }

  // Takes in a value, given what Standardise said of it.
  void Add(double value, float z) {
    if (inverse_spread_ == 0 || std::abs(z) > kReach) [[unlikely]] {
      return AddUnusual(Bounded(value), z);
    }
    surprise_ -= surprise_ > 0 ? 1 : 0;
    Count(Bounded(value));
  }

 private:
  static constexpr double kFarthest = 255;
  static constexpr double kFirstMove = 2;

  // Not a round number, which discrete data could hit exactly in one unit and miss in another.
  static constexpr float kReach = 6.03F;

  struct Moments {
    double Variance() const { return count > 0 ? squares / count : 0; }
    Moments With(const Moments& other) const;

    double count, mean, squares;  // Squares are summed about the mean.
  };

  // Keeps sums of squares finite.
  static double Bounded(double value) { return std::clamp(value, -1e140, 1e140); }

  bool seen() const { return earlier_.count + epoch_.count > 0; }

  void Count(double value) {
    const double offset = value - epoch_.mean;
    epoch_.mean += offset / ++epoch_.count;
    epoch_.squares += offset * (value - epoch_.mean);
    if (until_refresh_ <= 0 || --until_refresh_ == 0) Refresh();
  }

  void AddUnusual(double value, float z);
  void Refresh();

  double centre_, inverse_spread_;  // In use; refreshed from the moments as they grow.
  Moments earlier_, epoch_;
  int32_t until_refresh_;
  int32_t surprise_;
};

}  // namespace freshet
