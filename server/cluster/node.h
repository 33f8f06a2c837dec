#pragma once

#include "server/cluster/options.h"
#include "server/models/registry.h"

namespace freshet {

// This server as one node of a cluster on NATS JetStream. docs/cluster.md gives the design.
// It must outlive the registry. Call the three steps in order.
class ClusterNode : public Cluster {
 public:
  // Creates the streams if need be. It waits some seconds for a broker that is starting.
  static absl::StatusOr<std::unique_ptr<ClusterNode>> Connect(const ClusterOptions& options);

  // Returns once `models`, which is empty, has a current copy of every model.
  virtual absl::Status CatchUp(Registry& models) = 0;

  // Tells the other nodes that this one takes calls at this address, and takes its share of leases.
  virtual void Join(const std::string& address) = 0;

  // Until it is known that calls to that address come here, it takes only leases that no other
  // will.
  virtual void NoteReachable() = 0;

  // Gives up its leases, and leaves the registry alone from then on. Safe at any step.
  virtual void Leave() = 0;
};

}  // namespace freshet
