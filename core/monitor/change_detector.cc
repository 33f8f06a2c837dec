#include "core/monitor/change_detector.h"

#include <bit>

namespace freshet {
namespace {

using Lanes = float __attribute__((vector_size(16)));

// No event counts for more, so that a few wrong labels on sure answers win nothing.
constexpr float kMostPerEvent = 20;

constexpr double kWidestOdds = 1e7;
constexpr double kWidestWeight = 1e20;

float Bounded(double value, double widest) {
  return static_cast<float>(std::fmin(std::fmax(value, 1 / widest), widest));
}

bool IsBounded(float value, double widest) { return value == Bounded(value, widest); }

Lanes Min(Lanes a, Lanes b) { return a < b ? a : b; }
Lanes Max(Lanes a, Lanes b) { return a > b ? a : b; }

}  // namespace

unsigned ChangeDetector::Scan(std::span<const Scored> events) {
  constexpr Lanes kOne = {1, 1, 1, 1};
  auto ratios = std::bit_cast<Lanes>(ratios_);
  Lanes peaks = kOne;
  for (const Scored& event : events) {
    const float label = event.label();
    const float yes = std::max(event.probability(), 1e-8F);
    const float no = std::max(1 - yes, 1e-8F);
    const float to_base = base_odds_ * no / yes;
    const Lanes change = {to_base * to_base, to_base, 3, 1 / 3.0F};

    // The bet is on the events as they were sent. Staking less on a light event keeps it fair.
    const float sent_yes = yes * sampling_;
    const Lanes payout = Max(change * label, kOne * (1 - label));
    const Lanes ratio = payout * ((no + sent_yes) / (no + sent_yes * change));
    const Lanes stake = Min(kOne, kOne * (event.weight * per_usual_weight_[event.label()]));
    ratios = Max(ratios * (kOne + stake * (Min(ratio, kOne * kMostPerEvent) - kOne)), kOne);
    peaks = Max(peaks, ratios);
  }
  unsigned winners = 0;
  for (int rival = 0; rival < kRivals; ++rival) {
    const bool over = peaks[rival] >= goals_[rival] || goals_[rival] == kOutOfReach;
    winners |= static_cast<unsigned>(over && goals_[rival] < kOutOfReach) << rival;
    ratios_[rival] = over ? 1 : ratios[rival];
  }
  return winners;
}

void ChangeDetector::Tune(const Sums& recent) {
  if (recent.Rarer() <= 0) return;
  // Against a model that is too sure, a ratio is no martingale, but this power of it nearly is.
  const auto goal = [](double power) {
    return Bounded(std::pow(kWinningRatio, 1 / std::clamp(power, 0.1, 1.0)), kOutOfReach);
  };
  const double slope = recent.Slope() * (1 - 1 / std::max(1.0, recent.Separation()));
  goals_ = {goal(slope), goal(2 * slope - 1), kWinningRatio, kWinningRatio};

  const auto per_usual = [&](bool label) {
    return Bounded(recent.WeightOf(label) / recent.SquaresOf(label), kWidestWeight);
  };
  per_usual_weight_ = {per_usual(false), per_usual(true)};
  base_odds_ = Bounded(recent.WeightOf(true) / recent.WeightOf(false), kWidestOdds);
  sampling_ = Bounded(double{per_usual_weight_[1]} / per_usual_weight_[0], kWidestOdds);
}

bool ChangeDetector::valid() const {
  const auto is_ratio = [](float ratio) { return ratio >= 1 && ratio <= kOutOfReach; };
  return std::ranges::all_of(ratios_, is_ratio) && std::ranges::all_of(goals_, is_ratio) &&
         IsBounded(per_usual_weight_[0], kWidestWeight) &&
         IsBounded(per_usual_weight_[1], kWidestWeight) && IsBounded(base_odds_, kWidestOdds) &&
         IsBounded(sampling_, kWidestOdds);
}

}  // namespace freshet
