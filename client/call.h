// Makes a unary call, with its deadline and retries.
#pragma once

#include <fmt/format.h>

#include "client/connection.h"
#include "client/input_limits.h"

namespace freshet {
inline namespace client {

using Stub = v1::Freshet::Stub;

struct Patience {
  absl::Duration attempt;
  absl::Duration retry_budget = absl::ZeroDuration();
  absl::Time deadline = absl::InfiniteFuture();
};

// For a call that changes nothing: any number of attempts within one deadline.
inline Patience ToRead(const Connection& connection) {
  const absl::Duration timeout = connection.options().timeout;
  return {timeout, timeout, absl::Now() + timeout};
}

// For a call that the server takes only once, however often it is sent.
inline Patience ToWriteOnce(const Connection& connection) {
  return {connection.options().timeout, connection.options().retry_budget};
}

template <typename Request, typename Response>
absl::StatusOr<Response> Call(Connection& connection,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request, const Patience& patience) {
  // gRPC would call this RESOURCE_EXHAUSTED, which invites retries.
  if (request.ByteSizeLong() > input::kMaxMessageBytes) {
    return absl::InvalidArgumentError(fmt::format("the request is over {} MiB; send less at a time",
                                                  input::kMaxMessageBytes >> 20));
  }
  Retrier retrier(connection, patience.retry_budget, patience.deadline);
  absl::Status status;
  do {
    grpc::ClientContext context;
    const auto node =
        connection.Prepare(context, std::min(patience.deadline, absl::Now() + patience.attempt));
    status = node.status();
    if (!status.ok()) continue;
    Response response;
    status = connection.Explain(**node, ((*node)->stub.*method)(&context, request, &response));
    if (status.ok()) return response;
  } while (retrier.BackOff(status));
  return status;
}

}  // namespace client
}  // namespace freshet
