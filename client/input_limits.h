// What the server accepts, repeated here so that a bad event is refused before it joins a batch.
// A test holds these equal to the server's own.
#pragma once

#include <fmt/format.h>
#include <google/protobuf/stubs/common.h>

#include <cstddef>
#include <string>
#include <string_view>

#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include <utf8_validity.h>
#endif

namespace freshet {
inline namespace client {
namespace input {

inline constexpr size_t kMaxNameBytes = 1024;
inline constexpr size_t kMaxCategoryBytes = 65536;
inline constexpr int kMaxNesting = 16;
inline constexpr size_t kMaxEventValues = 100'000;
inline constexpr size_t kMaxBatchEvents = 1'000'000;
inline constexpr size_t kMaxBatchValues = 8'000'000;
inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;

// Protobuf cannot parse a message that has anything else in a `string` field.
inline bool IsUtf8(std::string_view text) {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  return utf8_range::IsStructurallyValid(text);
#else
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(), text.size());
#endif
}

// A message about one feature, whose name is escaped and cut short.
inline std::string FeatureFault(std::string_view name, std::string_view fault) {
  return fmt::format("feature {:?} {}", name.substr(0, 100), fault);
}

}  // namespace input
}  // namespace client
}  // namespace freshet
