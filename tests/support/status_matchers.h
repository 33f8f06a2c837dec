// GoogleTest matchers for absl::Status and absl::StatusOr.
#pragma once

#include <absl/status/statusor.h>
#include <gmock/gmock.h>

#include <string>

#include "core/base/status.h"

namespace freshet {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }

template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "is OK") {
  *result_listener << StatusOf(arg).ToString();
  return StatusOf(arg).ok();
}

// An error with this code whose message contains `text`.
MATCHER_P2(IsError, code, text, "") {
  const absl::Status& status = StatusOf(arg);
  *result_listener << status.ToString();
  return status.code() == code && Message(status).find(text) != std::string::npos;
}

}  // namespace freshet

#define EXPECT_OK(expression) EXPECT_THAT(expression, ::freshet::IsOk())
#define ASSERT_OK(expression) ASSERT_THAT(expression, ::freshet::IsOk())

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, expression)       \
  auto FRESHET_JOIN(result_, __LINE__) = (expression); \
  ASSERT_OK(FRESHET_JOIN(result_, __LINE__).status()); \
  target = *std::move(FRESHET_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
