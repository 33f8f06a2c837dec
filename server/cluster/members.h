#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "server/cluster/broker.h"
#include "server/cluster/messages.pb.h"

namespace freshet {

// Which nodes are alive, from their heartbeats. Thread-safe.
//
// Its clock is the return of its own heartbeats. So it stands still while this node is frozen or
// cut off, and a node never takes the others for dead because it could not hear them.
class Members {
 public:
  struct Member {
    uint64_t id;
    std::string address;
    uint32_t leases;
    bool fit;
    bool steady;  // It has been fit for long enough to be handed leases.
  };

  struct View {
    // Of those that take calls, the one that should hold the lease: a fit one, if any is. Null if
    // there is none.
    const Member* Preferred(std::string_view lease) const;
    const Member* Find(uint64_t id) const;

    // Whether the node has left or been silent for too long.
    bool IsGone(uint64_t id) const;

    std::vector<Member> members;  // In order of address.
    std::vector<uint64_t> left;   // Lately.
    bool listened = false;        // For long enough to have heard each node that is well.
    bool listened_long = false;   // For long enough to give up on any other.
    bool hears_itself = false;
  };

  // `changed` is called, on the thread that listens, when a node comes, goes or becomes steady.
  Members(Broker& broker, std::string subject, std::unique_ptr<Broker::Reader> reader,
          std::function<void()> changed);

  uint64_t self() const { return id_; }
  std::shared_ptr<const View> view() const;

  // Changes what this node says of itself.
  void Say(const std::function<void(wire::Heartbeat&)>& change);

  // Tells the others that they need not wait for this node's leases.
  void Leave();

 private:
  struct Heard {
    wire::Heartbeat beat;
    uint64_t last_tick = 0, fit_since = 0;
  };

  void Listen(const std::stop_token& stop);
  void Beat();
  void Hear(const wire::Heartbeat& beat);
  void Publish();

  Broker& broker_;
  const std::string subject_;
  const std::unique_ptr<Broker::Reader> reader_;
  const std::function<void()> changed_;
  const uint64_t id_;

  // The listening thread's.
  std::map<uint64_t, Heard> heard_;
  uint64_t tick_ = 0;
  std::chrono::steady_clock::time_point ticked_;

  mutable std::mutex mutex_;  // For these two.
  wire::Heartbeat own_;
  std::shared_ptr<const View> view_ = std::make_shared<const View>();

  std::jthread thread_;
};

}  // namespace freshet
