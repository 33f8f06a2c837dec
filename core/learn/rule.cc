#include "core/learn/rule.h"

namespace freshet {

Effect Rule::Fold(std::span<const Term> terms) const {
  return {{static_cast<float>(Margin(terms) - Margin({}))}};
}

Estimate Rule::Score(std::span<const Term> terms, std::span<const Term> folded) const {
  double margin = Margin(terms);
  for (const Term& term : folded) {
    margin += double{reinterpret_cast<const Effect*>(term.state)->values[0]} * term.x;
  }
  return {margin, 0};
}

void Rule::Apportion(std::span<const Term> terms, std::span<double> shares) const {
  const double intercept = Margin({});
  for (size_t i = 0; i < terms.size(); ++i) shares[i] = Margin(terms.subspan(i, 1)) - intercept;
}

}  // namespace freshet
