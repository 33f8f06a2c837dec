#pragma once

#include <cstdint>
#include <random>

namespace freshet {

// Odd, so never 0.
inline uint64_t RandomId() {
  std::random_device device;
  return uint64_t{device()} << 32 | device() | 1;
}

}  // namespace freshet
