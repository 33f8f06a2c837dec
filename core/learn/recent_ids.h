#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>

#include "core/base/ring.h"

namespace freshet {

// The hashes of the latest ids, for recognising retries. Not thread-safe.
class RecentIds {
 public:
  // The most memory used per id held.
  static constexpr size_t kBytesPerId = 32;

  explicit RecentIds(size_t window) : ring_(window) {}

  size_t size() const { return ring_.items().size(); }
  uint64_t total() const { return ring_.total(); }
  bool Contains(uint64_t id) const { return set_.contains(id); }

  // Remembers an id, forgetting the oldest if need be. Returns false if it was already held.
  bool Add(uint64_t id) {
    if (!set_.insert(id).second) return false;
    if (ring_.full()) set_.erase(ring_[0]);
    ring_.Push(id);
    if (ring_.full()) set_.prefetch(ring_[0]);
    return true;
  }

  void SetWindow(size_t window) {
    if (window == ring_.capacity()) return;
    ring_.SetCapacity(window);
    set_ = {ring_.items().begin(), ring_.items().end()};
  }

  // Writes the ids added since total() was `since`.
  void Write(uint64_t since, StateWriter& out) const { ring_.Write(since, out); }

  // Takes what Write wrote.
  void Read(StateReader& in) {
    ring_.Read(in, [this](uint64_t id) {
      if (ring_.full()) set_.erase(ring_[0]);
      set_.insert(id);
    });
  }

 private:
  Ring<uint64_t> ring_;
  absl::flat_hash_set<uint64_t> set_;
};

}  // namespace freshet
