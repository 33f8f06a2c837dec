#include "core/store/checksum.h"

#include <xxhash.h>

namespace freshet {

uint64_t Checksum(std::string_view bytes, uint64_t seed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return 0;  // A fuzzer cannot forge checksums, and the code behind them needs it most.
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace freshet
