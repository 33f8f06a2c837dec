#include "core/features/key_sort.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/features/key_sort.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace freshet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

bool Rank(const int32_t* keys, size_t count, int32_t* places) {
  constexpr hn::CappedTag<int32_t, 16> kTag;
  const size_t lanes = hn::Lanes(kTag);
  auto total = hn::Zero(kTag);
  for (size_t first = 0; first < count; first += lanes) {
    // Lanes past the end get key 0, and so place 0.
    const auto mine = hn::MaskedLoad(hn::FirstN(kTag, count - first), kTag, keys + first);
    const auto beats = [&](size_t other) HWY_ATTR {
      return hn::ShiftRight<31>(hn::Sub(hn::Set(kTag, keys[other]), mine));  // -1 or 0.
    };
    auto smaller = hn::Zero(kTag);
    size_t other = 0;
    for (; other + 4 <= count; other += 4) {  // So that additions need not wait for each other.
      smaller = hn::Sub(smaller, hn::Add(hn::Add(beats(other), beats(other + 1)),
                                         hn::Add(beats(other + 2), beats(other + 3))));
    }
    for (; other < count; ++other) smaller = hn::Sub(smaller, beats(other));
    hn::Store(smaller, kTag, places + first);
    total = hn::Add(total, smaller);
  }
  // Equal keys share a place, which lowers the sum.
  return static_cast<size_t>(hn::GetLane(hn::SumOfLanes(kTag, total))) == count * (count - 1) / 2;
}

}  // namespace freshet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace freshet {

HWY_EXPORT(Rank);

bool RankKeys(const int32_t* keys, size_t count, int32_t* places) {
  return HWY_DYNAMIC_DISPATCH(Rank)(keys, count, places);
}

}  // namespace freshet
#endif  // HWY_ONCE
