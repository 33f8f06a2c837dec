// Connecting with libnats, and holding what it returns.
#pragma once

#include <absl/status/statusor.h>
#include <nats/nats.h>

#include <memory>

#include "server/cluster/options.h"

namespace freshet {

// How long a request to the broker may take.
inline constexpr int64_t kBrokerMilliseconds = 2000;

// Owns an object that a libnats call fills in through out().
template <typename T, void (*kDestroy)(T*)>
class NatsOwned {
 public:
  NatsOwned() = default;
  NatsOwned(NatsOwned&& other) noexcept : object_(other.release()) {}
  ~NatsOwned() { kDestroy(object_); }

  T** out() { return &object_; }
  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T* release() { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

using NatsConnection = NatsOwned<natsConnection, natsConnection_Destroy>;

absl::StatusOr<NatsConnection> ConnectToNats(const ClusterOptions& options);

// Why this thread's latest libnats call failed.
std::string NatsCause(natsStatus status);

}  // namespace freshet
