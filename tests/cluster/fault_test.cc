// A cluster whose nodes and brokers fail.

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "freshet/batch_writer.h"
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
