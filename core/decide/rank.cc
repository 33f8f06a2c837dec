#include "core/decide/rank.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace freshet {
namespace {

// How many deviations of its doubt a candidate is given. Drawing from the belief instead lost more
// clicks: among many candidates, some draw is always high.
constexpr float kOptimism = 0.7;

// One page in this many has two neighbours among its first few swapped. Without that, a settled
// order could not show what is owed to position and what to appeal.
constexpr uint64_t kPagesPerSwap = 10;
constexpr size_t kSwappedWithin = 10;

// The benefit of the doubt may not lift a new item over proven ones. So on one page in this many,
// the best candidate that has had far fewer showings than the leaders takes one of their places.
constexpr uint64_t kPagesPerNewcomer = 16;
constexpr size_t kLeaders = 3;
constexpr uint32_t kLeadersShowingsPerNewcomers = 32;

// An integer that is lower for a higher score, and then for a lower index.
uint64_t SortKey(float score, uint32_t index) {
  const auto bits = std::bit_cast<uint32_t>(score);
  return uint64_t{(bits >> 31) != 0 ? bits : ~bits & 0x7FFFFFFF} << 32 | index;
}

// `keys` is sorted as far as `count`.
void AdmitNewcomer(std::span<const Appeal> candidates, size_t count, std::mt19937_64& random,
                   std::vector<uint64_t>& keys) {
  const auto showings = [&](uint64_t key) {
    return candidates[static_cast<uint32_t>(key)].showings;
  };
  const auto leaders = static_cast<ptrdiff_t>(std::min(count, kLeaders));
  const uint32_t few = showings(keys.front()) / kLeadersShowingsPerNewcomers;
  const auto best = std::ranges::min_element(
      keys.begin() + leaders, keys.end(), {},
      [&](uint64_t key) { return showings(key) < few ? key : UINT64_MAX; });
  if (best == keys.end() || showings(*best) >= few) return;
  std::rotate(keys.begin() + static_cast<ptrdiff_t>(random() % leaders), best, best + 1);
}

}  // namespace

std::vector<uint32_t> ChooseTop(std::span<const Appeal> candidates, size_t count,
                                std::mt19937_64* random) {
  std::vector<uint64_t> keys(candidates.size());
  const float optimism = random != nullptr ? kOptimism : 0;
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    keys[i] = SortKey(candidates[i].margin + optimism * std::sqrt(candidates[i].doubt), i);
  }
  count = std::min(count, keys.size());
  const auto end = keys.begin() + static_cast<ptrdiff_t>(count);
  std::partial_sort(keys.begin(), end, keys.end());
  if (random != nullptr && count > 0 && (*random)() % kPagesPerNewcomer == 0) {
    AdmitNewcomer(candidates, count, *random, keys);
  } else if (random != nullptr && count > 1 && (*random)() % kPagesPerSwap == 0) {
    const size_t first = (*random)() % (std::min(count, kSwappedWithin) - 1);
    std::swap(keys[first], keys[first + 1]);
  }
  return {keys.begin(), end};  // Narrowing keeps the indexes.
}

}  // namespace freshet
