#include "server/http/message.h"

#include <poll.h>

#include "core/base/status.h"
#include "server/json.h"

namespace freshet::http {
namespace {

// The mapping that google.rpc.Code gives.
int StatusOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kAlreadyExists:
    case kAborted:
      return 409;
    case kResourceExhausted:
      return 429;
    case kUnimplemented:
      return 501;
    case kUnavailable:
      return 503;
    case kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

}  // namespace

Response ErrorResponse(const absl::Status& error) {
  return ErrorResponse(StatusOf(error.code()), error);
}

Response ErrorResponse(int status, const absl::Status& error) {
  return {.status = status,
          .body = fmt::format("{{\"code\": \"{}\", \"message\": {}}}\n",
                              absl::StatusCodeToString(error.code()), ToJson(Message(error))),
          .headers = status == 401 ? "WWW-Authenticate: Bearer\r\n" : ""};
}

bool HasHungUp(const Request& request) {
  pollfd closed = {.fd = request.socket, .events = POLLRDHUP, .revents = 0};
  return poll(&closed, 1, /*timeout=*/0) > 0;
}

}  // namespace freshet::http
