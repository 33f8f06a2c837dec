#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "server/cluster/broker.h"

namespace freshet {

// Follows a whole stream on a thread of its own, through lost connections and brokers. `deliver`
// gets each message that is still there once, in order.
class Tail {
 public:
  using Deliver = std::function<void(const Broker::Message&)>;

  Tail(Broker& broker, Broker::Stream stream, uint64_t after, Deliver deliver);

  // Whether all that the stream has up to this sequence has been delivered.
  bool HasPassed(uint64_t sequence) const;

 private:
  void Follow(const std::stop_token& stop, Broker::Reader& reader);

  Broker& broker_;
  const Broker::Stream stream_;
  const Deliver deliver_;
  std::atomic<uint64_t> seen_;
  std::jthread thread_;
};

}  // namespace freshet
