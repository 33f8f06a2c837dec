#pragma once

#include <string>
#include <string_view>

#include "server/backend.h"
#include "server/server.h"

namespace freshet {

inline constexpr std::string_view kMetricsType = "text/plain; version=0.0.4; charset=utf-8";

// All of the server's metrics, in Prometheus's text format. docs/metrics.md lists them. It reads
// every model, so it is not for the network threads.
std::string Exposition(Backend& backend, const ServerOptions& options);

}  // namespace freshet
