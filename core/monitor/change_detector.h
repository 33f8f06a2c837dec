#pragma once

#include <array>
#include <span>

#include "core/monitor/scored.h"

namespace freshet {

// Notices that a model's probabilities have stopped being true.
//
// Four rivals bet against the model, each by changing its odds in one way. Each keeps the ratio of
// its likelihood to the model's, restarted whenever it falls below 1: Page's CUSUM, without the
// logarithm. While the model is right, a ratio is a martingale, so it takes over N events on
// average to reach N, whatever the rate of "yes".
class ChangeDetector {
 public:
  enum Rival {
    kOpposite,  // The features point the other way.
    kBlind,     // They say nothing.
    kMoreYes,   // The odds are three times as high.
    kFewerYes,  // They are a third.
    kRivals,
  };

  // Scores the next events. Returns a bit for each rival that has won.
  unsigned Scan(std::span<const Scored> events);

  // Takes the base rate, the usual weights and how well calibrated the model is from recent events.
  void Tune(const Sums& recent);

  bool valid() const;

 private:
  static constexpr float kWinningRatio = 2e6;
  static constexpr float kOutOfReach = 1e30;

  std::array<float, kRivals> goals_ = {kOutOfReach, kOutOfReach, kOutOfReach, kOutOfReach};
  std::array<float, kRivals> ratios_ = {1, 1, 1, 1};
  std::array<float, 2> per_usual_weight_ = {1, 1};  // By label.
  float base_odds_ = 1;
  float sampling_ = 1;  // The odds among the events sent, over the odds that their weights imply.
};

}  // namespace freshet
