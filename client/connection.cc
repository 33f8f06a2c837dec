#include "client/connection.h"

#include <absl/random/random.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include "client/input_limits.h"

namespace freshet {
inline namespace client {
namespace {

constexpr absl::Duration kShortestPause = absl::Milliseconds(20);
constexpr absl::Duration kLongestPause = absl::Milliseconds(500);
constexpr absl::Duration kPatiencePerNode = absl::Milliseconds(100);

bool IsUnixSocket(const std::string& address) { return address.starts_with("unix:"); }

bool HasPort(const std::string& address) {
  const size_t end = address.find_last_not_of("0123456789");
  return end != std::string::npos && end > 0 && address[end] == ':' && end + 1 < address.size();
}

// Only what is loopback on its face: any other name could resolve to anywhere.
bool IsLoopback(const std::string& address) {
  if (IsUnixSocket(address)) return true;
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr ipv4{};
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

bool UsesTls(const ClientOptions& options) {
  return options.tls || !options.tls_ca.empty() || !options.tls_cert.empty();
}

std::vector<std::string> Addresses(const ClientOptions& options) {
  if (IsUnixSocket(options.address)) return {options.address};
  std::vector<std::string> addresses = absl::StrSplit(options.address, ',');
  for (std::string& address : addresses) absl::StripAsciiWhitespace(&address);
  return addresses;
}

absl::Status Check(const ClientOptions& options, const std::string& address) {
  if (!IsUnixSocket(address) &&
      (!HasPort(address) || address.starts_with("http://") || address.starts_with("https://"))) {
    return absl::InvalidArgumentError(fmt::format(
        "the server's address is {:?}; write it as HOST:PORT, like 127.0.0.1:50051", address));
  }
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return absl::InvalidArgumentError("mutual TLS needs both a certificate and its key");
  }
  if (!std::all_of(options.token.begin(), options.token.end(), absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("a token must be one word of printable ASCII");
  }
  if (!options.token.empty() && !UsesTls(options) && !IsLoopback(address) &&
      !options.allow_cleartext_token) {
    return absl::InvalidArgumentError(fmt::format(
        "refusing to send a token to {} in clear text; use TLS, or allow a cleartext token if the "
        "network is trusted",
        address));
  }
  if (std::min({options.connect_timeout, options.timeout, options.transfer_timeout}) <=
      absl::ZeroDuration()) {
    return absl::InvalidArgumentError("timeouts must be above zero");
  }
  return absl::OkStatus();
}

// An empty path leaves `pem` empty.
absl::Status ReadPem(const std::string& path, std::string& pem) {
  if (path.empty()) return absl::OkStatus();
  const std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, fmt::format("cannot read {:?}", path));
  pem = (std::ostringstream() << file.rdbuf()).str();
  // gRPC would take an empty file of roots as leave to trust the system's.
  if (!absl::StrContains(pem, "-----BEGIN ")) {
    return absl::InvalidArgumentError(fmt::format("{:?} is not a PEM certificate or key", path));
  }
  return absl::OkStatus();
}

grpc::ChannelArguments Arguments(const std::string& address, bool of_several) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(input::kMaxMessageBytes);
  // Find a restarted server soon.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // To a lone server, pings as rarely as gRPC servers ask by default. Turning them on also makes
  // TCP drop a connection whose data goes unacknowledged for 20 seconds. Where there is another
  // node to turn to, one that has frozen or vanished is worth noticing within seconds.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, of_several ? 1100 : 6 * 60 * 1000);
  if (of_several) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 1500);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  // Retrier does the retrying, so gRPC need not copy messages or look up a policy in DNS.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Clients that were created apart get a connection each.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsLoopback(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Create(const ClientOptions& options) {
  grpc::SslCredentialsOptions tls;
  const std::vector<std::string> addresses = Addresses(options);
  absl::Status status;
  for (const std::string& address : addresses) status.Update(Check(options, address));
  status.Update(ReadPem(options.tls_ca, tls.pem_root_certs));
  status.Update(ReadPem(options.tls_cert, tls.pem_cert_chain));
  status.Update(ReadPem(options.tls_key, tls.pem_private_key));
  if (!status.ok()) return status;
  const auto credentials =
      UsesTls(options) ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();
  std::deque<Node> nodes;
  for (const std::string& address : addresses) {
    nodes.emplace_back(
        address,
        grpc::CreateCustomChannel(address, credentials, Arguments(address, addresses.size() > 1)));
  }
  return std::make_shared<Connection>(options, std::move(nodes));
}

// Starting anywhere spreads many clients over the nodes.
Connection::Connection(ClientOptions options, std::deque<Node> nodes)
    : options_(std::move(options)),
      nodes_(std::move(nodes)),
      current_(absl::Uniform<size_t>(absl::BitGen(), 0, nodes_.size())) {}

Connection::Node* Connection::AwaitNode(absl::Time patience) {
  const size_t first = current_;
  for (size_t i = first; i == first || absl::Now() < patience; ++i) {
    Node& node = nodes_[i % nodes_.size()];
    const grpc_connectivity_state state = node.channel->GetState(/*try_to_connect=*/true);
    // One that is known to be down is passed over, until all have been.
    const bool down = state == GRPC_CHANNEL_TRANSIENT_FAILURE && i + 1 < first + nodes_.size();
    if (state == GRPC_CHANNEL_READY ||
        (!down && node.channel->WaitForConnected(
                      absl::ToChronoTime(std::min(patience, absl::Now() + kPatiencePerNode))))) {
      if (i != first) current_ = i % nodes_.size();
      return &node;
    }
  }
  return nullptr;
}

absl::StatusOr<Connection::Node*> Connection::Prepare(grpc::ClientContext& context,
                                                      absl::Time deadline) {
  Node* const node = AwaitNode(std::min(deadline, absl::Now() + options_.connect_timeout));
  if (node == nullptr) return Unreachable();
  if (!reached_) reached_ = true;
  context.set_deadline(absl::ToChronoTime(deadline));
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
  return node;
}

absl::Status Connection::Unreachable() {
  // A channel tells why it is down only by failing a call.
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Milliseconds(50)));
  v1::PingResponse response;
  const grpc::Status probe = nodes_[current_].stub.Ping(&context, {}, &response);
  std::string cause =
      probe.error_code() == grpc::StatusCode::UNAVAILABLE ? probe.error_message() : "no answer";
  // gRPC's account ends with the cause itself, as in "...: Connection refused".
  if (const size_t colon = cause.rfind(": "); colon != std::string::npos) cause.erase(0, colon + 2);
  // It gives none when it cannot load a certificate or key.
  if (cause.empty() && UsesTls(options_))
    cause = "a TLS file is damaged, or the key does not match";

  std::string message = fmt::format("cannot reach a server at {} ({})", options_.address, cause);
  if (!reached_) {
    message += "; start one with `freshet serve`, or check the address and ";
    message += UsesTls(options_) ? "the certificates" : "whether it needs TLS";
  }
  return absl::UnavailableError(message);
}

absl::Status Connection::Explain(const Node& node, const grpc::Status& status) {
  absl::Status result(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  if (!OutcomeUnknown(result)) return result;
  if (const size_t current = current_; &nodes_[current] == &node) {
    current_ = (current + 1) % nodes_.size();
  }
  if (absl::IsDeadlineExceeded(result)) {
    return absl::DeadlineExceededError(
        fmt::format("the server at {} did not answer in time", node.address));
  }
  return {result.code(),
          fmt::format("the call to {} failed: {}", node.address, status.error_message())};
}

bool OutcomeUnknown(const absl::Status& status) {
  // gRPC reports a call that a stopping server cut off as CANCELLED or UNKNOWN too.
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsUnknown(status);
}

bool Retrier::BackOff(const absl::Status& status) {
  const bool passing = OutcomeUnknown(status) || absl::IsResourceExhausted(status);
  if (!passing || !connection_.reached()) return false;
  const absl::Time now = absl::Now();
  if (!first_failure_) first_failure_ = now;

  // Pausing for about as long as the trouble has lasted backs off exponentially. The jitter keeps
  // clients that failed together from returning together.
  absl::BitGen random;
  const absl::Duration pause = std::clamp(now - *first_failure_, kShortestPause, kLongestPause) *
                               absl::Uniform(random, 0.5, 1.0);
  if (now + pause >= std::min(deadline_, *first_failure_ + budget_)) return false;
  absl::SleepFor(pause);
  return true;
}

}  // namespace client
}  // namespace freshet
