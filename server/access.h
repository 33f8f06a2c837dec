#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

namespace freshet {

// Each role may do all that the ones before it may.
enum class Role { kPredict, kObserve, kAdmin };

// Decides calls by their bearer token. Immutable.
class Access {
 public:
  // Allows everything.
  Access() = default;

  // Reads lines of "ROLE TOKEN". Blank lines and those starting with # are skipped.
  static absl::StatusOr<Access> Parse(std::string_view text);

  bool needs_token() const { return !grants_.empty(); }

  // `authorization` is the header's value, or empty. UNAUTHENTICATED or PERMISSION_DENIED if it
  // does not give the role. Messages never hold a token.
  absl::Status Check(std::string_view authorization, Role needed) const;

  // A header's value that gives the role. Empty if no token does.
  std::string AuthorizationFor(Role role) const;

 private:
  struct Grant {
    std::string token;
    Role role;
  };

  std::vector<Grant> grants_;
};

}  // namespace freshet
