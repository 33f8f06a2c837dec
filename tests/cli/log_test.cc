// The server's log: its form, and what it must never hold.
#include <absl/strings/str_split.h>

#include "tests/cli/serve_fixture.h"
#include "tests/support/http_socket.h"

namespace freshet {
namespace {

using Log = ServeFixture;

// Each record as "level source: message", once it has been read as JSON.
Words RecordsOf(const std::string& log) {
  Words records;
  for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    auto record = Json(std::string(line));
    EXPECT_THAT(record["time"].string_value(), testing::MatchesRegex("[0-9-]{10}T[0-9:.]{12}Z"));
    records.push_back(fmt::format("{} {}: {}", record["level"].string_value(),
                                  record["source"].string_value(),
                                  record["message"].string_value()));
  }
  return records;
}

TEST_F(Log, ARecordIsOneLineWhateverANameHolds) {
  const std::string folder = dir_.Path("a\"b\\c\nd\x1b\xff\u00e9");
  for (const std::string format : {"json", "text"}) {
    ASSERT_OK_AND_ASSIGN(server_, ServerProcess::Start(folder, {"--log-format", format}));
    server_->Kill();
    if (format == "json") {
      EXPECT_THAT(RecordsOf(server_->log()),
                  testing::Contains(testing::EndsWith("a\"b\\c\nd\x1b\ufffd\u00e9")));
    } else {
      EXPECT_THAT(server_->log(), testing::HasSubstr("Z info freshet: models are kept in "));
      EXPECT_THAT(server_->log(), testing::HasSubstr("a\"b\\c\\x0ad\\x1b\ufffd\u00e9\n"));
    }
  }
}

TEST_F(Log, LevelsFilterAndAFailureToStartIsARecordToo) {
  ASSERT_OK(Serve({"--log-level", "warning"}));
  const CommandResult second =
      RunFreshet({"serve", "--log-format", "json", "--listen", server_->address(), "--http", "off",
                  "--data-dir", dir_.Path("other")});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(RecordsOf(second.err),
              testing::ElementsAre(testing::StartsWith("error freshet: cannot listen on")));
  EXPECT_EQ(server_->Terminate(), 0);
  EXPECT_EQ(server_->log(), "");

  ASSERT_OK(Serve({}, {{"FRESHET_LOG_LEVEL", "debug"}}));
  EXPECT_THAT(server_->log(), testing::HasSubstr("--log-level is from FRESHET_LOG_LEVEL"));
}

TEST_F(Log, GrpcsOwnLinesAreRecords) {
  ASSERT_OK(Serve({"--log-format", "json"}, {{"GRPC_TRACE", "no_such_tracer"}}));
  EXPECT_THAT(RecordsOf(server_->log()),
              testing::Contains(testing::ContainsRegex("^error grpc: .*no_such_tracer")));
}

TEST_F(Log, NeverHoldsAFeaturesValue) {
  ASSERT_OK(Serve({"--log-format", "json", "--log-level", "debug"},
                  {{"GRPC_VERBOSITY", "debug"}, {"GRPC_TRACE", "all"}}));
  const std::string mark = "MARKED";
  constexpr int kMarkedNumber = 86'753'090;
  v1::ModelConfig config;
  config.set_price_feature("price");
  config.set_segment_feature("city");
  const Client prices = NewModel("prices", config);
  const Client client = Connect();

  EXPECT_OK(client.Observe({{"city", mark}, {"kg", kMarkedNumber}, {"tags", {mark, mark}}}, true));
  EXPECT_OK(client.Predict({{"city", mark}}));
  EXPECT_OK(prices.Observe({{"city", mark}, {"price", kMarkedNumber}}, true));
  EXPECT_FALSE(client.Observe({{"kg", mark}}, true).ok());
  EXPECT_FALSE(client.Observe({{"city", kMarkedNumber}}, true).ok());
  EXPECT_THAT(prices.Observe({{"price", mark}}, true),
              IsError(absl::StatusCode::kInvalidArgument, mark));
  Output({"observe", "-"}, {.input = "label,city\n1,MARKED\n0,MARKED\n"});
  Output({"explain", "city=MARKED"});
  Output({"rank", "-", "--query", mark, "--track"}, {.input = "id,city\nMARKED,MARKED\n"});
  EXPECT_EQ(
      Run({"observe", "-"}, {.input = R"({"features": {"kg": "MARKED"}, "label": 1})"}).exit_code,
      1);

  for (const auto& [json, status] : std::vector<std::pair<std::string, int>>{
           {R"({"features": {"city": "MARKED"}, "label": true})", 200},
           {R"({"features": {"city": [["MARKED"]]}, "label": true})", 400},
           {R"({"features": "MARKED"})", 400},
           {R"({"features": {"city": "MARKED)", 400},
           {"{\"features\": {\"city\": \"MARKED\xff\"}}", 400}}) {
    EXPECT_EQ(HttpSocket(server_->http_address()).Ask(HttpPost("Observe", json))->status, status);
    // At the wrong port too, as happens by mistake.
    EXPECT_FALSE(HttpSocket(server_->address()).Ask(HttpPost("Observe", json)).ok());
  }
  EXPECT_EQ(server_->Terminate(), 0);

  const std::string log = server_->log();
  EXPECT_THAT(RecordsOf(log), testing::Contains(testing::HasSubstr("stopping")));
  for (const std::string& trace :
       {mark, std::string("marked"), std::to_string(kMarkedNumber), std::string("4d 41 52 4b")}) {
    EXPECT_THAT(log, testing::Not(testing::HasSubstr(trace)));
  }
}

}  // namespace
}  // namespace freshet
