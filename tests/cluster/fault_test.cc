// A cluster whose nodes and brokers fail.

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <thread>

#include "server/cluster/broker.h"
#include "tests/support/fault_run.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace freshet {
namespace {

using absl::StatusCode;

void ExpectToSurvive(Fault fault) {
  ASSERT_OK_AND_ASSIGN(const FaultReport report, RunFault(fault));
  EXPECT_GT(report.events, 0);
  EXPECT_GT(report.predictions, 0);
  EXPECT_EQ(report.failed_predictions, 0);
}

TEST(ClusterFault, TheLearnerIsKilled) { ExpectToSurvive(Fault::kKillLearner); }

TEST(ClusterFault, TheLearnerIsFrozenPastItsLease) { ExpectToSurvive(Fault::kFreezeLearner); }

TEST(ClusterFault, TheLeadingBrokerIsKilled) { ExpectToSurvive(Fault::kKillBroker); }

TEST(ClusterFault, TheLearnerIsCutOff) {
  if (HasOwnNetwork()) return ExpectToSurvive(Fault::kCutOffLearner);
  std::vector<std::string> command = {"unshare", "--map-root-user", "--net", "env"};
  if (RunProgram(command).exit_code != 0) GTEST_SKIP() << "this user may not make namespaces";
  command.insert(command.end(),
                 {"FRESHET_OWN_NETWORK=1", std::filesystem::read_symlink("/proc/self/exe").string(),
                  "--gtest_filter=ClusterFault.TheLearnerIsCutOff"});
  const CommandResult result = RunProgram(command);
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
}

TEST(ClusterFault, OfTwoWritesAtOnceAfterTheSameEntryOnlyOneIsStored) {
  TestCluster cluster({.brokers = 3});
  const ClusterOptions options = {.urls = absl::StrSplit(cluster.urls(), ',')};
  std::unique_ptr<Broker> brokers[2];
  Broker::Stream stream;
  for (std::unique_ptr<Broker>& broker : brokers) {
    ASSERT_OK(Eventually([&]() -> absl::Status {
      ASSIGN_OR_RETURN(broker, Broker::Connect(options));
      ASSIGN_OR_RETURN(stream, broker->OpenStream("freshet-journals", "race."));
      return broker->Append(stream, "warm", "").status();
    }));
  }
  uint64_t last = 0;
  for (int round = 0; round < 300; ++round) {
    const auto append = [&](size_t i) { return brokers[i]->Append(stream, "key", "", last); };
    auto other = std::async(std::launch::async, append, 1);
    const absl::StatusOr<uint64_t> first = append(0), second = other.get();
    ASSERT_NE(first.ok(), second.ok()) << round;
    ASSERT_EQ((first.ok() ? second : first).status().code(), StatusCode::kAborted);
    last = first.ok() ? *first : *second;
  }

  // The other brokers refused the same ones.
  ASSERT_OK_AND_ASSIGN(const size_t leader, cluster.LeadingBroker());
  cluster.broker(leader).Stop(SIGKILL);
  EXPECT_OK(Eventually([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto message, brokers[0]->Last(stream, "key"));
    return message.has_value() && message->sequence == last ? absl::OkStatus()
                                                            : absl::UnknownError("it differs");
  }));
  EXPECT_OK(Eventually([&] { return brokers[0]->Append(stream, "after", "").status(); }));
}

// The frozen node takes a write as soon as it wakes, before it can have heard that it was replaced.
TEST(ClusterFault, AThawedLearnerDropsWhatItCouldNotCommit) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(2));
  ASSERT_OK_AND_ASSIGN(const size_t old, cluster.LearnerOf("default"));
  const Client stale = cluster.ClientOf(old);
  ASSERT_OK(stale.Observe({{"before", "yes"}}, true));

  kill(cluster.node(old).pid(), SIGSTOP);
  absl::StatusOr<v1::ObserveResponse> late;
  std::thread waiting([&] { late = stale.Observe({{"late", "yes"}}, true); });
  const absl::Status replaced = Eventually([&] {
    return cluster.ClientOf(1 - old).Observe({{"new", "yes"}}, true, {.id = "new"}).status();
  });
  kill(cluster.node(old).pid(), SIGCONT);
  waiting.join();
  ASSERT_OK(replaced);
  ASSERT_OK_AND_ASSIGN(const uint64_t version, cluster.AwaitIdentical("default"));
  EXPECT_EQ(version, late.ok() ? 3 : 2) << late.status();
}

TEST(ClusterFault, WithoutTheBrokerPredictionsGoOnAndWritesFailClearly) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(2));
  ASSERT_OK(cluster.ClientOf(0).Observe({{"kg", 2}}, true));
  ASSERT_OK(cluster.AwaitIdentical("default"));
  cluster.broker(0).Stop(SIGKILL);

  const TempDir folder;
  for (size_t i = 0; i < 2; ++i) {
    const Client client = cluster.ClientOf(i);
    EXPECT_THAT(client.Observe({{"kg", 3}}, true, {.id = "second"}),
                IsError(StatusCode::kUnavailable, "NATS"));
    EXPECT_THAT(client.WithModel("other").CreateModel(), IsError(StatusCode::kUnavailable, "NATS"));
    EXPECT_OK(client.Predict({{"kg", 2}}));
    ASSERT_OK_AND_ASSIGN(const auto tracked, client.PredictAndTrack({{"kg", 2}}));
    EXPECT_EQ(tracked.decision_id(), "untracked");
    EXPECT_THAT(client.GetModel()->problem(), testing::HasSubstr("NATS"));
    EXPECT_OK(client.ExportModel(folder.Path("rescued")));
  }

  cluster.broker(0).Restart();
  ASSERT_OK(cluster.ClientOfAll().Observe({{"kg", 3}}, true, {.id = "second"}));
  ASSERT_OK_AND_ASSIGN(const uint64_t version, cluster.AwaitIdentical("default"));
  EXPECT_EQ(version, 2);
}

TEST(ClusterFault, WhileTheBrokerStallsEachHeldDecisionHasItsIdGivenOut) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(2));
  kill(cluster.broker(0).pid(), SIGSTOP);
  uint64_t ids = 0;
  for (size_t i = 0; i < 4; ++i) {
    ASSERT_OK_AND_ASSIGN(const auto answer, cluster.ClientOf(i % 2).PredictAndTrack({{"kg", 2}}));
    ids += answer.decision_id() != "untracked" ? 1 : 0;
  }
  kill(cluster.broker(0).pid(), SIGCONT);
  ASSERT_OK(cluster.ClientOfAll().Observe({}, true));
  ASSERT_OK(cluster.AwaitIdentical("default"));
  EXPECT_LE(cluster.ClientOf(0).GetModel()->decisions().pending(), ids);
}

TEST(ClusterFault, NodesKeepTheirCopiesWhenTheBrokerLosesItsData) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(1));
  const Client client = cluster.ClientOf(0, "precious");
  ASSERT_OK(client.CreateModel());
  ASSERT_OK(client.Observe({{"kg", 2}}, true));
  cluster.WipeBrokers();
  ASSERT_OK(cluster.AddNode());  // It creates the streams afresh.
  ASSERT_OK(Eventually([&] {
    const absl::Status refusal = cluster.ClientOf(0).Observe({}, true).status();
    return absl::IsFailedPrecondition(refusal) ? absl::OkStatus()
                                               : absl::UnknownError(refusal.ToString());
  }));
  EXPECT_THAT(client.GetCluster()->problem(), testing::HasSubstr("export each"));
  const TempDir folder;
  ASSERT_OK(client.ExportModel(folder.Path("model")));
  ASSERT_OK(Eventually([&] {
    return cluster.ClientOf(1, "precious")
        .ImportModel(folder.Path("model"), /*replace=*/true)
        .status();
  }));
  EXPECT_EQ(cluster.ClientOf(1, "precious").GetModel()->version(), 1);
}

TEST(ClusterFault, ADamagedModelIsLeftAsItIsUntilItIsReplaced) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(1));
  const Client client = cluster.ClientOf(0);
  ASSERT_OK(client.Observe({{"kg", 2}}, true));
  const TempDir folder;
  ASSERT_OK(client.ExportModel(folder.Path("model")));
  ASSERT_OK(client.Observe({{"kg", 3}}, true));
  cluster.node(0).Kill();
  ASSERT_OK_AND_ASSIGN(const auto broker, Broker::Connect({.urls = {cluster.urls()}}));
  ASSERT_OK_AND_ASSIGN(const auto journals,
                       broker->OpenStream("freshet-journals", "freshet.journal."));
  ASSERT_OK_AND_ASSIGN(const uint64_t last, broker->LastSequence(journals));
  ASSERT_OK(broker->Erase(journals, "64656661756c74", last - 1, [] { return true; }));

  ASSERT_OK(cluster.node(0).Restart());
  ASSERT_OK(cluster.LearnerOf("default"));
  EXPECT_THAT(client.Observe({}, true), IsError(StatusCode::kDataLoss, "import"));
  EXPECT_THAT(broker->LastSequence(journals), absl::StatusOr<uint64_t>(last));
  ASSERT_OK(client.ImportModel(folder.Path("model"), /*replace=*/true));
  EXPECT_EQ(client.Observe({}, true)->version(), 2);
}

TEST(ClusterFault, ANodeRestartsAgainAndAgainUnderLoad) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(2));
  ASSERT_OK_AND_ASSIGN(const std::string name, cluster.CreateOn(0));
  v1::ModelConfig config;
  config.set_shadow_of(name);
  ASSERT_OK(cluster.ClientOf(0, "shadow").CreateModel(config));
  uint64_t sent = 0;
  std::jthread writer([&, client = cluster.ClientOfAll(name)](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++sent) ASSERT_OK(client.Observe({{"kg", 2}}, true));
  });
  for (int i = 0; i < 6; ++i) {
    ASSERT_EQ(cluster.node(i % 2).Terminate(), 0);
    ASSERT_OK(cluster.node(i % 2).Restart());
  }
  writer = {};
  EXPECT_THAT(cluster.AwaitIdentical(name), absl::StatusOr<uint64_t>(sent));
  EXPECT_OK(Eventually([&] {
    ASSIGN_OR_RETURN(const uint64_t version, cluster.AwaitIdentical("shadow"));
    return version == sent ? absl::OkStatus() : absl::UnknownError("the shadow missed events");
  }));
}

// What a trim has deleted must be all that is gone when the brokers replay their own logs.
TEST(ClusterFault, EverythingIsKilledAfterATrim) {
  TestCluster cluster({.brokers = 3});
  ASSERT_OK(cluster.AddNodes(1));
  const Client client = cluster.ClientOfAll();
  ASSERT_OK(client.WithModel("quiet").CreateModel());
  ASSERT_OK(client.WithModel("quiet").Observe({{"kg", 1}}, true));
  for (int i = 0; i < 300; ++i) ASSERT_OK(client.Observe({{"kg", i}}, i % 3 == 0));
  ASSERT_OK_AND_ASSIGN(const uint64_t untrimmed, cluster.StreamBytes("freshet-journals"));
  const TempDir folder;
  ASSERT_OK(client.ExportModel(folder.Path("copy")));  // It takes a snapshot.
  ASSERT_OK(client.Observe({{"kg", 5}}, true));
  ASSERT_OK(Eventually([&] {
    ASSIGN_OR_RETURN(const uint64_t bytes, cluster.StreamBytes("freshet-journals"));
    return bytes < untrimmed / 20 ? absl::OkStatus() : absl::UnknownError("it is not trimmed");
  }));
  ASSERT_OK_AND_ASSIGN(const auto before, client.Predict({{"kg", 7}}));

  cluster.node(0).Kill();
  for (size_t i = 0; i < 3; ++i) cluster.broker(i).Stop(SIGKILL);
  for (size_t i = 0; i < 3; ++i) cluster.broker(i).Restart();
  ASSERT_OK(cluster.node(0).Restart()) << cluster.logs();
  ASSERT_OK_AND_ASSIGN(const auto after, client.Predict({{"kg", 7}}));
  EXPECT_EQ(after.SerializeAsString(), before.SerializeAsString());
  EXPECT_EQ(client.WithModel("quiet").GetModel()->version(), 1);
}

}  // namespace
}  // namespace freshet
