#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace freshet {

inline constexpr size_t kFewKeys = 256;

// Sets each place to the number of smaller keys (none is negative), and returns whether all differ.
// Both arrays are 64-byte aligned and have room for kFewKeys.
bool RankKeys(const int32_t* keys, size_t count, int32_t* places);

// Sorts the values of events by their `key`, a hash.
//
// Counting smaller keys is quadratic, but it vectorises and has no branch to mispredict, which
// makes it many times faster than std::sort on an event.
class KeySorter {
 public:
  // Copies `items` to `sorted` in order. Returns false if it did not (they are many, or two keys
  // start alike), so that the caller sorts them the slow way.
  template <typename T>
  bool Sort(std::span<const T> items, T* sorted) {
    const size_t count = items.size();
    if (count > kFewKeys) return false;

    // The same keys as last time, as numbers' mostly are, go to the same places.
    uint32_t differences = count != ranked_ ? 1 : 0;
    for (size_t i = 0; i < count; ++i) {
      const auto key = static_cast<int32_t>(items[i].key >> 33);
      differences |= std::exchange(keys_[i], key) ^ key;
    }
    if (differences != 0) ranked_ = RankKeys(keys_, count, places_) ? count : SIZE_MAX;
    if (ranked_ != count) return false;
    for (size_t i = 0; i < count; ++i) sorted[places_[i]] = items[i];
    return true;
  }

 private:
  alignas(64) int32_t keys_[kFewKeys] = {};
  alignas(64) int32_t places_[kFewKeys] = {};
  size_t ranked_ = 0;
};

}  // namespace freshet
