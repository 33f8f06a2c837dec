// One fault in a cluster of three nodes and three brokers, under load.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

namespace freshet {

enum class Fault {
  kKillLearner,
  kStopLearner,    // With SIGTERM.
  kFreezeLearner,  // Past its lease; then it is thawed.
  kCutOffLearner,  // Its network link goes down, and later up. Only if HasOwnNetwork.
  kKillBroker,     // The one that leads the journal stream.
  kKillOtherBroker,
};

// Whether this process was started in a network namespace of its own, as by
//   unshare --map-root-user --net env FRESHET_OWN_NETWORK=1 PROGRAM
bool HasOwnNetwork();

struct FaultReport {
  uint64_t events = 0;

  // The longest that a writer went unacknowledged, from the fault until it was mended.
  double longest_pause_seconds = 0;

  // On the nodes that were not struck, with no retries.
  uint64_t predictions = 0, failed_predictions = 0;
};

// Single events go to one model and a stream to another, both through clients of all the nodes,
// while the fault strikes and is mended. An error means that learning did not resume, that an event
// was lost or learned twice, or that the copies differ in the end.
absl::StatusOr<FaultReport> RunFault(Fault fault);

}  // namespace freshet
