#include "server/cluster/nats_connect.h"

#include <absl/strings/str_replace.h>

#include "core/base/status.h"

namespace freshet {
namespace {

// Notices a silent broker within three seconds, and tries the others without a pause.
void SetPatience(natsOptions* settings) {
  natsOptions_SetTimeout(settings, 1000);
  natsOptions_SetPingInterval(settings, 1000);
  natsOptions_SetMaxPingsOut(settings, 2);
  natsOptions_SetWriteDeadline(settings, kBrokerMilliseconds);
  natsOptions_SetMaxReconnect(settings, -1);
  natsOptions_SetReconnectWait(settings, 100);
  natsOptions_SetReconnectJitter(settings, 50, 50);
  natsOptions_SetFailRequestsOnDisconnect(settings, true);
  natsOptions_SetSendAsap(settings, true);
}

absl::Status SetCredentials(const ClusterOptions& options, natsOptions* settings) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return InvalidArgument("give --nats-tls-cert and --nats-tls-key together");
  }
  const auto check = [](natsStatus status, std::string_view flag) {
    if (status == NATS_OK) return absl::OkStatus();
    return InvalidArgument("cannot use {}: {}", flag, NatsCause(status));
  };
  const auto is_tls = [](const std::string& url) { return url.starts_with("tls://"); };
  if (!options.tls_ca.empty() || !options.tls_cert.empty() ||
      std::ranges::any_of(options.urls, is_tls)) {
    RETURN_IF_ERROR(check(natsOptions_SetSecure(settings, true), "TLS with NATS"));
  }
  if (!options.tls_ca.empty()) {
    RETURN_IF_ERROR(check(natsOptions_LoadCATrustedCertificates(settings, options.tls_ca.c_str()),
                          "--nats-tls-ca"));
  }
  if (!options.tls_cert.empty()) {
    RETURN_IF_ERROR(check(natsOptions_LoadCertificatesChain(settings, options.tls_cert.c_str(),
                                                            options.tls_key.c_str()),
                          "--nats-tls-cert and --nats-tls-key"));
  }
  if (options.creds.empty()) return absl::OkStatus();
  return check(natsOptions_SetUserCredentialsFromFiles(settings, options.creds.c_str(), nullptr),
               "--nats-creds");
}

// The text, less the user and password of each URL.
std::string WithoutSecrets(std::string text, const std::vector<std::string>& urls) {
  for (const std::string& url : urls) {
    const size_t end = url.rfind('@');
    if (end == std::string::npos) continue;
    const size_t scheme = url.find("://");
    const size_t start = scheme < end ? scheme + 3 : 0;
    absl::StrReplaceAll({{url.substr(start, end + 1 - start), ""}}, &text);
  }
  return text;
}

}  // namespace

std::string NatsCause(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  std::string_view cause =
      detail != nullptr && *detail != '\0' && last == status ? detail : natsStatus_GetText(status);
  if (const size_t place = cause.find("): "); cause.starts_with('(') && place != cause.npos) {
    cause.remove_prefix(place + 3);  // A line of libnats's source.
  }
  return std::string(cause);
}

absl::StatusOr<NatsConnection> ConnectToNats(const ClusterOptions& options) {
  NatsOwned<natsOptions, natsOptions_Destroy> settings;
  std::vector<const char*> urls;
  urls.reserve(options.urls.size());
  for (const std::string& url : options.urls) urls.push_back(url.c_str());
  const auto is_cut = [](const std::string& url) {
    return url.find('@') != url.npos && url.find("://") == url.npos;
  };
  if (std::ranges::any_of(options.urls, is_cut) || natsOptions_Create(settings.out()) != NATS_OK ||
      natsOptions_SetServers(settings.get(), urls.data(), static_cast<int>(urls.size())) !=
          NATS_OK) {
    return InvalidArgument(
        "--nats is not a list of URLs; start each with nats:// or tls://, and put no comma in a "
        "password");
  }
  natsOptions_SetName(settings.get(), options.name.c_str());
  // Callers find out for themselves, and the default would print to stderr.
  natsOptions_SetErrorHandler(
      settings.get(), [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
  SetPatience(settings.get());
  RETURN_IF_ERROR(SetCredentials(options, settings.get()));

  NatsConnection connection;
  const natsStatus status = natsConnection_Connect(connection.out(), settings.get());
  if (status == NATS_OK) return connection;
  const bool passing = status == NATS_NO_SERVER || status == NATS_TIMEOUT ||
                       status == NATS_IO_ERROR || status == NATS_SYS_ERROR;
  const std::string message = fmt::format(
      "cannot connect to NATS at {}: {}; {}", fmt::join(options.urls, ","), NatsCause(status),
      passing ? "start nats-server with JetStream, or check --nats"
              : "check --nats, its credentials and the --nats-tls flags");
  return absl::Status(passing ? absl::StatusCode::kUnavailable : absl::StatusCode::kInvalidArgument,
                      WithoutSecrets(message, options.urls));
}

}  // namespace freshet
