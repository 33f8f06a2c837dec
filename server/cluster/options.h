#pragma once

#include <optional>
#include <string>
#include <vector>

namespace freshet {

struct ClusterOptions {
  // Of NATS servers. With none, the server stands alone.
  std::vector<std::string> urls;

  // Paths: a NATS credentials file, the roots to trust, and this client's certificate and key.
  std::string creds = {}, tls_ca = {}, tls_cert = {}, tls_key = {};

  // Keeps apart clusters that share a NATS account. It starts their streams' names and subjects.
  std::string name = "freshet";

  // How many brokers hold each stream, when it is first created. By default 3, or 1 on a broker
  // that is not clustered.
  std::optional<int> replicas = {};

  // Where other nodes reach this one's gRPC port, if not where it listens.
  std::string advertise = {};

  // Path: the roots that other nodes' certificates are checked against.
  std::string peer_tls_ca = {};
};

}  // namespace freshet
