#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/store/data_folder.h"

namespace freshet {

class LiveModel;

// One run of one node.
struct Peer {
  std::string address;
  uint64_t id = 0;
};

// Servers that share their models, as one of them sees it. Each model is learned by the node that
// holds its lease, and copied by the rest. Thread-safe, and nothing here waits.
class Cluster {
 public:
  // Where a model is learned, or is about to be.
  struct Learner {
    Peer peer;  // With no address, if no node is there to do it.
    bool here = false;
    bool leased = false;  // Whether it has the lease yet.
  };

  struct Node {
    std::string address;
    uint32_t leases = 0;
  };

  virtual ~Cluster() = default;

  virtual std::unique_ptr<ModelStore> StoreOf(std::string_view name, DataFolder& scratch) = 0;

  // `lease` is a LiveModel::lease(), or the name of a model that does not exist.
  virtual Learner LearnerOf(std::string_view lease) const = 0;

  // A place in the shared journal that is past all that this node has written.
  virtual uint64_t written() const = 0;

  // Runs `task` once this node's copy of the model has got that far, or soon if it lags.
  virtual void WhenCopied(std::string_view name, uint64_t place, std::function<void()> task) = 0;

  virtual uint64_t id() const = 0;

  // As in v1::Replica and v1::Cluster.
  virtual double LagSeconds(const LiveModel& model) const = 0;
  virtual std::string address() const = 0;
  virtual std::vector<Node> Nodes() const = 0;
  virtual absl::Status problem() const = 0;
};

}  // namespace freshet
