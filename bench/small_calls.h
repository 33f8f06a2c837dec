// Calls with ten features an event, and servers that know those features.
#pragma once

#include "bench/load.h"
#include "bench/target.h"

namespace freshet::bench {

inline constexpr ClickShape kTenFeatures = {
    .counts = 4, .categories = 6, .largest_vocabulary = 1e5};
inline constexpr size_t kDistinctEvents = 50'000;

absl::StatusOr<Calls> PredictCalls();
absl::StatusOr<Calls> ObserveCalls();  // With ids.

// Serialised ObserveBatchRequests, which PredictBatch reads too: the fields' numbers agree.
absl::StatusOr<std::vector<std::string>> BatchRequests(bool columns, size_t batch_events);

absl::Status TeachTenFeatures(const Client& client);
absl::StatusOr<Target> StartTaught();

}  // namespace freshet::bench
