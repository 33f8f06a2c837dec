#pragma once

#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <mutex>

#include "core/base/random_id.h"
#include "server/cluster/broker.h"

namespace freshet {

// A cluster's two streams, and what a node's models share in using them. Thread-safe.
class Streams {
 public:
  Streams(Broker& connection, Broker::Stream of_journals, Broker::Stream of_snapshots)
      : broker(connection), journals(std::move(of_journals)), snapshots(std::move(of_snapshots)) {}

  // A node need not apply the entries that it wrote. Replace takes 0 for none.
  void ReplaceWriter(uint64_t old_writer, uint64_t new_writer) {
    const std::lock_guard lock(mutex_);
    writers_.erase(old_writer);
    if (new_writer != 0) writers_.insert(new_writer);
  }
  bool IsOwn(uint64_t writer) const {
    const std::lock_guard lock(mutex_);
    return writers_.contains(writer);
  }

  // The sequence of the latest entry that this node wrote.
  uint64_t written() const { return written_; }
  void NoteWritten(uint64_t sequence) {
    const std::lock_guard lock(mutex_);
    written_ = std::max<uint64_t>(written_, sequence);
  }

  // FAILED_PRECONDITION, from then on, once the journal stream is not the one that it was at the
  // first check. What this node holds may then be the only copies, so nothing must be made to match
  // it.
  absl::Status CheckIdentity();
  absl::Status loss() const;

  Broker& broker;
  const Broker::Stream journals, snapshots;

  // Set when some model needs tending.
  std::atomic<bool> unsettled = true;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_set<uint64_t> writers_;
  std::optional<std::string> identity_;
  std::atomic<uint64_t> written_ = 0;
  std::atomic<bool> lost_ = false;
};

}  // namespace freshet
