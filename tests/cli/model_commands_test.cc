// status, model, and what all commands share.
#include "tests/cli/cli_fixture.h"

namespace freshet {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class ModelCommands : public CliFixture {
 protected:
  void Teach(const std::string& model, int pairs) const {
    std::string events = "label,origin\n";
    for (int i = 0; i < pairs; ++i) events += "1,Oslo\n0,Rome\n";
    Output({"observe", "-", "--model", model}, {.input = events});
  }
};

TEST_F(ModelCommands, StatusGuidesAndThenReports) {
  EXPECT_THAT(Output({"status"}), AllOf(HasSubstr("nothing yet"), HasSubstr("freshet observe")));
  Teach("default", 1500);
  EXPECT_THAT(Output({"status"}),
              AllOf(HasSubstr("has learned 3,000 events"), HasSubstr("Over the last 1,000 events"),
                    HasSubstr("better than the baseline"), ContainsRegex("0\\.[67].. \\|.*-----"),
                    ContainsRegex("0\\.00. \\|.*\\*\\*\\*\\*\n +\\+-+\n")));
  auto json = Json(Output({"status", "--json"}));
  EXPECT_EQ(json["events"].number_value(), 3000);
  EXPECT_GT(json["history"].list_value().values_size(), 10);
}

TEST_F(ModelCommands, EverySettingHasAFlag) {
  Output({"model",
          "create",
          "a",
          "--rule",
          "sgd",
          "--window",
          "050",
          "--categorical",
          "zip,user.id",
          "--max-memory",
          "256MiB",
          "--id-window",
          "900",
          "--negative-sample-rate",
          "0.5",
          "--c1",
          "2",
          "--c2",
          "30",
          "--l2",
          "0.001",
          "--feedback-window",
          "60",
          "--max-decision-memory",
          "1MiB",
          "--keep-names",
          "false",
          "--crosses",
          "a*b",
          "--text",
          "t",
          "--ignore",
          "i",
          "--context",
          "c",
          "--segment-feature",
          "s"});
  EXPECT_EQ(Connect({.model = "a"}).GetModel().value().config().ShortDebugString(),
            R"(rule: "sgd" window: 50 categorical: "zip" categorical: "user.id" )"
            "max_memory_bytes: 268435456 id_window: 900 negative_sample_rate: 0.5 c1: 2 c2: 30 "
            R"(l2: 0.001 crosses: "a*b" text: "t" ignore: "i" context: "c" )"
            R"(feedback_window_seconds: 60 max_decision_bytes: 1048576 segment_feature: "s" )"
            "keep_names: false auto_crosses: 0");
  EXPECT_THAT(Output({"model", "show", "a"}),
              AllOf(ContainsRegex("max-memory +256 MiB"), HasSubstr(R"("zip", "user.id")")));

  auto updated = Json(Output({"model", "update", "--model", "a", "--learning-rate", "0.25",
                              "--reset", "c1,c2,max-memory", "--json"}));
  const auto& config = updated["config"].struct_value().fields();
  EXPECT_EQ(config.at("learning_rate").number_value(), 0.25);
  EXPECT_EQ(config.at("max_memory_bytes").number_value(), 1 << 30);
  EXPECT_EQ(config.at("window").number_value(), 50);
  EXPECT_EQ(config.count("c1"), 0);
}

TEST_F(ModelCommands, CreatesListsAndDeletes) {
  EXPECT_EQ(Output({"model", "create", "clicks"}), "Created model \"clicks\".\n");
  EXPECT_THAT(Run({"model", "create", "clicks"}), Fails(1, "clicks"));
  EXPECT_THAT(Run({"model", "update", "clicks"}), Fails(1, "name a setting"));
  Teach("clicks", 2);
  EXPECT_THAT(Output({"model", "list"}), ContainsRegex("clicks +adaptive +4 .*\ndefault "));
  EXPECT_EQ(Json(Output({"model", "list", "--json"}))["models"].list_value().values_size(), 2);
  EXPECT_EQ(Json(Output({"model", "show", "clicks", "--json"}))["version"].number_value(), 4);
  EXPECT_EQ(Json(Output({"model", "delete", "clicks", "--json"}))["name"].string_value(), "clicks");
  EXPECT_THAT(Run({"model", "show", "clicks"}), Fails(1, "clicks"));
}

TEST_F(ModelCommands, ExportsImportsAndRollsBack) {
  const std::string file = dir_.Path("saved.model");
  Teach("default", 2);
  EXPECT_THAT(Output({"model", "export", file}), HasSubstr("Exported model \"default\""));
  EXPECT_THAT(Output({"model", "import", "copy", file}), HasSubstr("has learned 4 events"));
  Teach("copy", 3);
  EXPECT_THAT(Run({"model", "import", "copy", file}), Fails(1, "replace"));
  Output({"model", "import", file, "--model", "copy", "--replace"});

  std::string id;
  auto listed = Json(Output({"model", "rollback", "copy", "--json"}));
  for (const auto& item : listed["snapshots"].list_value().values()) {
    const auto& snapshot = item.struct_value().fields();
    if (snapshot.at("version").number_value() != 10) continue;
    id = fmt::format("{}", snapshot.at("id").number_value());
  }
  EXPECT_THAT(Output({"model", "rollback", "copy"}), ContainsRegex("\n  " + id + " +10 .* UTC"));
  EXPECT_EQ(Version(Connect({.model = "copy"})), 4);
  EXPECT_THAT(Output({"model", "rollback", "copy", id}), HasSubstr("has learned 10 events"));
  EXPECT_THAT(Run({"model", "rollback", "999", "--model", "copy"}), Fails(1, "999"));
}

TEST_F(ModelCommands, MisuseExitsWith2) {
  for (const Words& words : std::vector<Words>{{"observe"},
                                               {"status", "--wrong"},
                                               {"status", "--model", ""},
                                               {"predict", "-", "--format", "xls"},
                                               {"model", "delete"},
                                               {"model", "delete", "a", "--model", "b"},
                                               {"model", "create", "a", "--window", "-5"},
                                               {"model", "create", "a", "--max-memory", "lots"},
                                               {"model", "export"},
                                               {"model", "rollback", "a", "latest"}}) {
    EXPECT_THAT(Run(words), Fails(2, "--help")) << testing::PrintToString(words);
  }
  EXPECT_THAT(RunFreshet({}), Fails(2, "observe"));
  EXPECT_THAT(RunFreshet({"model"}), Fails(2, "rollback"));
}

TEST_F(ModelCommands, AStoppedServerIsExplained) {
  server_->Kill();
  EXPECT_THAT(Run({"status", "--timeout", "0.2"}), Fails(1, "`freshet serve`"));
}

TEST_F(ModelCommands, LoopbackBypassesAProxy) {
  // The server is no proxy, so a call sent through it as one would fail.
  const std::string proxy = "http_proxy=http://" + server_->address();
  EXPECT_THAT(Output({"status"}, {.environment = {proxy, "no_proxy=", "no_grpc_proxy="}}),
              HasSubstr("default"));
}

TEST_F(ModelCommands, TokensAndCertificatesReachTheServer) {
  const std::string cert = dir_.Path("cert.pem");
  const std::string key = dir_.Path("key.pem");
  ASSERT_EQ(RunProgram({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert})
                .exit_code,
            0);
  const std::string secret = "0123456789abcdef0123456789abcdef";
  ASSERT_OK_AND_ASSIGN(
      server_, ServerProcess::Start(dir_.Path("guarded"),
                                    {"--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert,
                                     "--token-file", dir_.Write("tokens", "observe " + secret)}));
  const std::string token = dir_.Write("token", secret + "\r\n");
  const auto with_certificate = [&](Words words) {
    words.insert(words.end(), {"--tls-ca", cert, "--tls-cert", cert, "--tls-key", key});
    return Run(words, {.input = "label,kg\n1,2\n"});
  };
  EXPECT_THAT(with_certificate({"observe", "-", "--token-file", token}).out,
              HasSubstr("Learned 1 event"));
  EXPECT_THAT(with_certificate({"model", "create", "a", "--token-file", token}), Fails(1, "admin"));
  EXPECT_THAT(with_certificate({"status"}), Fails(1, "token"));
  EXPECT_THAT(with_certificate({"status", "--token-file", dir_.Write("none", "\n")}),
              Fails(1, "is empty"));
  EXPECT_THAT(Run({"status", "--timeout", "0.2"}), Fails(1, "TLS"));
  EXPECT_THAT(Run({"status", "--timeout", "0.2", "--tls"}), Fails(1, "certificates"));
  EXPECT_THAT(Run({"status", "--timeout", "0.2", "--tls-ca", cert}), Fails(1, "certificates"));
}

}  // namespace
}  // namespace freshet
