// Sends simulated customers to a server, and scores its decisions against the truth.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <vector>

#include "freshet/client.h"
#include "sim/phone_shop.h"
#include "sim/shipping.h"

namespace freshet::sim {

// Expected profit, or clicks: the model's, the oracle's, and those of a policy that never learns.
struct Takings {
  void Add(const Takings& other) {
    model += other.model;
    oracle += other.oracle;
    fixed += other.fixed;
  }
  double share() const { return model / oracle; }

  double model = 0, oracle = 0, fixed = 0;
};

// The settings of a model for Sell.
v1::ModelConfig PricingConfig();

// Gives each customer a tracked quote, and the model their answer. The fixed policy asks twice the
// cost.
absl::StatusOr<Takings> Sell(const Client& client, Shipping& site, int customers);

// Ranks for each search and, if `track`, gives the model its clicks. The fixed policy shows the
// phones with the best ratings.
absl::StatusOr<Takings> Search(const Client& client, PhoneShop& shop, int searches,
                               bool track = true);

// Teaches pages from a log in which ten random phones are shown with the worst first. Unless
// `ranked`, the model is given the same events with no word of their order.
absl::Status TeachBiasedLog(const Client& client, PhoneShop& shop, int pages, bool ranked);

// The share of pairs of phones that Rank puts in their true order, over some searches.
absl::StatusOr<double> PairsInOrder(const Client& client, PhoneShop& shop, int searches);

// Tracked predictions whose clicks are reported within 20 seconds, and whose silences never are.
// Traffic doubles after three windows of ten minutes, and goes on for two more.
struct DelayedClicks {
  uint64_t seed;
  int per_second;                         // At first.
  bool final;                             // Whether a click's feedback says that it is.
  std::function<void(int seconds)> wait;  // Moves the server's clock.
};

// Predicted over true clicks in each five minutes, from when the first window has been learned.
absl::StatusOr<std::vector<double>> Calibrations(const Client& client, const DelayedClicks& trial);

}  // namespace freshet::sim
