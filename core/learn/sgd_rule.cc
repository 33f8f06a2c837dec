// Textbook SGD. With step size γ and slope g = σ(w·x) - y:
//
//   w = (1 - γ·l2)·w - γ·weight·g·x
//
// The decay is applied when a weight is next read, so a step touches only the event's features.

#include "core/learn/sgd_rule.h"

#include <cmath>

#include "core/learn/loss.h"

namespace freshet {
namespace {

// A step is cut short if it would move its own event's margin further than this. No sane rate
// gets there, and one wild value or weight can then be unlearned.
constexpr double kLongestMove = 16;

class SgdRule final : public Rule {
 public:
  explicit SgdRule(const SgdOptions& options) : options_(options) {}

  std::span<const std::byte> fresh_state() const override {
    static constexpr Weight kFresh{};
    return std::as_bytes(std::span(&kFresh, 1));
  }

  std::span<std::byte> shared_state() override {
    return std::as_writable_bytes(std::span(&shared_, 1));
  }

  double Margin(std::span<const Term> terms) const override {
    double margin = shared_.intercept;
    for (const Term& term : terms) margin += Current(WeightOf(term)) * term.x;
    return margin;
  }

  double Step(std::span<const Term> terms, const Example& example) override {
    const double margin = Margin(terms);
    const double rate =
        options_.rate > 0 ? options_.rate : options_.c1 / (shared_.steps + options_.c2);
    double norm = 1;
    for (const Term& term : terms) norm += double{term.x} * term.x;
    const double step =
        std::clamp(-rate * example.weight * LossSlope(margin + example.offset, example.label),
                   -kLongestMove / norm, kLongestMove / norm);

    shared_.log_decay += std::log1p(-rate * options_.l2);
    for (const Term& term : terms) {
      Weight& weight = WeightOf(term);
      weight = {Current(weight) + step * term.x, shared_.log_decay};
    }
    shared_.intercept += step;
    ++shared_.steps;
    return margin;
  }

 private:
  struct Weight {
    double value;
    double log_decay;  // The rule's, when `value` was stored.
  };

  static Weight& WeightOf(const Term& term) { return *reinterpret_cast<Weight*>(term.state); }

  double Current(const Weight& weight) const {
    if (weight.log_decay == shared_.log_decay) return weight.value;
    return weight.value * std::exp(shared_.log_decay - weight.log_decay);
  }

  const SgdOptions options_;
  struct {
    double intercept = 0;
    double steps = 0;
    double log_decay = 0;  // The sum of log(1 - γ·l2) over all steps.
  } shared_;
};

}  // namespace

std::unique_ptr<Rule> MakeSgdRule(const SgdOptions& options) {
  return std::make_unique<SgdRule>(options);
}

}  // namespace freshet
