#pragma once

#include <memory>

#include "server/backend.h"
#include "server/http/listener.h"
#include "server/server.h"

namespace freshet::http {

// What the HTTP port serves: each unary call as POST /v1/<Call>, and the pages.
std::unique_ptr<Handler> MakeRoutes(Backend& backend, const ServerOptions& options);

}  // namespace freshet::http
