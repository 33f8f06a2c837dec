#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace freshet {

// Copies `items` to `sorted` in order of their `key`, a hash. Returns false if it did not (they
// are many, or two keys start alike), so that the caller sorts them the slow way.
//
// An item's place is the number of smaller keys. Counting them is quadratic, but it vectorises
// and has no branch to mispredict, which makes it several times faster than std::sort on an event.
template <typename T>
bool SortFewByKey(std::span<const T> items, T* sorted) {
  constexpr size_t kMost = 256;
  constexpr size_t kBlock = 16;
  const size_t count = items.size();
  if (count > kMost) return false;

  int32_t keys[kMost + kBlock];
  for (size_t i = 0; i < count; ++i) keys[i] = static_cast<int32_t>(items[i].key >> 33);
  std::fill_n(keys + count, kBlock, 0);

  size_t sum_of_places = 0;
  for (size_t first = 0; first < count; first += kBlock) {
    int32_t places[kBlock] = {};
    for (size_t other = 0; other < count; ++other) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kBlock; ++i) places[i] += keys[other] < keys[first + i] ? 1 : 0;
    }
    for (size_t i = 0; i < std::min(kBlock, count - first); ++i) {
      sorted[places[i]] = items[first + i];
      sum_of_places += places[i];
    }
  }
  return 2 * sum_of_places + count == count * count;  // Ties share a place and lower the sum.
}

}  // namespace freshet
