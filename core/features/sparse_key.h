// The key of a sparse entry's weight. A short name is hashed as one block of a fixed size, since
// branches on the lengths of words cannot be predicted.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/hash.h"

namespace freshet {

// A name of 1 to 15 bytes, then zeros, and last its length.
class NameBlock {
 public:
  static constexpr size_t kBytes = 16;

  static bool Fits(std::string_view name) { return name.size() - 1 < kBytes - 1; }

  // It reads kBytes from the name's start.
  explicit NameBlock(std::string_view name) {
    static constexpr auto kMasks = [] {
      std::array<uint8_t, 2 * kBytes> masks{};
      for (size_t i = 0; i < kBytes; ++i) masks[i] = 0xff;
      return masks;
    }();
    for (size_t i = 0; i < 2; ++i) {
      uint64_t mask = 0;
      std::memcpy(&words_[i], name.data() + 8 * i, 8);
      std::memcpy(&mask, &kMasks[kBytes - name.size() + 8 * i], 8);
      words_[i] &= mask;
    }
    words_[1] |= uint64_t{name.size()} << 56;
  }

  bool IsAscii() const { return ((words_[0] | words_[1]) & 0x8080808080808080) == 0; }
  uint64_t Key() const { return Hash({reinterpret_cast<const char*>(words_), kBytes}, /*seed=*/1); }

 private:
  uint64_t words_[2];
};

inline uint64_t SparseKey(std::string_view name) {
  if (!NameBlock::Fits(name)) return Hash(name, /*seed=*/2);
  char padded[NameBlock::kBytes] = {};
  return NameBlock({padded, name.copy(padded, sizeof padded)}).Key();
}

}  // namespace freshet
