#pragma once

#include <cstdint>
#include <span>

namespace freshet {

inline constexpr size_t kFewKeys = 256;

// Sets each place to the number of smaller keys (none is negative), and returns whether all differ.
// Both arrays are 64-byte aligned and have room for kFewKeys.
bool RankKeys(const int32_t* keys, size_t count, int32_t* places);

// Copies `items` to `sorted` in order of their `key`, a hash. Returns false if it did not (they
// are many, or two keys start alike), so that the caller sorts them the slow way.
//
// Counting smaller keys is quadratic, but it vectorises and has no branch to mispredict, which
// makes it many times faster than std::sort on an event.
template <typename T>
bool SortFewByKey(std::span<const T> items, T* sorted) {
  if (items.size() > kFewKeys) return false;
  if (items.empty()) return true;
  alignas(64) int32_t keys[kFewKeys];
  alignas(64) int32_t places[kFewKeys];
  for (size_t i = 0; i < items.size(); ++i) keys[i] = static_cast<int32_t>(items[i].key >> 33);
  if (!RankKeys(keys, items.size(), places)) return false;
  for (size_t i = 0; i < items.size(); ++i) sorted[places[i]] = items[i];
  return true;
}

}  // namespace freshet
