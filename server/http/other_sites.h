#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "server/http/message.h"

namespace freshet::http {

// Keeps out requests that a page of another site makes through a visitor's browser.
//
// Such a page shows itself by its Origin; unless its owner has pointed the site's own name at this
// server (DNS rebinding), and then by its Host.
struct SitePolicy {
  // PERMISSION_DENIED, with the remedy, if the request may be one of those.
  absl::Status Check(const Request& request) const;

  // Names that the operator vouches for, as Host and as Origin.
  std::vector<std::string> hosts;

  // For a server with tokens or TLS: a rebound page has no token, and its name fails the
  // browser's check of the certificate.
  bool any_host = false;
};

}  // namespace freshet::http
