// The constants and the state of the adaptive rule. adaptive_rule.cc gives the formulas.
#pragma once

#include <array>
#include <cstddef>

namespace freshet::adaptive {

inline constexpr size_t kLanes = 8, kSteadyLanes = 4;

// Four lanes assume a steady world, with weights of very different sizes; four assume drift.
alignas(32) inline constexpr float kPrior[kLanes] = {.005, .1, 1.5, 10, .05, .05, .5, 1};  // v0
alignas(32) inline constexpr float kDrift[kLanes] = {0, 0, 0, 0, 1e-4, 1e-2, 1e-3, 3e-2};  // q
alignas(32) inline constexpr float kInterceptDrift[kLanes] = {0, 0, 0, 0, 1e-5, 1e-2, 1e-3, .3};
inline constexpr float kInterceptPrior = 32;
inline constexpr float kMostGrowth = 10;

// 1 for the lane whose steps are bold. It suits inputs that are small and rare, as words are.
alignas(32) inline constexpr float kBold[kLanes] = {0, 0, 0, 1, 0, 0, 0, 0};

// 0 for the lanes that drift fast, which learn no found crosses. When outcomes come in runs, such a
// lane would credit each run to the combination of the moment, and be wrong when it next met it.
alignas(32) inline constexpr float kTakesFound[kLanes] = {1, 1, 1, 1, 1, 0, 0, 0};

// How far uncertainty pulls a lane's answer towards one half.
inline constexpr float kCaution = 0.2;

// However wild an event is, it moves its own margin at most this many deviations, and takes away
// at most this share of that margin's variance.
inline constexpr float kLongestMove = 2;
inline constexpr float kMostShrink = 0.75;

// The mixer's first variances: for moving weight between lanes, and for changing the weights' sum.
// A larger second lets the first few events swing the sum; a much smaller one leaves a ranking slow
// to tell appeal from position.
inline constexpr double kMixerPrior = 0.2, kMixerSumPrior = 0.05;
inline constexpr float kLeastMixerCurvature = 1e-3;

// What the mixer's covariance gains with each event. It lets weight move between lanes but hardly
// lets their sum move, which would make the answers' calibration wander by a tenth.
inline constexpr auto kMixerDrift = [] {
  std::array<std::array<double, kLanes>, kLanes> drift{};
  for (size_t i = 0; i < kLanes; ++i) {
    for (size_t j = 0; j < kLanes; ++j) drift[i][j] = 5e-7 * ((i == j ? 1 : 0) - 0.999 / kLanes);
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
