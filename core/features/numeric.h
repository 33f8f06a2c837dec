// Turns a number in any unit into inputs for a linear model.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace freshet {

// std::clamp to ±bound, but NaN (from a damaged state) comes out as a number.
template <typename T>
T Within(T value, T bound) {
  value = value > -bound ? value : -bound;
  return value < bound ? value : bound;
}

// A price, above zero, as a pricing model takes it.
inline float LogPrice(double price) { return static_cast<float>(std::log(price)); }

// A standardised value z as a straight line plus a curve that can bend: its share between two
// neighbouring knots. The knots lie where (1 + |z|)² is a power of two (|z| = 0, 0.41, 1, 1.8, 3,
// 4.7, 7, ...), so a float's exponent names the knot and its mantissa is the share.
struct NumericCode {
  // Knots are numbered from 0, with z = 0 in the middle.
  static constexpr uint32_t kKnots = 36;

  explicit NumericCode(float z) : line(Within(z, 4.0F)) {
    const float size = 1 + std::abs(z);
    const uint32_t from_middle =
        std::bit_cast<uint32_t>(size * size) - std::bit_cast<uint32_t>(1.0F);
    const uint32_t negative = -(std::bit_cast<uint32_t>(z) >> 31);
    const uint32_t position = (kKnots / 2 << 23) + ((from_middle ^ negative) - negative);
    knot = position >> 23;
    above = static_cast<float>(static_cast<int32_t>(position & 0x7FFFFF)) * 0x1p-23F;
  }

  float line;
  uint32_t knot;  // It gets 1 - above, and the next knot up gets `above`.
  float above;
};

// The centre and spread of one feature's values. Zero bytes are the empty state.
//
// No value can flatten the feature for good. Values count as at most kReach deviations out. One
// that came before there was a deviation to judge it by is forgotten once a later epoch (they
// double in length) proves far narrower. When far-out values become the rule, they are believed.
class NumericStats {
 public:
  // Values must be cut to this size, which keeps sums of squares finite.
  static constexpr double kLargest = 1e140;

  // How many deviations `value` lies from the centre, within ±kFarthest.
  float Standardise(double value) const {
    const double offset = value - centre_;
    if (inverse_spread_ == 0) [[unlikely]] {
      return seen() && offset != 0 ? std::copysign(kFirstMove, offset) : 0;
    }
    return Within(static_cast<float>(offset * inverse_spread_), kFarthest);
  }

  // A standardised value as it enters a cross, which has only a straight line to fit with. A
  // feature that is spread widely above zero, as prices and counts are, goes roughly by its
  // logarithm.
  float Straighten(float z) const {
    const auto steadiness = static_cast<float>(centre_ * inverse_spread_);
    const float skew = steadiness > 1 ? 1 / steadiness : std::max(0.0F, 2 * steadiness - 1);
    return Within(z / std::max(0.5F, 1 + skew * z / 2), 4.0F);
  }

  // Tells apart values that differ by more than a few ten-thousandths of a deviation, whatever
  // their unit. A value keeps its level unless the spread changes severalfold.
  int64_t Level(double value) const {
    return static_cast<int64_t>(Within((value - origin_) * grain_ * kLevelsPerDeviation, 1e15));
  }

  double centre() const { return centre_; }

  // Takes in a value, given what Standardise said of it.
  void Add(double value, float z) {
    if (inverse_spread_ == 0 || std::abs(z) > kReach) [[unlikely]] {
      return AddUnusual(value, z);
    }
    surprise_ -= surprise_ > 0 ? 1 : 0;
    Count(value);
  }

 private:
  static constexpr float kFarthest = 255;
  static constexpr double kFirstMove = 2;

  // Not round numbers, which discrete data could hit exactly in one unit and miss in another.
  static constexpr float kReach = 6.03F;
  static constexpr double kLevelsPerDeviation = 4093.618;

  struct Moments {
    double Variance() const { return count > 0 ? squares / count : 0; }
    Moments With(const Moments& other) const;

    double count, mean, squares;  // Squares are summed about the mean.
  };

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
  double origin_, grain_;           // What those two once were, for Level.
  Moments earlier_, epoch_;
  int32_t until_refresh_;
  int32_t surprise_;
};

}  // namespace freshet
