// Averaged SGD. The steps are SGD's, of size γ = rate / (1 + rate·l2·t)^0.75, but answers come from
// the mean of all the iterates. The t-th counts t² times, so the poor first ones fade with no
// starting point to choose.
//
// An iterate is scale·W. The weighted sum of iterates is A + f·W, where f sums t²·scale; a change D
// in W is offset by -f·D in A. So a step touches only the event's weights.

#include "core/learn/steps/parts.h"

namespace freshet {
namespace steps {
namespace {

// A weight that goes unread for more epochs than this has decayed by 2^-640, and is forgotten.
constexpr uint64_t kEpochsKept = 32;

struct AveragedWeight {
  double value;   // W
  double offset;  // A
  uint64_t epoch;
};

class AveragedRule final : public SteppedRule<AveragedWeight> {
 public:
  using SteppedRule::SteppedRule;

  std::span<std::byte> shared_state() override { return BytesOf(shared_); }

  double Margin(std::span<const Term> terms) const override { return Read(terms).averaged; }

  double Step(std::span<const Term> terms, const Example& example) override {
    const Reading reading = Read(terms);
    const double root = std::sqrt(1 + options_.rate * options_.l2 * shared_.events++);
    const double rate = options_.rate / (root * std::sqrt(root));
    const double step = Limited(-rate * Slope(reading.latest, example), reading.norm);

    if (shared_.decay.Shrink(Decay::Factor(rate, options_.l2))) {
      shared_.past_scales[(shared_.decay.epoch - 1) % kEpochsKept] = shared_.scales;
      shared_.scales = 0;
    }
    const double scaled_step = step / shared_.decay.scale;
    const double scales = shared_.scales;
    for (const Term& term : terms) {
      AveragedWeight weight = Current(WeightOf(term));
      weight.value += scaled_step * term.x;
      weight.offset -= scales * scaled_step * term.x;
      WeightOf(term) = weight;
    }
    shared_.intercept += step * constant_;

    const double count = shared_.events * shared_.events;
    shared_.scales += count * shared_.decay.scale;
    shared_.intercepts += count * shared_.intercept;
    shared_.counts += count;
    return reading.averaged;
  }

 private:
  struct Reading {
    double averaged, latest, norm;
  };

  AveragedWeight Current(AveragedWeight weight) const {
    if (weight.epoch == shared_.decay.epoch) [[likely]] {
      return weight;
    }
    if (shared_.decay.epoch - weight.epoch > kEpochsKept) return {0, 0, shared_.decay.epoch};
    for (; weight.epoch != shared_.decay.epoch; ++weight.epoch) {
      weight.offset += shared_.past_scales[weight.epoch % kEpochsKept] * weight.value;
      weight.value *= Decay::kEpoch;
    }
    return weight;
  }

  Reading Read(std::span<const Term> terms) const {
    double values = 0;
    double offsets = 0;
    double norm = constant_;
    for (const Term& term : terms) {
      const AveragedWeight weight = Current(WeightOf(term));
      values += weight.value * term.x;
      offsets += weight.offset * term.x;
      norm += double{term.x} * term.x;
    }
    const double sum = shared_.intercepts + offsets + shared_.scales * values;
    return {sum / std::max(shared_.counts, 1.0), shared_.intercept + shared_.decay.scale * values,
            norm};
  }

  struct {
    double intercept = 0, intercepts = 0;  // The latest, and the weighted sum.
    double events = 0, counts = 0;
    double scales = 0;  // f, over this epoch.
    Decay decay;
    double past_scales[kEpochsKept] = {};
  } shared_;
};

}  // namespace
}  // namespace steps

std::unique_ptr<Rule> MakeAveragedRule(const StepOptions& options) {
  return std::make_unique<steps::AveragedRule>(options);
}

}  // namespace freshet
