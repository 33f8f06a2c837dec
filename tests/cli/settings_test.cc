// The server's settings by flag, variable and file, and the models that a file declares.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "cli/program.h"
#include "tests/cli/serve_fixture.h"

namespace freshet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Settings : public ServeFixture {
 protected:
  // How many models the server allows.
  size_t ModelLimit() const {
    size_t count = Connect().ListModels()->size();
    while (Connect({.model = std::to_string(count)}).CreateModel({}).ok()) ++count;
    return count;
  }

  absl::StatusOr<v1::Model> ModelNamed(const std::string& name) const {
    return Connect({.model = name}).GetModel();
  }
};

// A start that ended with this code and said `text`.
auto Refused(int exit_code, const std::string& text) {
  return testing::AllOf(
      IsError(absl::StatusCode::kUnavailable, fmt::format("exit code {})", exit_code)),
      IsError(absl::StatusCode::kUnavailable, text));
}

TEST_F(Settings, AFlagBeatsAVariableWhichBeatsTheFile) {
  const std::string file = Config("max-models = 2")[1];
  ASSERT_OK(Serve({}, {{"FRESHET_CONFIG", file}}));
  EXPECT_EQ(ModelLimit(), 2);
  ASSERT_OK(Serve({"--config", file}, {{"FRESHET_MAX_MODELS", "3"}, {"FRESHET_CONFIG", "absent"}}));
  EXPECT_EQ(ModelLimit(), 3);
  ASSERT_OK(Serve({"--config", file, "--max-models", "4"}, {{"FRESHET_MAX_MODELS", "5"}}));
  EXPECT_EQ(ModelLimit(), 4);
}

TEST_F(Settings, EveryFlagIsAVariableAndAKey) {
  const cli::CommandInfo program = cli::DescribeProgram();
  const auto serve = std::ranges::find(program.subcommands, "serve", &cli::CommandInfo::name);
  ASSERT_GE(serve->flags.size(), 20);
  for (const cli::FlagInfo& flag : serve->flags) {
    const std::string key = flag.names[0].substr(2);
    if (key == "help" || key == "config") continue;
    const auto name = "FRESHET_" + absl::AsciiStrToUpper(absl::StrReplaceAll(key, {{"-", "_"}}));
    setenv(name.c_str(), "", 1);
    EXPECT_THAT(cli::ParseCommandLine({"serve"}),
                IsError(absl::StatusCode::kInvalidArgument, name + " is empty"));
    EXPECT_OK(cli::ParseCommandLine({"serve", "--help"}));
    EXPECT_OK(cli::ParseCommandLine({"status"}));
    unsetenv(name.c_str());
    EXPECT_THAT(cli::ParseCommandLine({"serve", "--config", Config(key + " = {}")[1]}),
                IsError(absl::StatusCode::kInvalidArgument, "line 1: " + key + ": must be a"));
  }
}

TEST_F(Settings, OneThatNeedsAnotherMayComeFromAnywhere) {
  const std::string file = Config("nats = ['nats://127.0.0.1:1']")[1];
  EXPECT_OK(cli::ParseCommandLine({"serve", "--cluster", "shop", "--config", file}));
  EXPECT_THAT(cli::ParseCommandLine({"serve", "--config", Config("cluster = 'shop'")[1]}),
              IsError(absl::StatusCode::kInvalidArgument, "requires --nats"));
}

TEST_F(Settings, ASwitchThatIsFalseStaysOff) {
  // The lack of a key is noticed only once the address has been allowed, and no port is opened.
  const Words exposed = {"serve", "--listen", "0.0.0.0:0", "--tls-cert", "absent"};
  const auto run = [&](const std::string& variable, const std::string& toml) {
    Words words = exposed;
    words.insert(words.end(), {"--config", Config(toml)[1]});
    return RunFreshet(words, {.environment = {variable}});
  };
  for (const std::string no : {"false", "0", "no", "off"}) {
    EXPECT_THAT(run("FRESHET_ALLOW_UNAUTHENTICATED=" + no, "allow-unauthenticated = true"),
                Fails(1, "anyone who can reach"));
  }
  EXPECT_THAT(run("A=", "allow-unauthenticated = false"), Fails(1, "anyone who can reach"));
  EXPECT_THAT(run("A=", "allow-unauthenticated = true"), Fails(1, "TLS needs both"));
  EXPECT_THAT(run("FRESHET_ALLOW_UNAUTHENTICATED=1", ""), Fails(1, "TLS needs both"));
  EXPECT_THAT(run("FRESHET_ALLOW_UNAUTHENTICATED=maybe", ""), Fails(2, "true or false"));
}

TEST_F(Settings, AStrayVariableIsPointedOutUnlessKubernetesSetIt) {
  ASSERT_OK(Serve({}, {{"FRESHET_DATADIR", "secret"},
                       {"FRESHET_PORT", "tcp://127.0.0.1:50051"},
                       {"FRESHET_PORT_50051_TCP_PROTO", "tcp"},
                       {"FRESHET_HTTP_PORT", "tcp://127.0.0.1:8051"},
                       {"FRESHET_SERVICE_HOST", "127.0.0.1"},
                       {"FRESHET_SERVICE_PORT_GRPC", "50051"}}));
  EXPECT_THAT(server_->log(), HasSubstr(R"("FRESHET_DATADIR" is not a setting)"));
  EXPECT_THAT(server_->log(), Not(testing::ContainsRegex("_PORT|_SERVICE|secret")));
}

TEST_F(Settings, PathsAreFromTheFilesFolder) {
  dir_.Write("tokens", "admin 0123456789abcdef\n");
  ASSERT_OK(
      Serve(Config("\xef\xbb\xbftoken_file = 'tokens'\r\nhttp-host = ['a.test', 'b.test']\r\n")));
  EXPECT_THAT(Connect().GetModel(), IsError(absl::StatusCode::kUnauthenticated, ""));
}

TEST_F(Settings, AMistakeNamesItsLineAndRemedy) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"\nlisen = 1", R"(line 2: "lisen" is not a setting; remove it, or use one of: a)"},
      {"[model.a]", "models go under [models.NAME]"},
      {"config = 'other'", R"("config" is not a setting)"},
      {"listen: here", "write TOML"},
      {"durability = 'safe'", "line 1: durability: safe not in {journal,periodic,sync}"},
      {"max-memory = 'lots'", "line 1: max-memory: must be a whole number and a unit"},
      {"max-models = -1", "line 1: max-models: must be a whole number"},
      {"max-models = [1, 2]", "takes one value"},
      {"max-models = 1\nmax_models = 2", "line 2: \"max_models\" is also set"},
      {"token-file = ''", "cannot be empty"},
      {"[[models]]\nname = 'a'", "line 1: write [models.NAME]"},
      {"[models.'a b']", "cannot name a model"},
      {"[models.a.b]", "quote a name with dots"},
      {"[models.a]\nwindw = 5", R"(line 2: "windw" is not a setting)"},
      {"[models.a]\nlog-level = 'info'", "the server's go above the first model"},
      {"[models.a]\nshadow_of = 'default'", "a shadow cannot be declared"},
      {"[models.a]\nmax-memory = 1\nmax_memory_bytes = 2", "is also set"}};
  for (const auto& [toml, message] : mistakes) {
    EXPECT_THAT(Serve(Config(toml)),
                testing::AllOf(Refused(2, message), Refused(2, "f.toml, line")))
        << toml;
  }
  EXPECT_THAT(Serve({"--config", dir_.Path("absent")}), Refused(2, "No such file"));
  EXPECT_THAT(Serve({"--config", "/dev/zero"}), Refused(2, "over 16 MiB"));
  EXPECT_THAT(Serve({}, {{"FRESHET_MAX_MODELS", "many"}}), Refused(2, "FRESHET_MAX_MODELS: must"));
  EXPECT_FALSE(std::filesystem::exists(dir_.Path("data")));
}

TEST_F(Settings, DeclaredModelsAreCreatedThenUpdatedAndNeverDeleted) {
  ASSERT_OK(Serve(Config(R"(
    [models."shop.prices"]
    price-feature = "price"
    [models.clicks]
    categorical = ["zip", "a,b"]
    ignore = "x,y"
    max-memory = "64MiB"
    negative_sample_rate = 0.5
    keep-names = false
    [models.default]
    rule = "sgd")")));
  EXPECT_EQ(ModelNamed("shop.prices")->config().rule(), "pricing");
  EXPECT_EQ(ModelNamed("default")->config().rule(), "sgd");
  v1::ModelConfig config = ModelNamed("clicks")->config();
  EXPECT_THAT(config.categorical(), ElementsAre("zip", "a,b"));
  EXPECT_THAT(config.ignore(), ElementsAre("x", "y"));
  EXPECT_EQ(config.max_memory_bytes(), 64 << 20);
  EXPECT_EQ(config.negative_sample_rate(), 0.5);
  EXPECT_FALSE(config.keep_names());
  ASSERT_OK(Connect({.model = "clicks"}).Observe({{"kg", 2}}, true));

  const Words changed = Config("[models.clicks]\nwindow = 50\nignore = []\nmax-memory = '32MiB'");
  ASSERT_OK(Serve(changed));
  EXPECT_THAT(server_->log(), HasSubstr(R"(updated model "clicks")"));
  ASSERT_OK(Serve(changed));
  EXPECT_THAT(server_->log(), Not(HasSubstr("updated")));
  config = ModelNamed("clicks")->config();
  EXPECT_EQ(config.window(), 50);
  EXPECT_EQ(config.max_memory_bytes(), 32 << 20);
  EXPECT_THAT(config.ignore(), ElementsAre());
  EXPECT_THAT(config.categorical(), ElementsAre("zip", "a,b"));
  EXPECT_EQ(ModelNamed("clicks")->version(), 1);
  EXPECT_OK(ModelNamed("shop.prices"));
}

TEST_F(Settings, OneModelThatCannotBeAppliedStopsThemAll) {
  ASSERT_OK(Serve(Config("[models.z]")));
  std::string events;
  for (int i = 0; i < 30'000; ++i) events += fmt::format("{} {}:1\n", i % 2, i);
  Output({"observe", "-", "--model", "z"}, {.input = events});

  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"[models.z]\nrule = 'ftrl'", R"(line 5: model "z": rule "ftrl" cannot use what rule)"},
      {"[models.z]\nprice-feature = 'p'", "price_feature cannot change"},
      {"[models.z]\nmax-memory = '1MiB'", "features learned do not fit"},
      {"[models.z]\nwindow = 1", "it must be from 10"},
      {"[models.y]\ncrosses = ['a']", "join 2 to 4"},
      {"[models.x]\n[models.y]", "the limit of 4 models"}};
  for (const auto& [toml, message] : refusals) {
    EXPECT_THAT(Serve(Config("max-models = 4\n[models.a]\n[models.default]\nwindow = 77\n" + toml)),
                Refused(1, message));
  }
  ASSERT_OK(Serve({}));
  EXPECT_EQ(Connect().ListModels()->size(), 2);
  EXPECT_EQ(ModelNamed("default")->config().window(), 1000);
  EXPECT_EQ(ModelNamed("z")->version(), 30'000);
}

TEST_F(Settings, ADamagedModelDoesNotStopTheServerThatCouldMendIt) {
  const Words config = Config("[models.default]\nwindow = 50");
  ASSERT_OK(Serve(config));
  server_->Terminate();
  for (const auto& file : std::filesystem::recursive_directory_iterator(dir_.Path("data"))) {
    if (file.path().extension() == ".snapshot") std::filesystem::resize_file(file, 40);
  }
  ASSERT_OK(Serve(config));
  EXPECT_THAT(server_->log(), HasSubstr("so it is not given the settings"));
}

}  // namespace
}  // namespace freshet
