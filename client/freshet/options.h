#pragma once

#include <absl/time/time.h>

#include <string>

namespace freshet {
inline namespace client {

struct ClientOptions {
  // HOST:PORT, or unix:PATH. For a cluster, several HOST:PORT with commas between: calls go to one
  // of them until it fails, and then to another.
  std::string address = "127.0.0.1:50051";

  // The model that calls apply to.
  std::string model = "default";

  // A bearer token. Without TLS it is sent only to loopback, unless `allow_cleartext_token`.
  std::string token = {};
  bool allow_cleartext_token = false;

  // Encrypts, and checks the server's certificate against the system's roots. Implied by the PEM
  // files below: the roots to trust instead, and this client's certificate and key for mutual TLS.
  bool tls = false;
  std::string tls_ca = {};
  std::string tls_cert = {};
  std::string tls_key = {};

  // How long to wait for a connection. A client that has never had one then fails, with no retry.
  absl::Duration connect_timeout = absl::Seconds(2);

  // The deadline of a call, of one attempt to observe, and of a writer's next acknowledgement.
  absl::Duration timeout = absl::Seconds(10);

  // The deadline of calls that move a whole model: export, import, rollback and delete.
  absl::Duration transfer_timeout = absl::Minutes(15);

  // How long Observe and a BatchWriter go on retrying after a failure.
  absl::Duration retry_budget = absl::Seconds(60);
};

}  // namespace client
}  // namespace freshet
