// Marks an UNAVAILABLE whose outcome is known after all: the call did nothing. A node that passed
// such a call on can try it again without troubling the caller.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/cord.h>

namespace freshet {

inline constexpr char kUntouchedPayload[] = "freshet/untouched";

inline absl::Status Untouched(absl::Status status) {
  status.SetPayload(kUntouchedPayload, {});
  return status;
}

inline bool IsUntouched(const absl::Status& status) {
  return status.GetPayload(kUntouchedPayload).has_value();
}

}  // namespace freshet
