// Every test is on the gain, the baseline's loss less the model's. Both losses jump with each rare
// outcome, so their difference is far less noisy than either. Only events since the latest change
// count.

#include "core/monitor/diagnosis.h"

namespace freshet {
namespace {

using enum ModelState;

// The least to judge by: this many events, and this many of the rarer outcome.
constexpr double kLeastEvents = 500;
constexpr double kLeastRarer = 50;

// A gain under this share of the baseline's loss is as good as none.
constexpr double kLeastGain = 0.002;

bool Holds(const Sums& sums, double times_least) {
  return sums.events >= times_least * kLeastEvents && sums.Rarer() >= times_least * kLeastRarer;
}

const Sums& Latest(const Evidence& evidence, double times_least) {
  return evidence.Shortest([&](const Sums& sums) { return Holds(sums, times_least); });
}

double Baseline(const Sums& sums) { return sums.Mean(sums.baseline_loss); }

// Whether the gain is over, or under, this share of the baseline's loss by `errors` standard
// errors.
bool GainsOver(const Sums& sums, double share, double errors) {
  return sums.Gain() - errors * sums.GainError() > share * Baseline(sums);
}
bool GainsUnder(const Sums& sums, double share, double errors) {
  return sums.Gain() + errors * sums.GainError() < share * Baseline(sums);
}

// Whether the model expects clearly too many, or too few, to say yes.
bool Miscalibrated(const Sums& sums) {
  const double rarer = std::min(sums.WeightOf(true), sums.WeightOf(false));
  return std::abs(sums.predicted - sums.yes) > rarer * std::max(0.25, 3 / std::sqrt(sums.Rarer()));
}

// How the gain differs between a span and the rest of a longer one.
struct Trend {
  Trend(const Sums& later, const Sums& whole) : earlier(whole.Without(later)) {
    if (earlier.weight <= 0) return;
    // In shares of the baseline's loss, so that a change in the rate of yes is not a trend.
    rise = Ratio(later.Gain(), Baseline(later)) - Ratio(earlier.Gain(), Baseline(earlier));
    error = std::hypot(Ratio(later.GainError(), Baseline(later)),
                       Ratio(earlier.GainError(), Baseline(earlier)));
  }

  Sums earlier;
  double rise = 0, error = 1;
};

// The evidence since the latest change, and what follows from it.
class Reading {
 public:
  Reading(const Evidence& evidence, double events)
      : evidence_(evidence),
        all_(evidence.Within(events)),
        recent_(Holds(all_, 2) ? Latest(evidence, 2) : all_),
        later_(evidence.Within(all_.events / 2)),
        trend_(later_, evidence.Within(all_.events * 13 / 16)) {}

  // A model that is `healing` has diverged and then got better, which takes long to finish.
  ModelState After(ModelState state, bool healing) const {
    if (state == kDrift && (all_.events < 2 * kLeastEvents || !Holds(all_, 1))) return state;
    if (state == kDiverging && GainsUnder(recent_, 0, -2)) return state;
    const bool had_signal = state == kImproving || state == kConverged;
    if (!LostSignal() && (had_signal || HasSignal(state == kNoSignal ? 4 : 3))) {
      const bool level = state == kConverged ? !Rising() : had_signal && Level();
      return level ? kConverged : kImproving;
    }

    // It is no better than the baseline.
    const ModelState undecided = had_signal ? kWarmingUp : state;
    if (state == kDrift && Lagging()) return state;
    const bool informed = later_.Separation() > 5;
    if (Holds(later_, 1) && GainsUnder(later_, -0.02, 4)) {
      if (Recovering()) return undecided;
      if (healing && (!Holds(all_, 32) || trend_.rise > trend_.error)) return undecided;
      if (informed || GainsUnder(later_, -0.25, 2)) return kDiverging;
    }
    if (informed) return Holds(all_, 32) && TooSure(later_) ? kDiverging : undecided;
    const bool promising = later_.Separation() > 2 || GainsUnder(later_, -0.25, 0);
    return Holds(all_, promising ? 32 : 6) ? kNoSignal : undecided;
  }

  // Whether the gain has lately gone up (`sign` 1) or down (-1) by more than this stream wavers.
  // It looks back over at most this `share` of the evidence.
  bool Jumped(double sign, double share = 1) const {
    return AnySpan(2, [&](const Sums& span) {
      if (2 * span.events > share * all_.events) return false;
      const Trend trend(span, evidence_.Within(std::min(4 * span.events, share * all_.events)));
      const double errors = Ratio(sign * trend.rise, trend.error);
      return Holds(trend.earlier, 2) && sign * trend.rise > 0.05 && errors > 6 &&
             errors > 6 * Wavering(span);
    });
  }

 private:
  // Whether a test passes on any span that is long enough, each about twice the one before.
  template <typename Test>
  bool AnySpan(double times_least, Test test) const {
    double least = 0;
    for (const Sums& span : evidence_.spans()) {
      if (span.events > all_.events) break;
      if (span.events < least || !Holds(span, times_least)) continue;
      if (test(span)) return true;
      least = 2 * span.events;
    }
    return false;
  }

  bool HasSignal(double errors) const {
    return AnySpan(0.6, [&](const Sums& span) {
      return GainsOver(span, 0, errors) && GainsOver(span, kLeastGain, 0);
    });
  }

  bool LostSignal() const {
    return !GainsOver(recent_, 0, 3) && Holds(later_, 2) && GainsUnder(later_, kLeastGain, 2);
  }

  // A rise too small to matter: at most a fiftieth of the baseline's loss, or a tenth of the gain.
  double Tolerance() const {
    // Half the variance of the gain is what it would be if the model were calibrated.
    const double possible = later_.events * later_.GainError() * later_.GainError() / 2;
    const double gain = Ratio(std::max(later_.Gain(), possible), Baseline(later_));
    // With a rare outcome, most of the baseline's loss is beyond any model, so less of it matters.
    const double rate = later_.Mean(later_.yes);
    const double most = std::min(0.02, 0.06 * Ratio(rate * (1 - rate), Baseline(later_)));
    return std::max(kLeastGain, std::min(0.1 * gain, most));
  }

  bool Level() const {
    return Holds(all_, 4) && trend_.rise + trend_.error < Tolerance() && trend_.error < Tolerance();
  }

  bool Rising() const {
    const double error = trend_.error * Wavering(evidence_.Within(later_.events / 8));
    return trend_.rise > std::max(1.25 * Tolerance() + error, 3 * error);
  }

  // How many times more than chance the gain differed between neighbouring spans of about this
  // length, before it. Real streams have good and bad days. The median ignores a single step.
  double Wavering(const Sums& span) const {
    std::array<double, 9> steps;
    size_t count = 0;
    const Sums* end = &span;
    Sums later;
    for (const Sums& longer : evidence_.spans()) {
      if (longer.events < end->events + span.events || count == steps.size()) continue;
      const Sums piece = longer.Without(*std::exchange(end, &longer));
      if (later.weight > 0) {
        later.Add(piece);
        const Trend trend(piece, later);
        steps[count++] = Ratio(std::abs(trend.rise), trend.error);
      }
      later = piece;
    }
    if (count < 3) return 1;
    std::nth_element(steps.begin(), steps.begin() + count / 2, steps.begin() + count);
    return std::max(1.0, steps[count / 2] / 0.6745);  // The median size of a standard normal.
  }

  // Whether a model that is worse than the baseline is closing the gap.
  bool Recovering() const {
    const double gap = -Ratio(later_.Gain(), Baseline(later_));
    return trend_.rise > 3 * trend_.error && (trend_.rise > gap / 2 || Miscalibrated(later_));
  }

  // Whether it still answers for the world as it was. Steps that are too large never do that.
  bool Lagging() const { return later_.Separation() < -3 || Miscalibrated(later_); }

  const Evidence& evidence_;
  const Sums &all_, &recent_, &later_;
  const Trend trend_;
};

}  // namespace

bool TooSure(const Sums& sums) {
  return sums.Separation() > 3 && sums.Slope() * (1 + 3 / sums.Separation()) < 0.75;
}

void Diagnosis::StartOver(ModelState state, Cause cause, uint64_t events) {
  state_ = state;
  cause_ = cause;
  changed_at_ = events;
}

void Diagnosis::NoteWinners(unsigned winners, uint64_t events) {
  constexpr Cause kCauses[] = {Cause::kRelationship, Cause::kRelationship, Cause::kMoreYes,
                               Cause::kFewerYes};
  for (int rival = 0; winners >> rival != 0; ++rival) {
    if ((winners >> rival & 1) == 0) continue;
    // A rival that keeps winning shows how the stream or the model always is, and not a change.
    const uint64_t before = std::exchange(won_at_[rival], events);
    const uint64_t quiet = pace_ * (rival == ChangeDetector::kOpposite ? 4 : 40);
    const bool news = before == 0 || events - before >= quiet;
    if (news && (state_ == kImproving || state_ == kConverged || state_ == kNoSignal)) {
      StartOver(kDrift, kCauses[rival], events);
    }
  }
}

bool Diagnosis::NeedsReview(uint64_t events) const {
  const uint64_t age = events - changed_at_;
  return age <= 4000 || age % (state_ == kStalled ? 200 : 1000) == 0;
}

bool Diagnosis::ReviewStall(const Evidence& evidence, uint64_t events) {
  const Sums& latest = evidence.Within(2 * kLeastEvents);
  const bool mixed = latest.yes_events > 0 && latest.yes_events < latest.events;
  if (state_ == kStalled) {
    if (cause_ == Cause::kOnlyYes ? latest.yes_events < latest.events : latest.yes_events > 0) {
      StartOver(kDrift, cause_ == Cause::kOnlyYes ? Cause::kFewerYes : Cause::kMoreYes, events);
    }
    return true;
  }
  if (mixed || latest.events < kLeastEvents) return false;

  // One outcome is missing. That is a stall once 30 of it were due at its earlier rate.
  const bool only_yes = latest.yes_events > 0;
  const auto missing = [&](const Sums& sums) {
    return only_yes ? sums.events - sums.yes_events : sums.yes_events;
  };
  const Sums* run = &latest;
  for (const Sums& span : evidence.spans()) {
    if (missing(span) == 0) run = &span;
  }
  const Sums before =
      evidence.Shortest([&](const Sums& span) { return missing(span) >= 100; }).Without(*run);
  if (missing(before) < 30 || run->events * missing(before) < 30 * before.events) return false;
  StartOver(kStalled, only_yes ? Cause::kOnlyYes : Cause::kOnlyNo, events);
  return true;
}

void Diagnosis::Review(const Evidence& evidence, uint64_t events) {
  pace_ = Count(Latest(evidence, 1).events);
  if (ReviewStall(evidence, events) || events == changed_at_) return;
  const Reading reading(evidence, static_cast<double>(events - changed_at_));
  if ((state_ == kImproving || state_ == kConverged) && reading.Jumped(-1)) {
    return StartOver(kDrift, Cause::kRelationship, events);
  }
  if (state_ == kConverged && reading.Jumped(1, 0.5))
    return StartOver(kImproving, Cause::kNone, events);
  if (state_ == kDiverging && reading.Jumped(1)) return StartOver(kWarmingUp, Cause::kNone, events);
  state_ = reading.After(state_, /*healing=*/state_ == kWarmingUp && changed_at_ > 0);
  if (state_ != kDrift) cause_ = Cause::kNone;
}

bool Diagnosis::valid(uint64_t events) const {
  return state_ >= kWarmingUp && state_ <= kStalled && cause_ <= Cause::kOnlyYes &&
         changed_at_ <= events && changed_at_ % kBlockEvents == 0 && pace_ <= UINT32_MAX &&
         std::ranges::max(won_at_) <= events;
}

}  // namespace freshet
