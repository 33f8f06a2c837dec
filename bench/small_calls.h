// Requests made of generated events, and servers that know ten features.
#pragma once

#include "bench/load.h"
#include "bench/target.h"

namespace freshet::bench {

inline constexpr size_t kDistinctEvents = 50'000;

struct Traffic {
  ClickShape shape = kTenFeatures;
  size_t events = kDistinctEvents;
  std::vector<std::string> models = {"default"};  // Called in turn.
};

absl::StatusOr<Calls> PredictCalls(const Traffic& traffic = {});
absl::StatusOr<Calls> ObserveCalls(const Traffic& traffic = {});  // With ids.

// Serialised ObserveBatchRequests of ten features an event, for the default model. PredictBatch
// reads them too: the fields' numbers agree.
absl::StatusOr<std::vector<std::string>> BatchRequests(bool columns, size_t batch_events,
                                                       size_t batches);

absl::Status TeachTenFeatures(const Client& client);
absl::StatusOr<Target> StartTaught();

}  // namespace freshet::bench
