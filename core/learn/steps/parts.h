// What the rules in this folder share. A rule can reach only the weights of the present event, so
// each applies its penalty to a weight when that weight is next read.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/base/loss.h"
#include "core/learn/steps/steps.h"

namespace freshet::steps {

// A step is cut short if it would move its own event's margin further than this. No sane rate
// gets there, and one wild value or weight can then be unlearned.
inline constexpr double kLongestMove = 16;

// `step`, within that limit, given how far a step of 1 moves the margin.
inline double Limited(double step, double reach) {
  return std::abs(step) * reach > kLongestMove ? std::copysign(kLongestMove / reach, step) : step;
}

inline double Slope(double margin, const Example& example) {
  return example.weight * LossSlope(margin + example.offset, example.label);
}

inline double RateAfter(double events, const StepOptions& options) {
  return options.rate > 0 ? options.rate : options.c1 / (events + options.c2);
}

// The product of all the factors 1 - γ·l2 so far, as scale · kEpoch^epoch. Weights are stored
// divided by the scale, along with the epoch in which they were stored.
struct Decay {
  static constexpr int kEpochBits = 20;
  static constexpr double kEpoch = 1.0 / (1 << kEpochBits);

  static double Factor(double rate, double l2) { return std::max(1 - rate * l2, kEpoch); }

  // Returns whether an epoch has ended.
  bool Shrink(double factor) {
    scale *= factor;
    if (scale >= kEpoch) return false;
    scale /= kEpoch;
    ++epoch;
    return true;
  }

  // What to multiply a value by to bring it from an earlier epoch into this one.
  double Since(uint64_t then) const {
    constexpr uint64_t kUntilNothingIsLeft = 40;
    if (then == epoch) [[likely]] {
      return 1;
    }
    if (epoch - then > kUntilNothingIsLeft) return 0;
    return std::ldexp(1.0, -kEpochBits * static_cast<int>(epoch - then));
  }

  double scale = 1;
  uint64_t epoch = 0;
};

// A weight with a step size of its own, 1 / (1/rate + penalty + curvature), where `penalty` is l2
// summed over all events. Its factors 1 - γ·l2 then telescope into one ratio.
struct GainedWeight {
  double Stiffness(double rate, double penalty_now) const {
    return 1 / rate + penalty_now + curvature;
  }
  double At(double rate, double penalty_now) const {
    return value * Stiffness(rate, penalty) / Stiffness(rate, penalty_now);
  }

  double value;
  double curvature;
  double penalty;  // As it was when `value` was stored.
};

// A rule whose weights start as zeros.
template <typename Weight>
class SteppedRule : public Rule {
 public:
  explicit SteppedRule(const StepOptions& options)
      : options_(options), constant_(options.intercept ? 1 : 0) {}

  std::span<const std::byte> fresh_state() const final {
    static constexpr Weight kFresh{};
    return std::as_bytes(std::span(&kFresh, 1));
  }

 protected:
  static Weight& WeightOf(const Term& term) { return *reinterpret_cast<Weight*>(term.state); }

  template <typename T>
  static std::span<std::byte> BytesOf(T& state) {
    return std::as_writable_bytes(std::span(&state, 1));
  }

  const StepOptions options_;
  const double constant_;  // The intercept's input.
};

}  // namespace freshet::steps
