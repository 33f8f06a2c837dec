// Textbook SGD. With step size γ and slope g = weight·(σ(w·x) - y):
//
//   w = (1 - γ·l2)·w - γ·g·x

#include "core/learn/steps/parts.h"

namespace freshet {
namespace steps {
namespace {

struct SgdWeight {
  double value;
  uint64_t epoch;
};

class SgdRule final : public SteppedRule<SgdWeight> {
 public:
  using SteppedRule::SteppedRule;

  std::span<std::byte> shared_state() override { return BytesOf(shared_); }

  double Margin(std::span<const Term> terms) const override { return Read(terms).margin; }

  double Step(std::span<const Term> terms, const Example& example) override {
    const auto [margin, norm] = Read(terms);
    const double rate = RateAfter(shared_.events++, options_);
    const double step = Limited(-rate * Slope(margin, example), norm);

    shared_.decay.Shrink(Decay::Factor(rate, options_.l2));
    const Decay decay = shared_.decay;
    const double scaled_step = step / decay.scale;
    for (const Term& term : terms) {
      SgdWeight& weight = WeightOf(term);
      if (weight.epoch != decay.epoch) [[unlikely]] {
        weight = {weight.value * decay.Since(weight.epoch), decay.epoch};
      }
      weight.value += scaled_step * term.x;
    }
    shared_.intercept += step * constant_;
    return margin;
  }

 private:
  struct Reading {
    double margin, norm;
  };

  Reading Read(std::span<const Term> terms) const {
    double sum = 0;
    double norm = constant_;
    for (const Term& term : terms) {
      const SgdWeight& weight = WeightOf(term);
      sum += weight.value * shared_.decay.Since(weight.epoch) * term.x;
      norm += double{term.x} * term.x;
    }
    return {shared_.intercept + shared_.decay.scale * sum, norm};
  }

  struct {
    double intercept = 0;
    double events = 0;
    Decay decay;
  } shared_;
};

}  // namespace
}  // namespace steps

std::unique_ptr<Rule> MakeSgdRule(const StepOptions& options) {
  return std::make_unique<steps::SgdRule>(options);
}

}  // namespace freshet
