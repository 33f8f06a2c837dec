// The channels to a server or a cluster's nodes, and the rules for waiting and retrying that every
// call shares.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/clock.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "freshet/options.h"
#include "freshet/v1/freshet.grpc.pb.h"

namespace freshet {
inline namespace client {

// Any thread may call.
class Connection {
 public:
  static absl::StatusOr<std::shared_ptr<Connection>> Create(const ClientOptions& options);

  // One server.
  struct Node {
    Node(std::string its_address, const std::shared_ptr<grpc::Channel>& its_channel)
        : address(std::move(its_address)), channel(its_channel), stub(its_channel) {}

    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    v1::Freshet::Stub stub;
  };

  Connection(ClientOptions options, std::deque<Node> nodes);

  // Waits for a node to be up, which is the one that was last used if it can be. Then gives
  // `context` the deadline and the token.
  absl::StatusOr<Node*> Prepare(grpc::ClientContext& context, absl::Time deadline);

  // A call's status, with the node's address added to errors that arose on the way to it. After
  // such an error, another node is tried first.
  absl::Status Explain(const Node& node, const grpc::Status& status);

  // Whether a channel has ever been up.
  bool reached() const { return reached_; }

  const ClientOptions& options() const { return options_; }

 private:
  Node* AwaitNode(absl::Time patience);
  absl::Status Unreachable();

  const ClientOptions options_;
  std::deque<Node> nodes_;
  std::atomic<size_t> current_;
  std::atomic<bool> reached_ = false;
};

// Whether a call that ended this way may have taken effect all the same.
bool OutcomeUnknown(const absl::Status& status);

// Paces the attempts at one piece of work.
class Retrier {
 public:
  // Allows retries for `budget` after the first failure, and none that starts after `deadline`.
  Retrier(const Connection& connection, absl::Duration budget,
          absl::Time deadline = absl::InfiniteFuture())
      : connection_(connection), budget_(budget), deadline_(deadline) {}

  // Sleeps and returns true if the attempt that ended with `status` should be made again.
  bool BackOff(const absl::Status& status);

  // Starts afresh, after progress.
  void Reset() { first_failure_.reset(); }

 private:
  const Connection& connection_;
  const absl::Duration budget_;
  const absl::Time deadline_;
  std::optional<absl::Time> first_failure_;
};

}  // namespace client
}  // namespace freshet
