// HTTP/1.1 connections. A few threads serve them all, so one that is slow or idle costs only its
// socket and buffer.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/base/memory_budget.h"
#include "server/http/message.h"

namespace freshet::http {

// What a listener serves. It is called on the network threads, so it must not wait.
class Handler {
 public:
  using Respond = std::function<void(Response)>;

  virtual ~Handler() = default;

  // These may refuse a request. The first sees it once its headers are in. The second sees it then
  // and whenever its body has grown, and makes `held` cover the body.
  virtual std::optional<Response> Screen(const Request& request) = 0;
  virtual std::optional<Response> HoldBody(const Request& request, Charge& held) = 0;

  // Calls `respond` once, now or later from any thread. The request lasts until then.
  virtual void Serve(const Request& request, Respond respond) = 0;
};

// PEM. Without a chain there is no TLS; with a client CA, only clients that it signed connect.
struct Tls {
  std::string chain, key, client_ca;
};

struct ListenerOptions {
  std::string host;  // An IPv6 address may have its brackets.
  int port = 0;
  Tls tls = {};

  // Charged for large bodies on their way in and out.
  MemoryBudget* budget = nullptr;

  // At least 1. One more takes the place of the connection that has kept the server waiting
  // longest.
  size_t max_connections = 10'000;

  // How long a connection may wait between requests; and take over a handshake, over sending one
  // request, or over reading one response.
  std::chrono::milliseconds idle_time = std::chrono::minutes(5);
  std::chrono::milliseconds transfer_time = std::chrono::minutes(1);
};

class Listener {
 public:
  // UNAVAILABLE if the address cannot be had. The handler outlives the listener.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const ListenerOptions& options,
                                                         Handler& handler);

  // Closes every connection. The handler must have responded to all that it was given.
  virtual ~Listener() = default;

  virtual int port() const = 0;

  // Waits until the requests being served have their responses sent, or until the deadline. After
  // that the handler gets no more.
  virtual void Stop(std::chrono::steady_clock::time_point deadline) = 0;
};

}  // namespace freshet::http
