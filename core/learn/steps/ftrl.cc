// FTRL-Proximal. With h = g·x, each of the event's weights takes:
//
//   z += h - w·(sqrt(q + h²) - sqrt(q)) / rate        q += h²
//   w = 0 if |z| ≤ l1, else -(z - sign(z)·l1) / ((1 + sqrt(q)) / rate + l2)
//
// The penalties are on the summed loss, as is customary for this rule.

#include "core/learn/steps/parts.h"

namespace freshet {
namespace steps {
namespace {

struct FtrlWeight {
  double value;
  double root;  // sqrt(q)
  double z;     // Read only while `value` is 0, so that new settings keep the weights as they are.
};

class FtrlRule final : public SteppedRule<FtrlWeight> {
 public:
  using SteppedRule::SteppedRule;

  std::span<std::byte> shared_state() override { return BytesOf(intercept_); }

  double Margin(std::span<const Term> terms) const override {
    double margin = intercept_.value;
    for (const Term& term : terms) margin += WeightOf(term).value * term.x;
    return margin;
  }

  double Step(std::span<const Term> terms, const Example& example) override {
    const double margin = Margin(terms);
    const double slope = Slope(margin, example);
    for (const Term& term : terms) Update(WeightOf(term), slope * term.x, options_.l1, options_.l2);
    Update(intercept_, slope * constant_, 0, 0);
    return margin;
  }

 private:
  void Update(FtrlWeight& weight, double h, double l1, double l2) const {
    const double stiffness = 1 / options_.rate;
    const auto divisor = [&](double root) { return (1 + root) * stiffness + l2; };
    const double w = weight.value;
    const double root = std::sqrt(weight.root * weight.root + h * h);
    double z = w == 0 ? weight.z : -w * divisor(weight.root) - std::copysign(l1, w);
    z += h - w * (root - weight.root) * stiffness;
    weight = {std::abs(z) <= l1 ? 0 : (std::copysign(l1, z) - z) / divisor(root), root, z};
  }

  FtrlWeight intercept_{};
};

}  // namespace
}  // namespace steps

std::unique_ptr<Rule> MakeFtrlRule(const StepOptions& options) {
  return std::make_unique<steps::FtrlRule>(options);
}

}  // namespace freshet
