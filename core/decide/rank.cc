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

// An integer that is lower for a higher score, and then for a lower index.
uint64_t SortKey(float score, uint32_t index) {
  const auto bits = std::bit_cast<uint32_t>(score);
  return uint64_t{(bits >> 31) != 0 ? bits : ~bits & 0x7FFFFFFF} << 32 | index;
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
  if (random != nullptr && count > 1 && (*random)() % kPagesPerSwap == 0) {
    const size_t first = (*random)() % (std::min(count, kSwappedWithin) - 1);
    std::swap(keys[first], keys[first + 1]);
  }
  return {keys.begin(), end};  // Narrowing keeps the indexes.
}

}  // namespace freshet
