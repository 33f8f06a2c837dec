#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "server/cluster/tail.h"

namespace freshet {

// Which node holds each lease, as a key-value bucket says. A lease names one run of one node, and
// lasts for as long as that node's heartbeats do, so it needs no renewing. Thread-safe.
class Leases {
 public:
  struct Holder {
    uint64_t node = 0;  // 0 for none.
    uint64_t revision = 0;
  };

  // `changed` is called when a lease has changed hands.
  Leases(Broker& broker, Broker::Stream bucket, std::function<void()> changed);

  // Whether it knows of every change that was made before the call. It waits for the broker.
  bool IsCurrent() const;

  Holder HolderOf(std::string_view lease) const;

  // Gives the lease to a node, unless it has changed since `before`. It waits for the broker.
  absl::Status Give(std::string_view lease, const Holder& before, uint64_t node);

 private:
  void Note(const std::string& key, const Holder& holder);

  Broker& broker_;
  const Broker::Stream bucket_;
  const std::function<void()> changed_;

  mutable std::mutex mutex_;
  absl::flat_hash_map<std::string, Holder> holders_;  // By key.

  Tail tail_;
};

}  // namespace freshet
