// The channel to a server, and the rules for waiting and retrying that every call shares.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/clock.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <atomic>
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
  Connection(ClientOptions options, std::shared_ptr<grpc::Channel> channel);

  // Waits for the channel to be up, then gives `context` the deadline and the token.
  absl::Status Prepare(grpc::ClientContext& context, absl::Time deadline);

  // A call's status, with the server's address added to errors that arose on the way to it.
  absl::Status Explain(const grpc::Status& status) const;

  // Whether the channel has ever been up.
  bool reached() const { return reached_; }

  const ClientOptions& options() const { return options_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  v1::Freshet::Stub& stub() { return stub_; }

 private:
  absl::Status Unreachable();

  const ClientOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
  v1::Freshet::Stub stub_;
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
