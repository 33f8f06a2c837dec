#pragma once

#include <cstdint>
#include <string_view>

namespace freshet {

// Seeded XXH3, for long runs of bytes.
uint64_t Checksum(std::string_view bytes, uint64_t seed);

}  // namespace freshet
