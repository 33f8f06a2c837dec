// The HTTP port of a real server: calls, guards, connections and metrics.

#include <deque>
#include <thread>

#include "server/http/listener.h"
#include "server/http/other_sites.h"
#include "server/server.h"
#include "server/unary_calls.h"
#include "tests/server/fixture.h"
#include "tests/support/certificate.h"
#include "tests/support/http_socket.h"

namespace freshet {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kEvent = R"({"features": {"origin": "Oslo", "kg": 2.5}, "label": true})";
constexpr const char* kHalfAHead = "POST /v1/Ping HTTP/1.1\r\nHost: loc";

MATCHER_P2(Answers, status, text, "") {
  *result_listener << (arg.ok() ? arg->head + arg->body : arg.status().ToString());
  return arg.ok() && arg->status == status &&
         (arg->head + arg->body).find(text) != std::string::npos;
}

std::string Rows(int events) {
  return fmt::format("{{\"events\": [{}]}}", fmt::join(std::vector(events, kEvent), ","));
}

class Http : public ServerTest {
 protected:
  absl::StatusOr<HttpAnswer> Ask(const std::string& request) const {
    return HttpSocket(server_->http_address()).Ask(request);
  }

  std::string Bearer() const {
    return token_.empty() ? "" : "Authorization: Bearer " + token_ + "\r\n";
  }

  absl::StatusOr<HttpAnswer> Post(const std::string& call, const std::string& json = "{}") const {
    return Ask(HttpPost(call, json, Bearer()));
  }

  absl::StatusOr<HttpAnswer> Get(const std::string& path, const char* host = "localhost") const {
    return Ask(fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}\r\n", path, host, Bearer()));
  }
};

TEST_F(Http, ADecisionIsCancelledIfItsCallerHasHungUp) {
  Start();
  const char* tracked = R"({"features": {"kg": 3}, "track": true})";
  EXPECT_THAT(Post("Predict", tracked), Not(Answers(200, "untracked")));
  HttpSocket impatient(server_->http_address());
  impatient.SendAndHangUp(HttpPost("Predict", tracked));
  EXPECT_THAT(impatient.Receive(), Answers(200, "untracked"));
  ASSERT_OK(Post("Observe", kEvent));  // It waits behind the cancellation.
  const v1::DecisionCounts counts = Call(&Stub::GetModel, "{}")->decisions();
  EXPECT_EQ(counts.pending(), 1);
  EXPECT_EQ(counts.cancelled(), 1);
}

TEST_F(Http, BothFrontEndsShareTheModels) {
  Start();
  EXPECT_THAT(Post("Observe", kEvent), Answers(200, R"("version": "1", "duplicate": false})"));
  EXPECT_THAT(Post("ObserveBatch", Rows(5000)), Answers(200, R"("version": "5001")"));
  const char* question = R"({"features": {"origin": "Oslo", "kg": 3}})";
  EXPECT_EQ(FromJson<v1::PredictResponse>(Post("Predict", question)->body).probability(),
            Call(&Stub::Predict, question)->probability());
  ASSERT_OK(server_->Restart());
  EXPECT_THAT(Post("GetModel", ""), Answers(200, R"("version": "5001")"));
}

TEST_F(Http, EveryUnaryCallIsServedAndNamesAMisspeltField) {
  Start();
#define ASK(Name, ...) \
  EXPECT_THAT(Post(#Name, R"({"modle": 1})"), Answers(400, R"(\"modle\"; )" #Name "Request has"));
  FRESHET_UNARY_CALLS(ASK)
#undef ASK
}

TEST_F(Http, StatusCodesFitTheError) {
  Start({"--max-models", "2"});
  EXPECT_THAT(Post("Observe"), Answers(400, R"({"code": "INVALID_ARGUMENT", "message": ")"));
  EXPECT_THAT(Post("Predict", R"({"model": "absent"})"), Answers(404, "NOT_FOUND"));
  EXPECT_THAT(Post("CreateModel", R"({"name": "a"})"), Answers(200, R"("name": "a")"));
  EXPECT_THAT(Post("CreateModel", R"({"name": "a"})"), Answers(409, "ALREADY_EXISTS"));
  EXPECT_THAT(Post("CreateModel", R"({"name": "b"})"), Answers(429, "--max-models"));
  EXPECT_THAT(Post("ObserveStream"), Answers(404, "streams need gRPC"));
  EXPECT_THAT(Get("/v1/Predict"), Answers(405, "Allow: POST"));
  EXPECT_THAT(Ask("POST /metrics HTTP/1.1\r\n\r\n"), Answers(405, "Allow: GET"));
  EXPECT_THAT(Ask(HttpPost("Ping", "{}", "Content-Encoding: gzip\r\n")), Answers(415, "gzip"));
  EXPECT_THAT(Ask("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), Answers(400, "gRPC has its own port"));
  EXPECT_THAT(Ask(HttpPost("Ping", "{}", "Cookie: " + std::string(40'000, 'x') + "\r\n")),
              Answers(431, "headers"));
  EXPECT_THAT(Post("Observe", std::string((64 << 20) + 1, ' ')), Answers(413, "64 MiB"));
  EXPECT_THAT(Get("/healthz?probe"), Answers(200, "ok"));
  EXPECT_THAT(Get("/readyz"), Answers(200, "frame-ancestors 'none'"));
  EXPECT_EQ(Version(), 0);
}

TEST_F(Http, RequestsMayBeSplitChunkedPipelinedOrHeldBack) {
  Start();
  HttpSocket socket(server_->http_address());
  for (const char byte : HttpPost("Observe", kEvent)) socket.Send({&byte, 1});
  EXPECT_THAT(socket.Receive(), Answers(200, R"("version": "1")"));

  socket.Send(HttpPost("Observe", kEvent) + HttpPost("Observe", "{") + HttpPost("Predict", "{}"));
  EXPECT_THAT(socket.Receive(), Answers(200, R"("version": "2")"));
  EXPECT_THAT(socket.Receive(), Answers(400, "not JSON"));
  EXPECT_THAT(socket.Receive(), Answers(200, R"("version": "2")"));

  EXPECT_THAT(socket.Ask("POST /v1/Observe HTTP/1.1\r\nExpect: 100-continue\r\n"
                         "content-type: Application/JSON; charset=utf-8\r\n"
                         "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"),
              Answers(100, ""));
  EXPECT_THAT(socket.Ask("9\r\n{\"label\":\r\n5\r\ntrue}\r\n0\r\n\r\n"),
              Answers(200, R"("version": "3")"));
  EXPECT_THAT(socket.Receive(), IsError(Code::kUnavailable, "closed"));
}

TEST_F(Http, OverloadIsRefusedWhileSmallPredictionsGoOn) {
  Start({"--max-pending", "1MB"});
  for (const int events : {3000, 30'000}) {  // Too much once parsed, and too much even to read.
    EXPECT_THAT(Post("ObserveBatch", Rows(events)), Answers(429, "overloaded"));
  }
  EXPECT_THAT(Post("Predict"), Answers(200, R"("version": "0")"));
  EXPECT_THAT(Get("/metrics"),
              Answers(200, R"("ObserveBatch",protocol="http",code="RESOURCE_EXHAUSTED"} 2)"));
}

TEST_F(Http, TokensGiveRolesAndTrackingNeedsObserve) {
  Start({"--token-file",
         dir_.Write("tokens", "predict predict-0123456789\nobserve observe-0123456789")});
  EXPECT_THAT(Post("Predict"), Answers(401, "WWW-Authenticate: Bearer"));
  EXPECT_THAT(Get("/metrics"), Answers(401, "needs a token"));
  EXPECT_THAT(Get("/readyz"), Answers(200, "ok"));
  const std::string unfinished = HttpPost("ObserveBatch", Rows(100)).substr(0, 200);
  EXPECT_THAT(Ask(unfinished), Answers(401, "Connection: close"));

  const char* tracked = R"({"track": true})";
  token_ = "predict-0123456789";
  EXPECT_THAT(Post("Predict"), Answers(200, "probability"));
  EXPECT_THAT(Get("/metrics", "models.example.com"), Answers(200, "freshet_models 1"));
  EXPECT_THAT(Post("Observe", kEvent), Answers(403, "role observe"));
  EXPECT_THAT(Post("Predict", tracked), Answers(403, "`track`"));
  EXPECT_THAT(Call(&Stub::Predict, tracked), IsError(Code::kPermissionDenied, "`track`"));

  token_ = "observe-0123456789";
  EXPECT_THAT(Post("Predict", tracked), Answers(200, "probability"));
  EXPECT_OK(Call(&Stub::Predict, tracked));
  EXPECT_THAT(Post("DeleteModel", R"({"name": "default"})"), Answers(403, "role admin"));
}

TEST_F(Http, TlsAndMutualTls) {
  for (const char* name : {"server", "friend", "stranger"}) MakeCertificate(dir_, name);
  const auto curl = [&](const std::string& identity) {
    std::vector<std::string> command = {
        "curl", "-s", "--noproxy", "*", "--cacert", dir_.Path("server.pem"), "--json", "{}"};
    if (!identity.empty()) {
      command.insert(command.end(), {"--cert", dir_.Path(identity + ".pem"), "--key",
                                     dir_.Path(identity + ".key")});
    }
    // The second connection resumes the first one's session.
    const std::string url = server_->http_url() + "/v1/Ping";
    command.insert(command.end(), {"-H", "Connection: close", url, url});
    return RunProgram(command).out;
  };
  std::vector<std::string> flags = {"--tls-cert", dir_.Path("server.pem"), "--tls-key",
                                    dir_.Path("server.key")};
  Start(flags);
  EXPECT_EQ(curl(""), "{}\n{}\n");
  EXPECT_THAT(Post("Ping"), IsError(Code::kUnavailable, "closed"));

  server_.reset();
  flags.insert(flags.end(), {"--tls-client-ca", dir_.Path("friend.pem")});
  Start(flags);
  EXPECT_EQ(curl(""), "");
  EXPECT_EQ(curl("stranger"), "");
  EXPECT_EQ(curl("friend"), "{}\n{}\n");
}

TEST_F(Http, AnotherSitesPageCannotCall) {
  Start({"--http-host", "a.example.com,b.example.com"});
  for (const char* type : {"", "Content-Type: text/plain; application/json\r\n",
                           "Content-Type: application/x-www-form-urlencoded\r\n"}) {
    EXPECT_THAT(Ask(fmt::format("POST /v1/Ping HTTP/1.1\r\n{}\r\n", type)),
                Answers(415, "Content-Type: application/json\\\""));
  }
  EXPECT_THAT(Ask(HttpPost("Observe", kEvent, "Origin: https://other.example\r\n")),
              Answers(403, "other.example"));
  EXPECT_THAT(Ask("OPTIONS /v1/Observe HTTP/1.1\r\nOrigin: https://other.example\r\n\r\n")->head,
              Not(HasSubstr("Access-Control")));
  EXPECT_THAT(Get("/metrics", "other.example:8051"), Answers(403, "--http-host"));
  EXPECT_THAT(Get("/metrics", "b.example.com"), Answers(200, "freshet_models 1"));
  EXPECT_THAT(Get("/healthz", "balancer.example"), Answers(200, "ok"));
  EXPECT_EQ(Version(), 0);
}

TEST(SitePolicy, TellsOurNamesFromStrangers) {
  const auto allows = [](const char* host, const char* origin = "", bool any_host = false) {
    http::Request request;
    request.host = host;
    request.origin = origin;
    return http::SitePolicy{{"Models.example.com"}, any_host}.Check(request).ok();
  };
  for (const char* host : {"", "localhost:8051", "10.0.0.7:80", "[::1]:8051", "freshet",
                           "freshet.shop.svc.cluster.local.:8051", "MODELS.example.com:443"}) {
    EXPECT_TRUE(allows(host)) << host;
  }
  for (const char* host : {"other.example", "127.0.0.1.other.example", "localhost.other.example",
                           "x.models.example.com", "other.notinternal"}) {
    EXPECT_FALSE(allows(host)) << host;
    EXPECT_TRUE(allows(host, "", /*any_host=*/true)) << host;
  }
  EXPECT_TRUE(allows("localhost:8051", "http://localhost:8051"));
  EXPECT_TRUE(allows("127.0.0.1:8051", "https://models.example.com"));
  for (const char* origin : {"null", "http://localhost:3000", "http://other.example:8051"}) {
    EXPECT_FALSE(allows("localhost:8051", origin, /*any_host=*/true)) << origin;
  }
}

TEST_F(Http, HundredsOfConnectionsStayOpenBesideStalledOnes) {
  Start();
  std::deque<HttpSocket> stalled, working;
  for (int i = 0; i < 100; ++i) stalled.emplace_back(server_->http_address()).Send(kHalfAHead);
  stalled.emplace_back(server_->http_address())
      .Send(HttpPost("PredictBatch", R"({"columns": {"size": 1000000}})"));  // It never reads.
  for (int i = 0; i < 400; ++i) working.emplace_back(server_->http_address());
  for (int round = 0; round < 3; ++round) {
    for (const HttpSocket& socket : working) socket.Send(HttpPost("Observe", kEvent));
    for (HttpSocket& socket : working) ASSERT_THAT(socket.Receive(), Answers(200, "keep-alive"));
  }
  EXPECT_EQ(Version(), 1200);
}

TEST_F(Http, AtTheLimitTheLongestWaitingConnectionGivesWay) {
  Start({"--max-http-connections", "4"});
  std::deque<HttpSocket> idle;
  for (int i = 0; i < 20; ++i) {
    EXPECT_THAT(idle.emplace_back(server_->http_address()).Ask(HttpPost("Ping", "")),
                Answers(200, "{}"));
  }
  EXPECT_THAT(idle.front().Receive(), IsError(Code::kUnavailable, "closed"));
}

TEST(Listener, ClosesConnectionsThatAreIdleOrSlow) {
  struct Silent : http::Handler {
    std::optional<http::Response> Screen(const http::Request&) override { return {}; }
    std::optional<http::Response> HoldBody(const http::Request&, Charge&) override { return {}; }
    void Serve(const http::Request&, Respond) override { ADD_FAILURE(); }
  } handler;
  constexpr auto kMoment = std::chrono::milliseconds(50);
  ASSERT_OK_AND_ASSIGN(
      const auto listener,
      http::Listener::Start({.host = "127.0.0.1", .idle_time = kMoment, .transfer_time = kMoment},
                            handler));
  for (const std::string& sent :
       {std::string(), std::string(kHalfAHead), HttpPost("Ping", Rows(9)).substr(0, 200)}) {
    EXPECT_THAT(HttpSocket(fmt::format(":{}", listener->port())).Ask(sent),
                IsError(Code::kUnavailable, "closed"));
  }
}

TEST_F(Http, StoppingAnswersEveryCallThatItLearned) {
  Start();
  std::atomic<uint64_t> learned = 0;
  {
    std::vector<std::jthread> callers(8);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        HttpSocket socket(server_->http_address());
        auto answer = socket.Ask(HttpPost("Observe", kEvent));
        for (; answer.ok() && answer->status == 200; ++learned) {
          answer = socket.Ask(HttpPost("Observe", kEvent));
        }
        if (answer.ok()) EXPECT_THAT(answer, Answers(503, "stopping"));
      });
    }
    while (Version() < 500) std::this_thread::yield();
    EXPECT_EQ(server_->Terminate(), 0);
  }
  ASSERT_OK(server_->Restart());
  Connect();
  EXPECT_EQ(Version(), learned);
}

TEST_F(Http, ATakenPortGivesWayOnlyIfItWasNotAskedFor) {
  Start();
  ServerOptions options;
  options.listen = "127.0.0.1:0";
  options.http = server_->http_address();
  options.models.data_dir = dir_.Path("second");
  ASSERT_OK_AND_ASSIGN(const auto second, Server::Start(options));
  EXPECT_NE(second->http_url(), server_->http_url());
  EXPECT_THAT(HttpSocket(second->http_url()).Ask(HttpPost("Ping", "")), Answers(200, "{}"));
  EXPECT_OK(second->Stop());

  const auto refusal = [&](const std::string& listen, const std::string& http) {
    const CommandResult result =
        RunFreshet({"serve", "--listen", listen, "--http", http, "--data-dir", dir_.Path("third")});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
    return result.err;
  };
  EXPECT_THAT(refusal("127.0.0.1:0", server_->http_address()), HasSubstr("another --http"));
  EXPECT_THAT(refusal(server_->address(), "off"), HasSubstr("another --listen"));
  EXPECT_THAT(refusal("127.0.0.1:0", "0.0.0.0:0"), HasSubstr("--allow-unauthenticated"));
  EXPECT_THAT(refusal("127.0.0.1:0", "8051"), HasSubstr("--http is \"8051\""));
}

TEST_F(Http, CanBeTurnedOff) {
  Start({"--http", "off"});
  EXPECT_EQ(server_->http_url(), "");
  EXPECT_OK(Call(&Stub::Ping));
  EXPECT_EQ(server_->Terminate(), 0);
}

TEST_F(Http, MetricsCountBothFrontEndsAndListOnlyTheBusiestModels) {
  Start({"--max-metric-models", "2"});
  for (const char* name : {"idle", "busy"}) {
    ASSERT_THAT(Post("CreateModel", fmt::format(R"({{"name": "{}"}})", name)), Answers(200, name));
  }
  ASSERT_OK(Call(&Stub::ObserveBatch, BatchOf(100)));
  ASSERT_OK(Call(&Stub::Observe, R"({"model": "busy", "label": true})"));
  EXPECT_THAT(Call(&Stub::Observe), IsError(Code::kInvalidArgument, "label"));
  const std::string text = Get("/metrics")->body;
  const auto value = [&](const std::string& series) {
    const size_t place = text.find("\nfreshet_" + series + " ");
    return place == text.npos ? -1 : std::stod(text.substr(text.find(' ', place)));
  };
  const v1::Model model = *Call(&Stub::GetModel);
  EXPECT_NEAR(value(R"(rolling_log_loss{model="default"})"),
              Call(&Stub::GetConvergence)->rolling_log_loss(), 1e-12);
  EXPECT_EQ(value(R"(features{model="default"})"), model.features());
  EXPECT_EQ(value(R"(memory_bytes{model="default"})"), model.memory_bytes());
  EXPECT_GT(value(R"(journal_bytes{model="default"})"), 0);
  EXPECT_EQ(value(R"(events_total{model="busy"})"), 1);
  EXPECT_EQ(value(R"(state{model="busy",state="warming_up"})"), 1);
  EXPECT_EQ(value(R"(state{model="busy",state="converged"})"), 0);
  EXPECT_EQ(value(R"(unlisted_models{state="warming_up"})"), 1);
  EXPECT_EQ(value("models"), 3);
  EXPECT_THAT(text, Not(HasSubstr("idle")));
  EXPECT_EQ(value(R"(call_duration_seconds_count{call="CreateModel",protocol="http"})"), 2);
  EXPECT_EQ(value(R"(call_duration_seconds_bucket{call="Observe",protocol="grpc",le="+Inf"})"), 2);
  EXPECT_GT(value(R"(call_duration_seconds_sum{call="Observe",protocol="grpc"})"), 0);
  EXPECT_EQ(value(R"(call_errors_total{call="Observe",protocol="grpc",code="INVALID_ARGUMENT"})"),
            1);
}

}  // namespace
}  // namespace freshet
