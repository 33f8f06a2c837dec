// The limits on one event and one batch. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace freshet {

inline constexpr size_t kMaxNameBytes = 1024;       // A feature's full name, or an id.
inline constexpr size_t kMaxCategoryBytes = 65536;  // One category value.
inline constexpr int kMaxNesting = 16;              // Objects within objects.
inline constexpr size_t kMaxEventValues = 100'000;  // Context and set members included.
inline constexpr size_t kMaxBatchEvents = 1'000'000;
inline constexpr size_t kMaxBatchValues = 8'000'000;  // Context counts once per event.

inline constexpr size_t kMaxCandidates = 10'000;
inline constexpr size_t kMaxQueryBytes = 4096;

// Distinct feature names in one batch, each counting as its length plus kBytesPerName.
inline constexpr size_t kMaxBatchNameBytes = 32 << 20;
inline constexpr size_t kBytesPerName = 64;

}  // namespace freshet
