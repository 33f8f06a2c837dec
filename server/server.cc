#include "server/server.h"

#include <absl/strings/numbers.h>
#include <arpa/inet.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "server/cluster/node.h"
#include "server/grpc_calls.h"
#include "server/http/routes.h"
#include "server/library_logs.h"

namespace freshet {
namespace {

constexpr auto kDrainTime = std::chrono::seconds(5);
constexpr auto kFlushTime = std::chrono::milliseconds(300);  // For the last answers to be sent.

struct Address {
  std::string text() const { return fmt::format("{}:{}", host, port); }

  std::string host;  // An IPv6 address keeps its brackets.
  int port = 0;
};

absl::StatusOr<Address> ParseAddress(const std::string& text, std::string_view flag,
                                     std::string_view example) {
  const size_t colon = text.rfind(':');
  Address address{text.substr(0, colon)};
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return InvalidArgument("{} is {}; write HOST:PORT, such as {}", flag, Quoted(text), example);
  }
  // The name stands for two addresses, and gRPC would not say if one of them were taken.
  if (address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

absl::StatusOr<std::string> ReadSecret(const std::string& path) {
  ASSIGN_OR_RETURN(const auto file, FileSystem::Real().Open(path, FileSystem::Mode::kRead));
  std::string buffer(1 << 20, '\0');
  ASSIGN_OR_RETURN(const std::string_view text, file->Read(0, buffer));
  if (text.empty() || text.size() == buffer.size()) {
    return InvalidArgument("{} is empty or over 1 MiB; check that it is the right file", path);
  }
  return std::string(text);
}

absl::StatusOr<Access> ReadAccess(const std::string& path) {
  if (path.empty()) return Access();
  ASSIGN_OR_RETURN(const std::string text, ReadSecret(path));
  absl::StatusOr<Access> access = Access::Parse(text);
  RETURN_IF_ERROR(Annotate(access.status(), path));
  return access;
}

absl::StatusOr<http::Tls> ReadTls(const ServerOptions& options) {
  http::Tls tls;
  if (options.tls_cert.empty() && options.tls_key.empty() && options.tls_client_ca.empty()) {
    return tls;
  }
  if (options.tls_cert.empty() || options.tls_key.empty()) {
    return InvalidArgument("TLS needs both --tls-cert and --tls-key");
  }
  ASSIGN_OR_RETURN(tls.key, ReadSecret(options.tls_key));
  ASSIGN_OR_RETURN(tls.chain, ReadSecret(options.tls_cert));
  if (!options.tls_client_ca.empty()) {
    ASSIGN_OR_RETURN(tls.client_ca, ReadSecret(options.tls_client_ca));
  }
  return tls;
}

std::shared_ptr<grpc::ServerCredentials> Credentials(const http::Tls& tls) {
  if (tls.chain.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls.key, tls.chain});
  if (!tls.client_ca.empty()) {
    options.pem_root_certs = tls.client_ca;
    options.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(options);
}

// A node calls the others as they would have it: with TLS if it has it, and its own certificate.
absl::StatusOr<std::unique_ptr<Peers>> MakePeers(const ServerOptions& options,
                                                 const http::Tls& tls) {
  if (options.cluster.urls.empty()) return nullptr;
  if (tls.chain.empty()) return std::make_unique<Peers>(grpc::InsecureChannelCredentials());
  grpc::SslCredentialsOptions secure{tls.client_ca, tls.key, tls.chain};
  if (!options.cluster.peer_tls_ca.empty()) {
    ASSIGN_OR_RETURN(secure.pem_root_certs, ReadSecret(options.cluster.peer_tls_ca));
  }
  return std::make_unique<Peers>(grpc::SslCredentials(secure));
}

absl::Status CheckCluster(const ServerOptions& options, const Address& address) {
  if (options.cluster.urls.empty()) return absl::OkStatus();
  if (options.models.durability != Durability::kJournal) {
    return InvalidArgument(
        "with --nats a call is acknowledged once JetStream has its changes; leave out "
        "--durability");
  }
  if (!options.cluster.advertise.empty()) {
    return ParseAddress(options.cluster.advertise, "--advertise", "10.0.0.7:50051").status();
  }
  if (address.host != "0.0.0.0" && address.host != "[::]") return absl::OkStatus();
  return InvalidArgument(
      "other nodes cannot call {}; give --advertise HOST:PORT, the address that reaches this one",
      address.text());
}

// A server's models, and the cluster that it shares them with, if any.
struct Models {
  absl::Status Open(const ServerOptions& options) {
    RegistryOptions kept = options.models;
    if (!options.cluster.urls.empty()) {
      ASSIGN_OR_RETURN(node, ClusterNode::Connect(options.cluster));
      kept.cluster = node.get();
    }
    ASSIGN_OR_RETURN(registry, Registry::Open(kept));
    return node != nullptr ? node->CatchUp(*registry) : absl::OkStatus();
  }

  ~Models() {
    if (node != nullptr) node->Leave();
  }

  std::unique_ptr<ClusterNode> node;
  std::unique_ptr<Registry> registry;
};

// Half of the process's files stay free for the models and for gRPC.
size_t MostConnections(const ServerOptions& options) {
  rlimit files{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<size_t>(options.max_http_connections, 1, files.rlim_cur / 2);
}

absl::Status CheckExposure(const ServerOptions& options, const Address& address) {
  if (IsLoopback(address.host)) return absl::OkStatus();
  if (options.token_file.empty() && options.tls_client_ca.empty() &&
      !options.allow_unauthenticated) {
    return InvalidArgument(
        "anyone who can reach {} could read, teach or delete the models; give --token-file or "
        "--tls-client-ca, or on a network you trust, --allow-unauthenticated",
        address.text());
  }
  if (options.tls_cert.empty()) {
    spdlog::warn("calls to {} are not encrypted; --tls-cert and --tls-key turn on TLS",
                 address.text());
  }
  return absl::OkStatus();
}

void Configure(const ServerOptions& options, grpc::ServerBuilder& builder) {
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.SetMaxReceiveMessageSize(Server::kMaxMessageBytes);
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(
      quota.Resize(options.max_pending_bytes + size_t{8} * Server::kMaxMessageBytes));

  // Left to itself, gRPC widens a stream's window until tens of megabytes wait unread.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 2 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 1 << 20);

  // gRPC inflates a message before it checks the size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);

  // Frees the streams of clients that have vanished, and lets clients check on the server.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
}

class RunningServer final : public Server {
 public:
  RunningServer(std::unique_ptr<Models> models, Access access, std::unique_ptr<Peers> peers,
                const ServerOptions& options)
      : models_(std::move(models)),
        backend_{*models_->registry, std::move(access), MemoryBudget(options.max_pending_bytes),
                 OpenStreams(options.max_streams), std::move(peers)},
        service_(MakeGrpcService(backend_)),
        routes_(http::MakeRoutes(backend_, options)) {}

  absl::Status ListenForGrpc(const ServerOptions& options, const Address& address,
                             const http::Tls& tls) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Configure(options, builder);
    address_ = address;
    builder.AddListeningPort(this->address(), Credentials(tls), &address_.port);
    builder.RegisterService(service_.get());
    MuteLibraryLogs(true);  // The message below says it more plainly.
    server_ = builder.BuildAndStart();
    MuteLibraryLogs(false);
    if (server_ == nullptr) {
      return Error(
          absl::StatusCode::kUnavailable,
          "cannot listen on {}: the port is in use or the address is not this machine's{}; "
          "stop the other program, or choose another --listen",
          options.listen,
          options.tls_cert.empty() ? "" : ", or the TLS files are not matching PEM");
    }
    server_->GetHealthCheckService()->SetServingStatus("freshet.v1.Freshet", true);
    return absl::OkStatus();
  }

  absl::Status ListenForHttp(const ServerOptions& options, const Address& address,
                             const http::Tls& tls) {
    http::ListenerOptions listening = {.host = address.host,
                                       .port = address.port,
                                       .tls = tls,
                                       .budget = &backend_.pending,
                                       .max_connections = MostConnections(options)};
    auto listener = http::Listener::Start(listening, *routes_);
    // A second server on a machine should start without being told about a port it may not use.
    const bool moved = !options.http_exact && absl::IsUnavailable(listener.status());
    if (moved) {
      listening.port = 0;
      listener = http::Listener::Start(listening, *routes_);
    }
    if (absl::IsUnavailable(listener.status())) {
      return Error(absl::StatusCode::kUnavailable,
                   "cannot listen on {}: {}; choose another --http, or --http off", address.text(),
                   Message(listener.status()));
    }
    ASSIGN_OR_RETURN(http_, std::move(listener));
    http_url_ =
        fmt::format("http{}://{}:{}", tls.chain.empty() ? "" : "s", address.host, http_->port());
    if (moved) {
      spdlog::warn("{} is another program's, so this server's HTTP is at {}; --http chooses a port",
                   address.text(), http_url_);
    } else if (IsLoopback(address.host) && !IsLoopback(address_.host)) {
      spdlog::info("HTTP and /metrics are for this machine only; --http HOST:PORT opens them");
    }
    return absl::OkStatus();
  }

  // In a cluster the declared models need a learner, which may have to be this node.
  absl::Status Open(const ServerOptions& options, const Address& address,
                    const std::optional<Address>& http_address, const http::Tls& tls) {
    const bool alone = models_->node == nullptr;
    if (alone) RETURN_IF_ERROR(ApplyDeclaredModels(options, backend_));
    RETURN_IF_ERROR(ListenForGrpc(options, address, tls));
    absl::Status status;
    if (http_address) status = ListenForHttp(options, *http_address, tls);
    if (status.ok() && !alone) {
      models_->node->Join(options.cluster.advertise.empty() ? this->address()
                                                            : options.cluster.advertise);
      CallOwnAddress(0);
      status = ApplyDeclaredModels(options, backend_);
    }
    if (!status.ok()) Stop().IgnoreError();
    return status;
  }

  void CallOwnAddress(int failures) {
    constexpr int kFailuresToReport = 3;
    const Peer self{models_->node->address(), models_->node->id()};
    backend_.peers->Call(self, "Ping", {}, "", pong_, std::chrono::seconds(2),
                         [this, self, failures](const Peers::Outcome& outcome) {
                           if (outcome.answered) return models_->node->NoteReachable();
                           if (backend_.stopping) return;
                           if (failures == kFailuresToReport) {
                             spdlog::warn(
                                 "calls to {} do not reach this node, so it leaves learning to "
                                 "others; check --advertise and --peer-tls-ca",
                                 self.address);
                           }
                           backend_.workers.PostAt(
                               ThreadPool::Time::clock::now() + std::chrono::seconds(1),
                               [this, failures] { CallOwnAddress(failures + 1); });
                         });
  }

  std::string address() const override { return address_.text(); }
  std::string http_url() const override { return http_url_; }

  absl::Status Stop() override {
    server_->GetHealthCheckService()->Shutdown();
    backend_.stopping = true;
    backend_.streams.Drain();
    // gRPC's own wait would also be for idle clients to answer its goodbye.
    const auto deadline = std::chrono::steady_clock::now() + kDrainTime;
    while ((backend_.pending.used() > 0 || backend_.streams.size() > 0) &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (models_->node != nullptr) {
      models_->node->Leave();
      // Until they have heard, other nodes pass calls here, and can try again only if told to.
      std::this_thread::sleep_for(kFlushTime);
      backend_.peers->Stop();
    }
    if (http_ != nullptr) http_->Stop(std::chrono::steady_clock::now() + kFlushTime);
    server_->Shutdown(std::chrono::system_clock::now() + kFlushTime);
    server_.reset();
    backend_.scrapes.Stop();
    backend_.relays.Stop();
    backend_.disk.Stop();
    backend_.decoders.Stop();
    backend_.workers.Stop();
    return models_->registry->SaveAll();
  }

 private:
  std::unique_ptr<Models> models_;
  Backend backend_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  Address address_;
  std::unique_ptr<http::Handler> routes_;
  std::unique_ptr<http::Listener> http_;
  std::string http_url_;
  v1::PingResponse pong_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  ASSIGN_OR_RETURN(const Address address,
                   ParseAddress(options.listen, "--listen", "127.0.0.1:50051"));
  RETURN_IF_ERROR(CheckExposure(options, address));
  RETURN_IF_ERROR(CheckCluster(options, address));
  std::optional<Address> http_address;
  if (options.http != "off") {
    ASSIGN_OR_RETURN(http_address, ParseAddress(options.http, "--http", "127.0.0.1:8051, or off"));
    RETURN_IF_ERROR(CheckExposure(options, *http_address));
  }
  ASSIGN_OR_RETURN(const http::Tls tls, ReadTls(options));
  ASSIGN_OR_RETURN(Access access, ReadAccess(options.token_file));
  ASSIGN_OR_RETURN(std::unique_ptr<Peers> peers, MakePeers(options, tls));
  auto models = std::make_unique<Models>();
  RETURN_IF_ERROR(models->Open(options));
  auto server = std::make_unique<RunningServer>(std::move(models), std::move(access),
                                                std::move(peers), options);
  RETURN_IF_ERROR(server->Open(options, address, http_address, tls));
  return server;
}

}  // namespace freshet
