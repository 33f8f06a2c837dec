#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/state_stream.h"

namespace freshet {

// A sequence of sums at several resolutions. Level 0 has the items pushed; an item of each further
// level is the sum of kFanOut of the level below. Every level keeps its latest kKept.
// T has Add(const T&) and valid().
template <typename T, uint64_t kFanOut, uint64_t kKept, int kLevels>
class Pyramid {
 public:
  static constexpr int kTop = kLevels - 1;
  static_assert(kKept >= kFanOut);

  // How many pushes an item of this level sums.
  static constexpr uint64_t Span(int level) {
    uint64_t span = 1;
    while (level-- > 0) span *= kFanOut;
    return span;
  }

  // The memory used after this many pushes.
  static size_t BytesFor(uint64_t pushes) { return SizeFor(pushes) * sizeof(T); }

  // Items are numbered from 0 in each level. Those from begin up to end are held.
  uint64_t end(int level = 0) const { return pushes_ / Span(level); }
  uint64_t begin(int level) const { return end(level) - std::min(end(level), kKept); }
  const T& at(int level, uint64_t number) const { return items_[Index(level, number)]; }

  void Push(T item) {
    Resize(pushes_ + 1);
    uint64_t count = pushes_;
    for (int level = 0;; ++level, count /= kFanOut) {
      items_[Index(level, count - 1)] = item;
      if (level == kTop || count % kFanOut != 0) return;
      for (uint64_t number = count - kFanOut; number < count - 1; ++number) {
        item.Add(at(level, number));
      }
    }
  }

  // Writes the items made since end() was `since`.
  void Write(uint64_t since, StateWriter& out) const {
    ForEachSince(since, [&](size_t index) { out.Put(items_[index]); });
  }

  // Takes what Write wrote when end() was `until`, which is no less than it is now.
  void Read(uint64_t since, uint64_t until, StateReader& in) {
    Resize(until);
    ForEachSince(since, [&](size_t index) {
      items_[index] = in.Get<T>();
      in.Expect(items_[index].valid(), "a sum of losses");
    });
  }

 private:
  static size_t Index(int level, uint64_t number) { return level * kKept + number % kKept; }

  // Small until the second level is needed, and then whole, so that allocation soon ends.
  static size_t SizeFor(uint64_t pushes) {
    return pushes == 0 ? 0 : pushes < kFanOut ? kFanOut : kKept * kLevels;
  }

  void Resize(uint64_t pushes) {
    pushes_ = pushes;
    items_.resize(SizeFor(pushes));
  }

  template <typename Visit>
  void ForEachSince(uint64_t since, Visit visit) const {
    for (int level = 0; level < kLevels && since / Span(level) < end(level); ++level) {
      for (uint64_t number = std::max(begin(level), since / Span(level)); number < end(level);
           ++number) {
        visit(Index(level, number));
      }
    }
  }

  std::vector<T> items_;
  uint64_t pushes_ = 0;
};

}  // namespace freshet
