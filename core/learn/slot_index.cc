#include "core/learn/slot_index.h"

#include <algorithm>
#include <random>
#include <utility>

namespace freshet {
namespace {

uint64_t Multiplier() {
  static const uint64_t multiplier = [] {
    std::random_device random;
    return uint64_t{random()} << 32 | random() | 1;
  }();
  return multiplier;
}

}  // namespace

SlotIndex::SlotIndex(size_t slots)
    : size_(static_cast<size_t>(static_cast<double>(slots) * kEntriesPerSlot) + 1),
      multiplier_(Multiplier()) {
  pages_.Grow(bytes() + kGuessed * sizeof(Entry));
}

SlotIndex::SlotIndex(size_t slots, const SlotIndex& smaller) : SlotIndex(slots) {
  // Entries lie in order of tag in both, so this runs through memory in order.
  constexpr size_t kChunk = 256;
  for (size_t first = 0; first < smaller.size_; first += kChunk) {
    Entry used[kChunk];  // Gathered without a branch, since which are used is unpredictable.
    size_t count = 0;
    for (size_t at = first; at < std::min(first + kChunk, smaller.size_); ++at) {
      used[count] = smaller.entries()[at];
      count += used[count].tag != 0 ? 1 : 0;
    }
    for (size_t i = 0; i < count; ++i) Place(used[i]);
  }
}

void SlotIndex::Swap(SlotIndex& other) {
  pages_.Swap(other.pages_);
  std::swap(size_, other.size_);
}

void SlotIndex::Erase(uint64_t key, Slot slot) {
  size_t gap = Home(Tag(key));
  while (entries()[gap].slot != slot) gap = Next(gap);

  // Move up each later entry whose search would have to cross the gap.
  const auto steps = [&](size_t from, size_t to) { return to - from + (to < from ? size_ : 0); };
  for (size_t at = Next(gap); entries()[at].tag != 0; at = Next(at)) {
    if (steps(Home(entries()[at].tag), at) >= steps(gap, at)) {
      entries()[gap] = entries()[at];
      gap = at;
    }
  }
  entries()[gap] = {};
}

}  // namespace freshet
