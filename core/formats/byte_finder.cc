#include "core/formats/byte_finder.h"

#include "core/formats/text.h"

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/formats/byte_finder.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace freshet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Returns how many offsets it found. `out` needs room for kPadding more than the text's size.
size_t FindBytes(std::string_view text, ByteFinder::Bytes wanted, uint32_t* out) {
  constexpr size_t kBlock = 64;
  static_assert(kBlock <= kPadding);
  const hn::CappedTag<uint8_t, kBlock> tag;
  const auto* data = reinterpret_cast<const uint8_t*>(text.data());
  const hn::CappedTag<uint32_t, 16> wide;
  auto offsets = hn::Iota(wide, 0);
  size_t count = 0;
  for (size_t block = 0; block < text.size(); block += kBlock) {
    uint64_t found = 0;
    for (size_t lane = 0; lane < kBlock; lane += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, data + block + lane);
      const auto first =
          hn::Or(hn::Eq(bytes, hn::Set(tag, wanted[0])), hn::Eq(bytes, hn::Set(tag, wanted[1])));
      const auto second =
          hn::Or(hn::Eq(bytes, hn::Set(tag, wanted[2])), hn::Eq(bytes, hn::Set(tag, wanted[3])));
      uint64_t bits = 0;
      hn::StoreMaskBits(tag, hn::Or(first, second), reinterpret_cast<uint8_t*>(&bits));
      found |= bits << lane;
    }
    if (text.size() - block < kBlock) found &= (uint64_t{1} << (text.size() - block)) - 1;

    // There is no branch here on how many were found.
    for (size_t lane = 0; lane < kBlock; lane += hn::Lanes(wide)) {
      const uint64_t bits = found >> lane;
      const auto chosen = hn::LoadMaskBits(wide, reinterpret_cast<const uint8_t*>(&bits));
      hn::StoreU(hn::Compress(offsets, chosen), wide, out + count);
      count += hn::CountTrue(wide, chosen);
      offsets = hn::Add(offsets, hn::Set(wide, hn::Lanes(wide)));
    }
  }
  return count;
}

}  // namespace freshet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace freshet {

HWY_EXPORT(FindBytes);

std::span<const uint32_t> ByteFinder::Find(std::string_view text) {
  if (offsets_.size() < text.size() + kPadding) offsets_.resize(text.size() + kPadding);
  const size_t count = HWY_DYNAMIC_DISPATCH(FindBytes)(text, wanted_, offsets_.data());
  offsets_[count] = text.size();
  return {offsets_.data(), count + 1};
}

}  // namespace freshet
#endif
