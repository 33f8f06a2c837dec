// Passing calls on to other nodes, over their gRPC ports and with the caller's own token.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/store/file_system.h"
#include "freshet/v1/freshet.pb.h"
#include "server/models/cluster.h"

namespace grpc {
class ByteBuffer;
class Channel;
class ChannelCredentials;
class ClientContext;
}  // namespace grpc

namespace freshet {

// The headers that count how often a call has been passed on, and name the node that it is for; and
// the trailers of its answer, with that node's Cluster::written and a mark that it was untouched.
inline constexpr char kHopsHeader[] = "freshet-hops";
inline constexpr char kAddresseeHeader[] = "freshet-for";
inline constexpr char kWrittenTrailer[] = "freshet-written";
inline constexpr char kUntouchedTrailer[] = "freshet-untouched";

struct Caller {
  std::string authorization;
  int hops = 0;
};

// Thread-safe. Callbacks run on gRPC's threads, so they must not wait. A node that freezes or
// vanishes fails its calls with UNAVAILABLE within three seconds.
class Peers {
 public:
  struct Outcome {
    absl::Status status;  // See IsUntouched.
    uint64_t written = 0;
    bool answered = false;  // By the node that it was for.
  };

  // An ObserveStream at another node.
  class Upstream {
   public:
    struct Listener {
      std::function<void(const v1::ObserveStreamResponse&)> acknowledged;
      std::function<void(const Outcome&)> ended;
    };

    virtual ~Upstream() = default;

    // `released` is called when the batch has left, or never will; perhaps before Send returns.
    virtual void Send(grpc::ByteBuffer& batch, std::function<void()> released) = 0;

    // No more will be sent. It never calls the listener itself.
    virtual void Close() = 0;
  };

  explicit Peers(std::shared_ptr<grpc::ChannelCredentials> credentials)
      : credentials_(std::move(credentials)) {}

  // Whether it is connected to the node. If not, it starts to connect.
  bool IsReady(const std::string& address);

  // Fills `response`, which lives until `done` is called.
  void Call(const Peer& peer, std::string_view method, const Caller& caller,
            const std::string& request, google::protobuf::Message& response,
            std::optional<std::chrono::milliseconds> timeout, std::function<void(Outcome)> done);

  std::shared_ptr<Upstream> OpenStream(const Peer& peer, const Caller& caller,
                                       Upstream::Listener listener);

  // Sends `first`, and then the file. Unlike the rest, it waits.
  Outcome Import(const Peer& peer, const Caller& caller, v1::ImportModelRequest first, File& file,
                 v1::Model& response);

  // Cancels all calls, now and later, and waits for their callbacks.
  void Stop();

 private:
  class Attempt;
  class Relay;

  std::shared_ptr<grpc::Channel> ChannelTo(const std::string& address);

  const std::shared_ptr<grpc::ChannelCredentials> credentials_;

  std::mutex mutex_;  // For what follows.
  std::condition_variable idle_;
  struct Known {
    std::shared_ptr<grpc::Channel> channel;
    std::chrono::steady_clock::time_point used;
  };
  absl::flat_hash_map<std::string, Known> channels_;
  absl::flat_hash_set<std::shared_ptr<grpc::ClientContext>> calls_;
  bool stopped_ = false;
};

}  // namespace freshet
