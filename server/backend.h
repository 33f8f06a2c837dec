#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "server/access.h"
#include "server/metrics/call_stats.h"
#include "server/models/registry.h"
#include "server/models/thread_pool.h"
#include "server/peers.h"
#include "server/unary_calls.h"

namespace freshet {

// A streaming call in progress.
class Stream {
 public:
  virtual ~Stream() = default;

  // The server is stopping: finish what has been taken on, and end.
  virtual void Drain() {}
};

// Owns the open streams and bounds their number. Thread-safe.
class OpenStreams {
 public:
  explicit OpenStreams(size_t limit) : limit_(limit) {}

  absl::Status Add(std::shared_ptr<Stream> stream);
  void Remove(Stream* stream);

  // Drains them all, and refuses new ones.
  void Drain();

  size_t size() const;

 private:
  const size_t limit_;
  mutable std::mutex mutex_;
  std::unordered_map<Stream*, std::shared_ptr<Stream>> streams_;
  bool draining_ = false;
};

absl::Status ServerStopping();

enum class Protocol { kGrpc, kHttp };
inline constexpr std::string_view kProtocolNames[] = {"grpc", "http"};

// The unary calls.
#define ENUMERATOR(Name, ...) k##Name,
#define NAME(Name, ...) #Name,
enum class Method { FRESHET_UNARY_CALLS(ENUMERATOR) };
inline constexpr std::string_view kMethodNames[] = {FRESHET_UNARY_CALLS(NAME)};
#undef ENUMERATOR
#undef NAME

// What calls are served with. The threads that take calls off the network never wait or do long
// work, so that one call cannot stall the rest: such work goes to these pools.
struct Backend {
  CallStats& stats(Protocol protocol, Method method) {
    return call_stats[static_cast<size_t>(protocol)][static_cast<size_t>(method)];
  }

  Registry& models;
  const Access access;
  MemoryBudget pending;  // For the calls that wait for a pool or a learner.
  OpenStreams streams;
  const std::unique_ptr<Peers> peers;  // In a cluster.
  std::atomic<bool> stopping = false;
  CallStats call_stats[std::size(kProtocolNames)][std::size(kMethodNames)] = {};
  ThreadPool workers{"worker", std::max(2U, std::thread::hardware_concurrency())};
  ThreadPool decoders{"decoder", std::max(2U, std::thread::hardware_concurrency()),
                      ThreadPool::Priority::kLow};  // For streams, which no user waits for.
  ThreadPool disk{"disk", 4};                       // For calls that wait.
  ThreadPool relays{"relay",
                    peers != nullptr ? 2U : 0U};  // For those that wait for another node's.
  ThreadPool scrapes{"metrics", 1};
};

}  // namespace freshet
