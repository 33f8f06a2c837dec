// Real NATS brokers and the nodes that use them, for tests and benchmarks.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "freshet/client.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace freshet {

// Calls `check` until it is OK, and returns its last error if that takes a minute.
absl::Status Eventually(const std::function<absl::Status()>& check);

// For one thread at a time.
class TestCluster {
 public:
  struct Options {
    int brokers = 1;
    std::string broker_settings = {};  // Added to each one's configuration file.
    std::string url_start = {};        // What goes before ":PORT", if not "nats://HOST".
    std::string host = "127.0.0.1";    // That brokers and nodes listen on.
  };

  struct Node {
    TempDir folder;
    std::unique_ptr<ServerProcess> process;
  };

  // Starts the brokers.
  explicit TestCluster(Options options);

  std::string urls() const;

  // As in ServerProcess::Start. Nodes are numbered from 0.
  absl::Status AddNode(std::vector<std::string> flags = {},
                       const std::vector<std::string>& launcher = {}, const std::string& host = "");
  absl::Status AddNodes(int count);

  size_t size() const { return nodes_.size(); }
  ServerProcess& node(size_t number) const { return *nodes_[number]->process; }
  Daemon& broker(size_t number) const { return *brokers_[number]; }

  // Starts them again with empty disks.
  void WipeBrokers();

  // A client of one node, which reports a failure instead of trying again; and one of them all.
  Client ClientOf(size_t number, const std::string& model = "default") const;
  Client ClientOfAll(const std::string& model = "default") const;

  // Waits until every running node sees all the others, and no lease is about to move.
  absl::Status AwaitSettled() const;

  // The number of the node that says that it learns the model, once there is one.
  absl::StatusOr<size_t> LearnerOf(const std::string& model) const;

  // Creates a model that this node learns, and returns its name.
  absl::StatusOr<std::string> CreateOn(size_t number, const v1::ModelConfig& config = {});

  // Waits until all running nodes have the same copy, and returns its version.
  absl::StatusOr<uint64_t> AwaitIdentical(const std::string& model) const;

  // The number of the broker that leads the journal stream; and the bytes that a stream holds.
  absl::StatusOr<size_t> LeadingBroker() const;
  absl::StatusOr<uint64_t> StreamBytes(const std::string& stream) const;

  std::string logs() const;

 private:
  absl::StatusOr<std::string> StreamDetail(size_t broker, const std::string& stream) const;

  const Options options_;
  TempDir folder_;
  std::vector<int> ports_, monitor_ports_;
  std::vector<std::unique_ptr<Daemon>> brokers_;
  std::vector<std::unique_ptr<Node>> nodes_;
  int created_ = 0;
};

}  // namespace freshet
