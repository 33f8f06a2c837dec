#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "server/cluster/options.h"
#include "server/declared_models.h"
#include "server/models/options.h"

namespace freshet {

struct ServerOptions {
  // HOST:PORT. Port 0 takes any that is free.
  std::string listen = "127.0.0.1:50051";

  // The same for HTTP, or "off". Unless it is `http_exact`, a port that is taken gives way to any.
  std::string http = "127.0.0.1:8051";
  bool http_exact = false;

  // Public names that the HTTP port is called by. See http::SitePolicy.
  std::vector<std::string> http_hosts;

  RegistryOptions models;
  ClusterOptions cluster;
  std::vector<DeclaredModel> declared_models;

  // Paths. With a certificate and key the server speaks only TLS; with a client CA too, only to
  // clients whose certificate that CA signed. For the token file, see Access.
  std::string tls_cert, tls_key, tls_client_ca, token_file;

  // Needed to listen beyond loopback with neither tokens nor a client CA.
  bool allow_unauthenticated = false;

  size_t max_streams = 1000;
  size_t max_http_connections = 10'000;
  size_t max_metric_models = 200;  // How many have series of their own in /metrics.
  uint64_t max_pending_bytes = uint64_t{1} << 30;
};

// A running server.
class Server {
 public:
  static constexpr int kMaxMessageBytes = 64 << 20;

  // Returns once the models are loaded and calls are being taken.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  virtual ~Server() = default;

  // With the port that was really taken.
  virtual std::string address() const = 0;

  // Such as "http://127.0.0.1:8051". Empty if the HTTP port is off.
  virtual std::string http_url() const = 0;

  // Refuses new calls, lets those in progress finish for a few seconds, and saves the models.
  // Call it once, before destruction.
  virtual absl::Status Stop() = 0;
};

}  // namespace freshet
