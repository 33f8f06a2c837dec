#include "server/http/routes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <map>

#include "server/dashboard/files.h"
#include "server/dispatch.h"
#include "server/handlers.h"
#include "server/http/other_sites.h"
#include "server/json.h"
#include "server/metrics/exposition.h"

namespace freshet::http {
namespace {

constexpr std::string_view kCallPrefix = "/v1/";
constexpr std::string_view kText = "text/plain; charset=utf-8";

// Bodies on their way in leave the rest of --max-pending to calls that have arrived.
constexpr double kShareForBodies = 0.5;

// A page may load only this server's files and cannot turn text into markup or code. No other site
// may frame or embed it.
constexpr std::string_view kPageHeaders =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: same-origin\r\n";

// What GET gives at one path.
struct Page {
  enum class Audience {
    kAnyone,    // Probes, which come under any name and with no token.
    kThisSite,  // Files that hold no data.
    kReaders,   // Also needs a token, where calls do.
  };

  Audience audience;
  std::function<Response()> make;
  ThreadPool* pool = nullptr;  // Where to make it, if that is not quick.
};

class JsonCall final : public UnaryCall {
 public:
  JsonCall(const Request& request, Handler::Respond respond)
      : request_(request), respond_(std::move(respond)) {}

  std::string_view authorization() const override { return request_.authorization; }
  size_t size() const override { return request_.body.size(); }
  bool may_be_abandoned() const override { return HasHungUp(request_); }

  absl::Status Parse(google::protobuf::Message& request) const override {
    return ReadJson(request_.body, request);
  }

  void Answer(const google::protobuf::Message& response) override {
    respond_({.body = ToJson(response, Counts::kAsStrings) + '\n'});
  }

  void Fail(const absl::Status& error) override { respond_(ErrorResponse(error)); }

 private:
  const Request& request_;
  const Handler::Respond respond_;
};

std::optional<Method> FindMethod(std::string_view path) {
  if (!path.starts_with(kCallPrefix)) return std::nullopt;
  const auto* name = std::ranges::find(kMethodNames, path.substr(kCallPrefix.size()));
  if (name == std::end(kMethodNames)) return std::nullopt;
  return static_cast<Method>(name - kMethodNames);
}

// A browser sends this type to another site only with that site's leave, which is never given.
bool IsJson(std::string_view content_type) {
  const std::string_view type = content_type.substr(0, content_type.find(';'));
  return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace({type.data(), type.size()}),
                                "application/json");
}

Response WrongMethod(const Request& request, std::string_view right, std::string_view header) {
  Response response = ErrorResponse(
      405, InvalidArgument("{} takes {}, not {}", request.path, right, Quoted(request.method)));
  response.headers = header;
  return response;
}

class Routes final : public Handler {
 public:
  Routes(Backend& backend, const ServerOptions& options)
      : backend_(backend),
        sites_{options.http_hosts, backend.access.needs_token() || !options.tls_cert.empty()} {
    using enum Page::Audience;
    pages_["/healthz"] = {kAnyone, [] { return Response{200, kText, "ok\n"}; }};
    pages_["/readyz"] = {
        kAnyone, [&backend] {
          return backend.stopping ? ErrorResponse(ServerStopping()) : Response{200, kText, "ok\n"};
        }};
    pages_["/metrics"] = {kReaders,
                          [&backend, options] {
                            return Response{200, kMetricsType, Exposition(backend, options)};
                          },
                          &backend.scrapes};
    for (const dashboard::File& file : dashboard::Files()) {
      pages_[std::string(file.path)] = {
          kThisSite, [&file] {
            return Response{200, file.content_type, std::string(file.content)};
          }};
    }
  }

  std::optional<Response> Screen(const Request& request) override {
    if (const auto method = FindMethod(request.path)) return ScreenCall(request, *method);
    if (const auto page = pages_.find(request.path); page != pages_.end()) {
      return ScreenPage(request, page->second);
    }
    return ErrorResponse(
        Error(absl::StatusCode::kNotFound,
              "there is nothing at {}; POST to /v1/ and one of {} (streams need gRPC), or GET "
              "/ (the dashboard), /metrics, /healthz or /readyz",
              Quoted(request.path), fmt::join(kMethodNames, ", ")));
  }

  std::optional<Response> HoldBody(const Request& request, Charge& held) override {
    const uint64_t whole = std::max<uint64_t>(request.content_length, request.body.size());
    if (whole <= kQuickBytes) return std::nullopt;
    const std::optional<Method> method = FindMethod(request.path);
    if (!method) return ErrorResponse(413, InvalidArgument("a GET has no body; leave it out"));
    if (whole > Server::kMaxMessageBytes) {
      const absl::Status error = Error(absl::StatusCode::kResourceExhausted,
                                       "the request is over the limit of {} MiB; split it",
                                       Server::kMaxMessageBytes >> 20);
      return ErrorResponse(413, Counted(*method, error));
    }
    const absl::Status room = Hold(held, request.body.size(), kShareForBodies);
    if (!room.ok()) return ErrorResponse(Counted(*method, room));
    return std::nullopt;
  }

  void Serve(const Request& request, Respond respond) override {
    if (const auto method = FindMethod(request.path)) {
      return Dispatch(backend_, Protocol::kHttp, *method,
                      std::make_unique<JsonCall>(request, std::move(respond)));
    }
    const Page& page = pages_.find(request.path)->second;
    auto make = [&page, respond = std::move(respond)] {
      Response response = page.make();
      response.headers = kPageHeaders;
      respond(std::move(response));
    };
    page.pool != nullptr ? page.pool->Post(std::move(make)) : make();
  }

 private:
  // For a call that is refused before it reaches Dispatch.
  absl::Status Counted(Method method, const absl::Status& error) {
    backend_.stats(Protocol::kHttp, method).Record({}, error.code());
    return error;
  }

  std::optional<Response> ScreenCall(const Request& request, Method method) {
    if (request.method != "POST") return WrongMethod(request, "POST", "Allow: POST\r\n");
    absl::Status status = sites_.Check(request);
    if (status.ok()) status = Admit(backend_, method, request.authorization);
    if (!status.ok()) return ErrorResponse(Counted(method, status));
    if (!IsJson(request.content_type)) {
      status = InvalidArgument(
          "the content type is {}; send the header \"Content-Type: application/json\"",
          Quoted(request.content_type));
    } else if (!request.content_encoding.empty() && request.content_encoding != "identity") {
      status = InvalidArgument("the content encoding is {}; send the body uncompressed",
                               Quoted(request.content_encoding));
    }
    if (!status.ok()) return ErrorResponse(415, Counted(method, status));
    return std::nullopt;
  }

  std::optional<Response> ScreenPage(const Request& request, const Page& page) const {
    if (request.method != "GET" && request.method != "HEAD") {
      return WrongMethod(request, "GET", "Allow: GET, HEAD\r\n");
    }
    absl::Status status;
    if (page.audience >= Page::Audience::kThisSite) status = sites_.Check(request);
    if (page.audience >= Page::Audience::kReaders) {
      status.Update(backend_.access.Check(request.authorization, Role::kPredict));
    }
    if (!status.ok()) return ErrorResponse(status);
    return std::nullopt;
  }

  Backend& backend_;
  const SitePolicy sites_;
  std::map<std::string, Page, std::less<>> pages_;
};

}  // namespace

std::unique_ptr<Handler> MakeRoutes(Backend& backend, const ServerOptions& options) {
  return std::make_unique<Routes>(backend, options);
}

}  // namespace freshet::http
