// Which node of a cluster serves a call.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "server/backend.h"

namespace freshet {

// Nodes disagree about a lease only for a moment.
inline constexpr int kMostHops = 2;

// What a call asks of the node that serves it.
struct Need {
  // Whether this node can, as far as is quick to tell. It is in a cluster.
  bool IsMetBy(const Registry& models) const;

  // Whether this node's copy may answer, failing the learner.
  bool any_copy_will_do() const { return needs == Needs::kLearnerIfAny && min_version == 0; }

  std::string model;
  Needs needs = Needs::kCopy;
  uint64_t min_version = 0;
  std::string source = {};  // Of a shadow that is being created.
  Caller caller = {};
  std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
};

// Calls `then` with a node that is ready for the call, or one with no address for this
// node. It waits some seconds for a model that is between learners, on a worker and without holding
// it.
void Place(Backend& backend, std::shared_ptr<const Need> need,
           std::function<void(const absl::StatusOr<Peer>&)> then);

// Does so after a pause, for a call that its node turned out not to be ready for.
void PlaceAgain(Backend& backend, std::shared_ptr<const Need> need,
                std::function<void(const absl::StatusOr<Peer>&)> then);

// Whether a call has waited for as long as it should.
bool IsOutOfPatience(const Need& need);

}  // namespace freshet
