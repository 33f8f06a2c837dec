#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace freshet {

// How much less a result is looked at for being further down a page. A click needs both a look and
// appeal, so its chance is their product, and a result that was passed over counts against its
// appeal only as far as it was probably looked at. Positions are from 1. It is saved as its bytes.
class PositionBias {
 public:
  // The chance of a look, against the first position's.
  double Look(uint32_t position) const {
    if (position <= 1) return 1;
    const double log_look = own_[Own(position)].mean - trend_.mean * std::log(position);
    return std::exp(std::fmin(std::fmax(log_look, kLeastLogLook), 0));
  }

  // That a result with no click was looked at.
  static double LookGivenNoClick(double look, double appeal) {
    return look * (1 - appeal) / (1 - look * appeal);
  }

  // A Kalman step on the log of Look, given what the chance of a click was taken to be.
  void Learn(uint32_t position, double chance, bool clicked, double weight) {
    if (position <= 1) return;
    ++results_;
    Belief& own = own_[Own(position)];
    const double x = -std::log(position);
    const double odds = 1 / std::max(1 - chance, 0.1);
    const double curvature = weight * chance * odds;
    const double damping = 1 / (1 + curvature * (own.variance + trend_.variance * x * x));
    const double gain = weight * ((clicked ? 1 : 0) - chance) * odds * damping;
    trend_.Step(x, gain, curvature * damping);
    own.Step(1, gain, curvature * damping);
    trend_.mean = std::max(trend_.mean, 0.0F);
    own.mean = std::min(own.mean, static_cast<float>(-trend_.mean * x));
  }

  // How many it has learned from.
  uint64_t results() const { return results_; }

 private:
  static constexpr uint32_t kOwnPositions = 24;  // Later ones share the last.
  static constexpr double kLeastLogLook = -7;

  struct Belief {
    void Step(double x, double gain, double shrink) {
      constexpr double kLongestStep = 0.1, kDrift = 2e-8;
      const double along = variance * x;
      mean += static_cast<float>(std::clamp(along * gain, -kLongestStep, kLongestStep));
      variance = static_cast<float>(std::min(variance - along * along * shrink + kDrift, 1.0));
    }

    float mean = 0, variance = 0.003;
  };

  static uint32_t Own(uint32_t position) { return std::min(position - 2, kOwnPositions - 1); }

  // Looks fall as position^-trend, and each position departs from that by its own amount.
  Belief trend_{0.5, 0.1};
  Belief own_[kOwnPositions];
  uint64_t results_ = 0;
};

}  // namespace freshet
