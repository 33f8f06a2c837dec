#include "freshet/client.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <future>
#include <set>

#include "client/unique_id.h"
#include "tests/client/server_fixture.h"

namespace freshet {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

using ClientTest = ServerFixture;

void Teach(const Client& client, int pairs) {
  for (int i = 0; i < pairs; ++i) {
    ASSERT_OK(client.Observe({{"origin", "Oslo"}, {"kg", i % 5}}, true));
    ASSERT_OK(client.Observe({{"origin", "Rome"}, {"kg", i % 3}}, false));
  }
}

double Oslo(const Client& client) {
  return client.Predict({{"origin", "Oslo"}, {"kg", 2}}).value().probability();
}

TEST_F(ClientTest, LearnsAndPredicts) {
  const Client client = Connect();
  Teach(client, 30);
  ASSERT_OK_AND_ASSIGN(const auto rome, client.Predict({{"origin", "Rome"}, {"kg", 2}}));
  EXPECT_EQ(rome.version(), 60);
  EXPECT_LT(rome.probability(), 0.2);
  EXPECT_GT(Oslo(client), 0.8);

  ASSERT_OK_AND_ASSIGN(
      const auto both,
      client.PredictBatch({{{"origin", "Oslo"}}, {{"origin", "Rome"}}}, {{"kg", 2}}));
  EXPECT_THAT(both.probabilities(), ElementsAre(Oslo(client), rome.probability()));
  ASSERT_OK_AND_ASSIGN(const auto none, client.PredictBatch({}));
  EXPECT_EQ(none.probabilities_size(), 0);
  ASSERT_OK_AND_ASSIGN(const auto convergence, client.GetConvergence());
  EXPECT_LT(convergence.rolling_log_loss(), convergence.baseline_log_loss());
}

TEST_F(ClientTest, OnlyTheCallersIdMakesADuplicate) {
  const Client client = Connect();
  EXPECT_FALSE(client.Observe({{"a", 1}}, true).value().duplicate());
  EXPECT_FALSE(client.Observe({{"a", 1}}, true).value().duplicate());
  EXPECT_FALSE(client.Observe({{"a", 1}}, true, {.id = "x"}).value().duplicate());
  EXPECT_TRUE(client.Observe({{"a", 1}}, true, {.id = "x"}).value().duplicate());
  EXPECT_EQ(Version(client), 3);
}

TEST_F(ClientTest, BadInputIsRefusedWithItsName) {
  const Client client = Connect();
  constexpr auto kInvalid = StatusCode::kInvalidArgument;
  EXPECT_THAT(client.Observe({{"kg", NAN}}, true), IsError(kInvalid, "kg"));
  EXPECT_THAT(client.Observe({{"to", "a"}, {"to", "b"}}, true),
              IsError(kInvalid, "\"to\" is given"));
  EXPECT_THAT(client.Observe({{"to", "Troms\xf8"}}, true), IsError(kInvalid, "not UTF-8"));
  EXPECT_THAT(client.Observe({{"to", std::string(65 << 20, 'x')}}, true),
              IsError(kInvalid, "64 MiB"));
  EXPECT_THAT(client.PredictBatch({{{"kg", 1}}, {{"kg", NAN}}}), IsError(kInvalid, "event 1"));
  EXPECT_THAT(client.WithModel("absent").Predict({}), IsError(StatusCode::kNotFound, "absent"));
  EXPECT_EQ(Version(client), 0);
}

TEST_F(ClientTest, NestsAsDeeplyInColumnsAsInSingleCalls) {
  const Client client = Connect();
  std::set<bool> verdicts;
  Features features = {{"leaf", 1}};
  for (int depth = 0; depth < 20; ++depth) {
    const bool single = client.Predict(features).ok();
    EXPECT_EQ(client.PredictBatch({features}).ok(), single) << depth;
    verdicts.insert(single);
    features = {{"in", features}};
  }
  EXPECT_EQ(verdicts.size(), 2);
}

TEST_F(ClientTest, ObserveRidesOutARestart) {
  const Client client = Connect();
  Teach(client, 1);
  server_->Kill();
  auto observed = std::async(std::launch::async, [&] { return client.Observe({{"kg", 1}}, true); });
  ASSERT_OK(server_->Restart());
  ASSERT_OK(observed.get());
  EXPECT_EQ(Version(client), 3);
}

TEST_F(ClientTest, AttemptsThatTimeOutAreLearnedOnce) {
  const Client client = Connect({.timeout = absl::Milliseconds(100)});
  FreezeOnceConnected(client);
  auto observed = std::async(std::launch::async, [&] { return client.Observe({{"kg", 1}}, true); });
  absl::SleepFor(absl::Milliseconds(400));
  Thaw();
  ASSERT_OK(observed.get());
  EXPECT_EQ(Version(Connect()), 1);
}

TEST_F(ClientTest, CallsToAFrozenServerEnd) {
  const Client client =
      Connect({.timeout = absl::Milliseconds(200), .retry_budget = absl::Milliseconds(100)});
  FreezeOnceConnected(client);
  EXPECT_THAT(client.Predict({}), IsError(StatusCode::kDeadlineExceeded, server_->address()));
  EXPECT_THAT(client.Observe({}, true), IsError(StatusCode::kDeadlineExceeded, "did not answer"));
}

TEST_F(ClientTest, AServerNeverReachedIsNotRetried) {
  server_->Kill();
  const Client client = Connect(
      {.connect_timeout = absl::Milliseconds(100), .retry_budget = absl::InfiniteDuration()});
  EXPECT_THAT(client.Observe({}, true), IsError(StatusCode::kUnavailable, "`freshet serve`"));
}

TEST_F(ClientTest, WatchesUntilToldToStop) {
  const Client client = Connect();
  std::vector<uint64_t> seen;
  const auto teach_twice = [&](const v1::Convergence& update) {
    seen.push_back(update.events());
    return update.events() < 2 && client.Observe({}, true).ok();
  };
  EXPECT_OK(client.WatchConvergence(teach_twice, absl::Milliseconds(50)));
  EXPECT_THAT(seen, ElementsAre(0, 1, 2));

  std::stop_source stop;
  const auto request_stop = [&](const v1::Convergence&) { return stop.request_stop(); };
  EXPECT_OK(client.WatchConvergence(request_stop, absl::Seconds(1), stop.get_token()));
  EXPECT_THAT(client.WithModel("absent").WatchConvergence(teach_twice),
              IsError(StatusCode::kNotFound, "absent"));
}

TEST_F(ClientTest, ManagesModels) {
  v1::ModelConfig config;
  config.set_window(50);
  const Client client = NewModel("clicks", config);
  EXPECT_THAT(client.CreateModel(), IsError(StatusCode::kAlreadyExists, "clicks"));

  v1::ModelConfig changes;
  changes.add_categorical("zip");
  ASSERT_OK_AND_ASSIGN(v1::Model model, client.UpdateModel(changes));
  EXPECT_EQ(model.config().window(), 50);
  ASSERT_OK_AND_ASSIGN(model, client.UpdateModel({}, {"window"}));
  EXPECT_EQ(model.config().window(), 1000);
  EXPECT_THAT(model.config().categorical(), ElementsAre("zip"));

  EXPECT_EQ(client.ListModels().value().size(), 2);
  ASSERT_OK(client.DeleteModel());
  EXPECT_THAT(client.GetModel(), IsError(StatusCode::kNotFound, "clicks"));
}

TEST_F(ClientTest, ExportsImportsAndRollsBack) {
  const Client client = Connect();
  FeatureValue::Set many;  // Enough for the file to take several chunks.
  for (int i = 0; i < 50'000; ++i) many.push_back(std::to_string(i));
  ASSERT_OK(client.Observe({{"ids", many}}, true));
  Teach(client, 5);
  const double early = Oslo(client);
  const std::string path = dir_.Path("saved.model");
  ASSERT_OK_AND_ASSIGN(const uint64_t size, client.ExportModel(path));
  EXPECT_GT(size, 2 << 20);
  EXPECT_EQ(std::filesystem::file_size(path), size);
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));

  ASSERT_OK(client.WithModel("copy").ImportModel(path));
  EXPECT_EQ(Oslo(client.WithModel("copy")), early);

  Teach(client, 5);
  const double late = Oslo(client);
  EXPECT_THAT(client.ImportModel(path), IsError(StatusCode::kAlreadyExists, ""));
  ASSERT_OK(client.ImportModel(path, /*replace=*/true));
  EXPECT_EQ(Oslo(client), early);
  ASSERT_OK_AND_ASSIGN(const v1::Model model, client.GetModel());
  for (const v1::Snapshot& snapshot : model.snapshots()) {
    if (snapshot.version() != 21) continue;
    ASSERT_OK(client.RollbackModel(snapshot.id()));
    break;
  }
  EXPECT_EQ(Oslo(client), late);
}

TEST_F(ClientTest, AFailedTransferLeavesNothing) {
  const Client client = Connect({.model = "absent"});
  const std::string path = dir_.Write("saved.model", "the last good export");
  EXPECT_THAT(client.ExportModel(path), IsError(StatusCode::kNotFound, "absent"));
  EXPECT_THAT(client.ExportModel(dir_.path()), IsError(StatusCode::kInvalidArgument, "folder"));
  EXPECT_THAT(client.ExportModel(dir_.Path("no/such")), IsError(StatusCode::kNotFound, "no/such"));
  EXPECT_EQ(ReadFile(path), "the last good export");
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(dir_.path())) {
    names.push_back(entry.path().filename());
  }
  EXPECT_THAT(names, UnorderedElementsAre("data", "saved.model"));

  EXPECT_FALSE(client.ImportModel(path).ok());
  EXPECT_THAT(client.ImportModel(dir_.path()), IsError(StatusCode::kFailedPrecondition, "read"));
  EXPECT_THAT(client.GetModel(), IsError(StatusCode::kNotFound, "absent"));
}

// Create makes no connection, so these addresses are only text.
TEST(ClientOptions, ATokenNeedsTlsOrLoopback) {
  for (const char* address : {"127.0.0.1:1", "127.8.8.8:1", "LocalHost:1", "[::1]:1", "unix:s"}) {
    EXPECT_OK(Client::Create({.address = address, .token = "t"})) << address;
  }
  for (const char* address : {"a.invalid:1", "127.0.0.1.invalid:1", "localhost.invalid:1"}) {
    EXPECT_THAT(Client::Create({.address = address, .token = "t"}),
                IsError(StatusCode::kInvalidArgument, "clear text"));
    EXPECT_OK(Client::Create({.address = address, .token = "t", .allow_cleartext_token = true}));
    EXPECT_OK(Client::Create({.address = address, .token = "t", .tls = true}));
  }
}

TEST(ClientOptions, MistakesAreNamed) {
  constexpr auto kInvalid = StatusCode::kInvalidArgument;
  const TempDir dir;
  EXPECT_THAT(Client::Create({.address = "localhost"}), IsError(kInvalid, "HOST:PORT"));
  EXPECT_THAT(Client::Create({.address = "http://localhost:1"}), IsError(kInvalid, "HOST:PORT"));
  EXPECT_THAT(Client::Create({.token = "two\nlines"}), IsError(kInvalid, "one word"));
  EXPECT_THAT(Client::Create({.tls_key = "key.pem"}), IsError(kInvalid, "both"));
  EXPECT_THAT(Client::Create({.tls_ca = dir.Write("empty", "")}), IsError(kInvalid, "not a PEM"));
  EXPECT_THAT(Client::Create({.tls_ca = dir.Path("ca")}), IsError(StatusCode::kNotFound, "ca"));
  EXPECT_THAT(Client::Create({.timeout = absl::ZeroDuration()}), IsError(kInvalid, "above zero"));
}

TEST(UniqueId, DiffersAcrossThreads) {
  const auto draw = [] {
    std::set<std::string> ids;
    for (int i = 0; i < 10'000; ++i) ids.insert(UniqueId());
    return ids;
  };
  auto theirs = std::async(std::launch::async, draw);
  std::set<std::string> ids = draw();
  ids.merge(theirs.get());
  EXPECT_EQ(ids.size(), 20'000);
}

TEST(UniqueId, DiffersAcrossAFork) {
  const TempDir dir;
  UniqueId();
  const pid_t child = fork();
  const std::string id = UniqueId();
  if (child == 0) {
    dir.Write("id", id);
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(ReadFile(dir.Path("id")).size(), id.size());
  EXPECT_NE(ReadFile(dir.Path("id")), id);
}

}  // namespace
}  // namespace freshet
