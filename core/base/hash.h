#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace freshet {

// XXH3, whose values are the same on every machine and in every release: saved models hold them.
inline uint64_t Hash(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

inline uint64_t HashOfNumber(uint64_t number, uint64_t seed) {
  return Hash({reinterpret_cast<const char*>(&number), sizeof number}, seed);
}

// 2^64 over the golden ratio. Its multiples spread evenly.
inline constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

}  // namespace freshet
