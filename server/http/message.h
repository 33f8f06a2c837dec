// HTTP requests and responses, free of the library that carries them.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::http {

// A header that was not sent is empty.
struct Request {
  std::string_view method;
  std::string_view path;  // Without the query.
  std::string_view host, origin, authorization, content_type, content_encoding;
  uint64_t content_length = 0;  // 0 for a body sent in chunks.
  std::string_view body;
  int socket = -1;
};

// Whether the client has closed its side of the connection. Nearly always it has given up, but it
// may still be reading.
bool HasHungUp(const Request& request);

struct Response {
  int status = 200;
  std::string_view content_type = "application/json";
  std::string body = {};
  std::string_view headers = {};  // Any more, each ending in CR LF. The views must last for good.
};

// {"code": NAME, "message": TEXT}, with the HTTP status that fits the code, or with `status`.
Response ErrorResponse(const absl::Status& error);
Response ErrorResponse(int status, const absl::Status& error);

}  // namespace freshet::http
