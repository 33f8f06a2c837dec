#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "server/cluster/messages.pb.h"
#include "server/cluster/streams.h"

namespace freshet {

// Deletes from the broker what manifests no longer need, on a thread of its own. It leaves each for
// some seconds first, so that a node which is a little behind need not load the model again.
// Thread-safe.
class Trimmer {
 public:
  explicit Trimmer(Streams& streams);

  // For a manifest that was written as this entry.
  void Add(std::string_view model, uint64_t sequence, const wire::Manifest& manifest);

 private:
  struct Job {
    std::string key;
    uint64_t through;
    wire::Manifest manifest;
    int failures = 0;
  };

  absl::Status Trim(const Job& job, const std::stop_token& stop);

  Streams& streams_;
  std::mutex mutex_;
  std::multimap<std::chrono::steady_clock::time_point, Job> jobs_;  // By when they are due.
  std::jthread thread_;
};

}  // namespace freshet
