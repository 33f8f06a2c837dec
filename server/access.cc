#include "server/access.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "core/base/status.h"

namespace freshet {
namespace {

constexpr const char* kRoleNames[] = {"predict", "observe", "admin"};
constexpr size_t kShortestToken = 16;

const char* NameOf(Role role) { return kRoleNames[static_cast<int>(role)]; }

}  // namespace

absl::StatusOr<Access> Access::Parse(std::string_view text) {
  Access access;
  int number = 0;
  const absl::string_view lines = absl::StripPrefix({text.data(), text.size()}, "\xEF\xBB\xBF");
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    const auto* role = std::ranges::find_if(
        kRoleNames, [&](const char* name) { return absl::EqualsIgnoreCase(words[0], name); });
    if (words.size() != 2 || role == std::end(kRoleNames)) {
      return InvalidArgument("line {}: write a role ({}), a space and a token", number,
                             fmt::join(kRoleNames, ", "));
    }
    if (words[1].size() < kShortestToken) {
      return InvalidArgument(
          "line {}: a token needs at least {} characters; make one with `openssl rand -hex 24`",
          number, kShortestToken);
    }
    if (std::ranges::count(access.grants_, words[1], &Grant::token) > 0) {
      return InvalidArgument("line {}: the token is on an earlier line; give it one role", number);
    }
    access.grants_.push_back({words[1], static_cast<Role>(role - kRoleNames)});
  }
  if (access.grants_.empty())
    return InvalidArgument("it has no tokens; add a line \"admin TOKEN\"");
  return access;
}

std::string Access::AuthorizationFor(Role role) const {
  const auto grant = std::ranges::find(grants_, role, &Grant::role);
  return grant != grants_.end() ? "Bearer " + grant->token : "";
}

absl::Status Access::Check(std::string_view authorization, Role needed) const {
  if (!needs_token()) return absl::OkStatus();
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token; send \"authorization: Bearer TOKEN\" (--token-file)");
  }
  const std::string_view token = authorization.substr(kScheme.size());
  for (const Grant& grant : grants_) {
    if (token.size() != grant.token.size() ||
        CRYPTO_memcmp(token.data(), grant.token.data(), token.size()) != 0) {
      continue;
    }
    if (grant.role >= needed) return absl::OkStatus();
    return Error(absl::StatusCode::kPermissionDenied,
                 "the token has role {}; this call needs a token with role {}", NameOf(grant.role),
                 NameOf(needed));
  }
  return absl::UnauthenticatedError("the token is not in the server's token file; check it");
}

}  // namespace freshet
