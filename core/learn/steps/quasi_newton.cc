// Corrected SGD-QN (Bordes, Bottou, Gallinari, Chang and Smith, 2010): SGD in which each weight has
// a gain B of its own, which starts at `rate`.
//
//   w = (1 - B·l2)·w - B·g·x        1/B += r
//
// r is l2, except that every kSkip-th event measures it for its own weights, by a secant across the
// step before: r = l2 + (g(w) - g(w_old))·x / (w - w_old). That measure stands for kSkip events.

#include "core/learn/steps/parts.h"

namespace freshet {
namespace steps {
namespace {

constexpr uint64_t kSkip = 16;

// The bounds on r / l2. The paper's upper one is 100, which stalls on one-hot categories: their
// gains fall long before the penalty has settled how they share the intercept's work.
constexpr double kLeastRatio = 0.1;
constexpr double kMostRatio = 10;

struct QuasiNewtonWeight {
  GainedWeight gained;
  double last_change;
};

class QuasiNewtonRule final : public SteppedRule<QuasiNewtonWeight> {
 public:
  using SteppedRule::SteppedRule;

  std::span<std::byte> shared_state() override { return BytesOf(shared_); }

  double Margin(std::span<const Term> terms) const override {
    double margin = shared_.intercept;
    for (const Term& term : terms) {
      margin += WeightOf(term).gained.At(options_.rate, shared_.penalty) * term.x;
    }
    return margin;
  }

  double Step(std::span<const Term> terms, const Example& example) override {
    const double margin = Margin(terms);
    const double slope = Slope(margin, example);
    if (++shared_.events % kSkip == 0) MeasureCurvature(terms, margin, example);

    const double rate = options_.rate;
    const double penalty = shared_.penalty += options_.l2;
    const double intercept_gain = constant_ / (1 / rate + penalty);
    double reach = intercept_gain;
    for (const Term& term : terms) {
      reach += double{term.x} * term.x / WeightOf(term).gained.Stiffness(rate, penalty);
    }
    const double step = Limited(-slope, reach);
    for (const Term& term : terms) {
      QuasiNewtonWeight& weight = WeightOf(term);
      GainedWeight& gained = weight.gained;
      const double gain = 1 / gained.Stiffness(rate, penalty);
      weight.last_change = gain * step * term.x;
      gained.value *= gained.Stiffness(rate, gained.penalty) * gain;
      gained.value += weight.last_change;
      gained.penalty = penalty;
    }
    shared_.intercept += step * intercept_gain;
    return margin;
  }

 private:
  // How the last step changed the weight.
  double Change(const QuasiNewtonWeight& weight) const {
    const GainedWeight& gained = weight.gained;
    const double decay = options_.l2 * gained.At(options_.rate, shared_.penalty) /
                         gained.Stiffness(options_.rate, shared_.penalty);
    return (gained.penalty == shared_.penalty ? weight.last_change : 0) - decay;
  }

  void MeasureCurvature(std::span<const Term> terms, double margin, const Example& example) {
    double moved = 0;
    for (const Term& term : terms) moved += Change(WeightOf(term)) * term.x;
    const double rise = Slope(margin, example) - Slope(margin - moved, example);
    if (rise == 0) return;
    for (const Term& term : terms) {
      if (term.x == 0) continue;
      QuasiNewtonWeight& weight = WeightOf(term);
      const double change = Change(weight);
      const double ratio = change == 0 ? kMostRatio : 1 + rise * term.x / change / options_.l2;
      const double added = kSkip * options_.l2 * (std::clamp(ratio, kLeastRatio, kMostRatio) - 1);
      // The floor matters only if l2 has been raised since the events that this stands for.
      const double least = (kLeastRatio - 1) * shared_.penalty;
      weight.gained = {weight.gained.At(options_.rate, shared_.penalty),
                       std::max(weight.gained.curvature + added, least), shared_.penalty};
    }
  }

  struct {
    double intercept = 0;
    double penalty = 0;
    uint64_t events = 0;
  } shared_;
};

}  // namespace
}  // namespace steps

std::unique_ptr<Rule> MakeQuasiNewtonRule(const StepOptions& options) {
  return std::make_unique<steps::QuasiNewtonRule>(options);
}

}  // namespace freshet
