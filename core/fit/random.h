#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "core/base/hash.h"

namespace freshet::fit {

// SplitMix64. Unlike the standard's distributions and shuffle, it is the same in every library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += kGoldenRatio;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  // In [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  void Shuffle(std::span<uint32_t> items) {
    for (size_t i = items.size(); i > 1; --i) {
      std::swap(items[i - 1], items[(Next() >> 32) * i >> 32]);
    }
  }

 private:
  uint64_t state_;
};

}  // namespace freshet::fit
