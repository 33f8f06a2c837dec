// The constants and the state of the adaptive rule. adaptive_rule.cc gives the formulas.
#pragma once

#include <array>
#include <cstddef>

namespace freshet::adaptive {

inline constexpr size_t kLanes = 8, kSteadyLanes = 4;

// Four lanes assume a steady world, with weights of very different sizes; four assume drift.
alignas(32) inline constexpr float kPrior[kLanes] = {.005, .05, .5, 5, .05, .05, .5, 1};   // v0
alignas(32) inline constexpr float kDrift[kLanes] = {0, 0, 0, 0, 1e-4, 1e-2, 1e-3, 3e-2};  // q
alignas(32) inline constexpr float kInterceptDrift[kLanes] = {0, 0, 0, 0, 1e-5, 1e-2, 1e-3, .3};
inline constexpr float kInterceptPrior = 16;
inline constexpr float kMostGrowth = 10;

// How far uncertainty pulls a lane's answer towards one half.
inline constexpr float kCaution = 0.2;

// However wild an event is, it moves its own margin at most this many deviations, and takes away
// at most this share of that margin's variance.
inline constexpr float kLongestMove = 2;
inline constexpr float kMostShrink = 0.75;

inline constexpr double kMixerPrior = 0.2;
inline constexpr double kLeastMixerCurvature = 1e-3;

// What the mixer's covariance gains with each event. It lets weight move between lanes but hardly
// lets their sum move, which would make the answers' calibration wander by a tenth.
inline constexpr auto kMixerDrift = [] {
  std::array<std::array<double, kLanes>, kLanes> drift{};
  for (size_t i = 0; i < kLanes; ++i) {
    for (size_t j = 0; j < kLanes; ++j) drift[i][j] = 3e-7 * ((i == j ? 1 : 0) - 0.999 / kLanes);
  }
  return drift;
}();

// One cache line.
struct alignas(64) Weight {
  float mean[kLanes];
  float variance[kLanes];
};

struct Shared {
  Weight intercept;
  double mix[kLanes];  // c
  double covariance[kLanes][kLanes];
};

}  // namespace freshet::adaptive
