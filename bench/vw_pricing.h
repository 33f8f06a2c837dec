#pragma once

#include <string>
#include <vector>

#include "bench/vw.h"
#include "sim/shipping.h"

namespace freshet::bench {

// One way to price with VW: quote the best price by its model or, now and then, a random one.
struct VwPricing {
  // Raw inputs are the features that Freshet gets, and the price. Engineered ones have the log of
  // price over cost instead, crossed with the tier, which is the truth's own form.
  bool engineered;
  std::vector<std::string> flags;
  double share_random;
};

// The share of the oracle's profit that it loses on the site's next customers.
absl::StatusOr<double> ProfitLost(const Vw& vw, const VwPricing& pricing, sim::Shipping& site,
                                  int customers);

}  // namespace freshet::bench
