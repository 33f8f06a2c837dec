// Building and passing on absl::Status.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>  // For fmt::join, since fmt 11.

#include <string>
#include <string_view>
#include <utility>

namespace freshet {

// An error with a formatted message, which should name the cause and the remedy.
template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return absl::Status(code, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
absl::Status InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

inline std::string_view Message(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// The same error, with "`where`: " before its message. OK stays OK.
inline absl::Status Annotate(const absl::Status& status, std::string_view where) {
  return status.ok() ? status : Error(status.code(), "{}: {}", where, Message(status));
}

// Users' text as it may appear in a message or log: in quotes, escaped, and cut short if long.
inline std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 100;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace freshet

#define RETURN_IF_ERROR(expression)                                        \
  do {                                                                     \
    if (absl::Status status_ = (expression); !status_.ok()) [[unlikely]] { \
      return status_;                                                      \
    }                                                                      \
  } while (false)

#define FRESHET_JOIN_EXPANDED(a, b) a##b
#define FRESHET_JOIN(a, b) FRESHET_JOIN_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)                                                  \
  auto FRESHET_JOIN(result_, __LINE__) = (expression);                                        \
  if (!FRESHET_JOIN(result_, __LINE__).ok()) return FRESHET_JOIN(result_, __LINE__).status(); \
  target = *std::move(FRESHET_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
