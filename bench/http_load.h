// Load generators for the HTTP port, like those of load.h for gRPC.
#pragma once

#include "bench/load.h"
#include "tests/support/http_socket.h"

namespace freshet::bench {

// Fails unless the answer is 200.
absl::Status CheckAnswer(const absl::StatusOr<HttpAnswer>& answer);

// The same calls as whole HTTP requests, in the JSON that Protobuf's library writes. They get no
// ids.
absl::StatusOr<Calls> AsHttp(const Calls& calls);

// As RunClosedLoop, but each call in flight has a keep-alive connection of its own.
absl::StatusOr<LoadRun> RunHttpLoop(const std::string& address, const Calls& calls,
                                    size_t in_flight, double seconds);

// As GrpcCall.
Call HttpCall(const std::string& address, const Calls& calls, size_t connections);

}  // namespace freshet::bench
