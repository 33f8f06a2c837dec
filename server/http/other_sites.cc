#include "server/http/other_sites.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>

#include <algorithm>

#include "core/base/status.h"

namespace freshet::http {
namespace {

// Endings that the public DNS does not give out. The last two are Kubernetes's.
constexpr std::string_view kPrivateEndings[] = {".localhost", ".internal", ".svc",
                                                ".cluster.local"};

// HOST[:PORT], of a URL or by itself, in lower case.
std::string AuthorityOf(std::string_view text) {
  if (const size_t scheme = text.find("://"); scheme != text.npos) text.remove_prefix(scheme + 3);
  return absl::AsciiStrToLower(std::string(text.substr(0, text.find('/'))));
}

std::string NameOf(std::string_view text) {
  std::string name = AuthorityOf(text);
  if (const size_t colon = name.rfind(':'); colon != name.npos && !name.ends_with(']')) {
    name.resize(colon);
  }
  if (name.ends_with('.')) name.pop_back();
  return name;
}

// Whether no stranger could own the name: an address, a single word, or one with a private ending.
bool IsPrivate(const std::string& name) {
  in_addr address{};
  return name.find('.') == name.npos || name.starts_with('[') ||
         inet_pton(AF_INET, name.c_str(), &address) == 1 ||
         std::ranges::any_of(kPrivateEndings, [&](auto ending) { return name.ends_with(ending); });
}

}  // namespace

absl::Status SitePolicy::Check(const Request& request) const {
  const auto vouched = [this](const std::string& name) {
    return std::ranges::any_of(hosts, [&](const auto& host) { return NameOf(host) == name; });
  };
  if (const std::string name = NameOf(request.host);
      !any_host && !IsPrivate(name) && !vouched(name)) {
    return Error(absl::StatusCode::kPermissionDenied,
                 "the server does not answer to the name {}, which could be another site's; if it "
                 "is yours, start the server with --http-host NAME",
                 Quoted(name));
  }
  if (!request.origin.empty() && AuthorityOf(request.origin) != AuthorityOf(request.host) &&
      !vouched(NameOf(request.origin))) {
    return Error(absl::StatusCode::kPermissionDenied,
                 "a page from {} may not call this server; call it from your backend, or if that "
                 "is a proxy for this server, start the server with --http-host NAME",
                 Quoted(request.origin));
  }
  return absl::OkStatus();
}

}  // namespace freshet::http
