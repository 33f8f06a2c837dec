// What a node says of its cluster.

#include "server/handlers.h"

namespace freshet {

absl::Status Handle(Registry& models, const v1::GetClusterRequest&, v1::Cluster& response) {
  const Cluster* const cluster = models.cluster();
  if (cluster == nullptr) return absl::OkStatus();
  response.set_node(cluster->address());
  response.set_problem(std::string(Message(cluster->problem())));
  for (const Cluster::Node& node : cluster->Nodes()) {
    v1::Cluster::Node& added = *response.add_nodes();
    added.set_address(node.address);
    added.set_leases(node.leases);
  }
  return absl::OkStatus();
}

void DescribeReplica(const Cluster& cluster, const LiveModel& model, v1::Model& out) {
  const Cluster::Learner learner = cluster.LearnerOf(model.lease());
  v1::Replica& replica = *out.mutable_replica();
  if (learner.leased) replica.set_learner(learner.peer.address);
  replica.set_learns_here(model.learning());
  replica.set_lag_seconds(cluster.LagSeconds(model));
  if (out.problem().empty()) out.set_problem(std::string(Message(cluster.problem())));
}

}  // namespace freshet
