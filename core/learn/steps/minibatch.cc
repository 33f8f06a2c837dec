// Mini-batch SGD. All b events of a batch are scored by the same w, and then:
//
//   w = (1 - γ·l2)·w - (γ / b)·Σ g·x
//
// No event is kept. Beside each weight lies its share of the sum, which counts as part of the
// weight once its batch has closed. The two are one vector, so a term takes one multiply-add.

#include <Eigen/Core>

#include "core/learn/steps/parts.h"

namespace freshet {
namespace steps {
namespace {

using Pair = Eigen::Array2d;

struct BatchedWeight {
  double pair[2];  // The weight, and what its batch adds to it.
  uint64_t batch;
  uint64_t epoch;
};

class MinibatchRule final : public SteppedRule<BatchedWeight> {
 public:
  using SteppedRule::SteppedRule;

  std::span<std::byte> shared_state() override { return BytesOf(shared_); }

  double Margin(std::span<const Term> terms) const override {
    Pair sum = Pair::Zero();
    for (const Term& term : terms) sum += InForce(WeightOf(term)) * term.x;
    return shared_.intercept + shared_.decay.scale * sum.sum();
  }

  double Step(std::span<const Term> terms, const Example& example) override {
    const double margin = Margin(terms);
    double norm = constant_;
    for (const Term& term : terms) norm += double{term.x} * term.x;
    const double rate = RateAfter(shared_.events - shared_.filled, options_);
    const double step = Limited(-rate / options_.batch_size * Slope(margin, example), norm);
    const double factor = Decay::Factor(rate, options_.l2);

    const Pair share(0, step / (shared_.decay.scale * factor));
    for (const Term& term : terms) {
      BatchedWeight& weight = WeightOf(term);
      const Pair in_force = InForce(weight);
      const double waiting = Pair::Map(weight.pair)[1] * (weight.batch == shared_.batch);
      Pair::Map(weight.pair) = Pair(in_force.sum(), waiting) + share * term.x;
      weight.batch = shared_.batch;
      weight.epoch = shared_.decay.epoch;
    }
    shared_.intercept_sum += step * constant_;

    ++shared_.events;
    if (++shared_.filled >= options_.batch_size) {
      shared_.intercept += shared_.intercept_sum;
      shared_.intercept_sum = shared_.filled = 0;
      shared_.decay.Shrink(factor);
      ++shared_.batch;
    }
    return margin;
  }

 private:
  Pair InForce(const BatchedWeight& weight) const {
    static constexpr double kCounts[2][2] = {{1, 0}, {1, 1}};
    return Pair::Map(weight.pair) * Pair::Map(kCounts[weight.batch != shared_.batch]) *
           shared_.decay.Since(weight.epoch);
  }

  struct {
    double intercept = 0, intercept_sum = 0;
    double events = 0, filled = 0;
    uint64_t batch = 0;
    Decay decay;
  } shared_;
};

}  // namespace
}  // namespace steps

std::unique_ptr<Rule> MakeMinibatchRule(const StepOptions& options) {
  return std::make_unique<steps::MinibatchRule>(options);
}

}  // namespace freshet
