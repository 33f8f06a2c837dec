#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_stream.h"

namespace freshet {

// The latest `capacity` items of a sequence, in memory that grows only as they arrive.
template <typename T>
class Ring {
 public:
  explicit Ring(size_t capacity) : capacity_(capacity) {}

  size_t capacity() const { return capacity_; }
  bool full() const { return items_.size() == capacity_; }

  // How many items were ever pushed.
  uint64_t total() const { return total_; }

  // Everything held, in no particular order.
  std::span<const T> items() const { return items_; }

  // Item `i` of those held, from the oldest.
  const T& operator[](size_t i) const {
    const size_t at = oldest_ + i;
    return items_[at < items_.size() ? at : at - items_.size()];
  }

  // When full, replaces the oldest item.
  void Push(const T& item) {
    ++total_;
    if (full()) {
      items_[oldest_] = item;
      if (++oldest_ == capacity_) oldest_ = 0;
    } else {
      items_.push_back(item);
    }
  }

  // Keeps the newest items that fit.
  void SetCapacity(size_t capacity) {
    std::rotate(items_.begin(), items_.begin() + oldest_, items_.end());
    items_.erase(items_.begin(), items_.end() - std::min(capacity, items_.size()));
    items_.shrink_to_fit();
    oldest_ = 0;
    capacity_ = capacity;
  }

  // Writes the items pushed since total() was `since` that are still held.
  void Write(uint64_t since, StateWriter& out) const {
    const uint64_t count = std::min<uint64_t>(total_ - since, items_.size());
    out.Put(total_);
    out.Put(count);
    for (size_t i = items_.size() - count; i < items_.size(); ++i) out.Put((*this)[i]);
  }

  // Takes what Write wrote, skipping items it already has. `arriving` sees each before its Push.
  void Read(StateReader& in) {
    Read(in, [](const T&) {});
  }
  void Read(StateReader& in, const auto& arriving) {
    const auto total = in.Get<uint64_t>();
    const auto count = in.Get<uint64_t>();
    const bool can_grow = total < uint64_t{1} << 62;
    if (!in.Expect(count <= total && count <= capacity_ && can_grow, "a count of recent items")) {
      return;
    }
    total_ = std::max(total_, total - count);
    for (uint64_t number = total - count; number < total && in.status().ok(); ++number) {
      const T item = in.Get<T>();
      if (number != total_) continue;
      arriving(item);
      Push(item);
    }
  }

 private:
  std::vector<T> items_;
  size_t capacity_;
  size_t oldest_ = 0;
  uint64_t total_ = 0;
};

}  // namespace freshet
