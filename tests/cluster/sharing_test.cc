// Nodes that share their models through one broker.

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <thread>

#include "freshet/batch_writer.h"
#include "tests/support/http_socket.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace freshet {
namespace {

using testing::HasSubstr;

absl::Status TeachUsers(const Client& client, int first, int count) {
  BatchWriter writer(client);
  for (int i = first; i < first + count; ++i) {
    RETURN_IF_ERROR(writer.Add({{"user", std::to_string(i)}, {"kg", i % 40}}, i % 40 > 25));
  }
  return writer.Close();
}

TEST(Cluster, ADecisionMadeAtAnotherNodeIsCancelledIfItsCallerHasHungUp) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(2));
  ASSERT_OK_AND_ASSIGN(const std::string name, cluster.CreateOn(0));
  const Client learner = cluster.ClientOf(0, name);
  ASSERT_OK(cluster.ClientOf(1, name).Observe({{"kg", 2}}, true));
  HttpSocket impatient(cluster.node(1).http_address());
  impatient.SendAndHangUp(HttpPost("Predict", R"({"track": true, "model": ")" + name + "\"}"));
  EXPECT_THAT(impatient.Receive()->body, HasSubstr("untracked"));
  EXPECT_OK(Eventually([&] {
    const bool cancelled = learner.GetModel()->decisions().cancelled() == 1;
    return cancelled ? absl::OkStatus() : absl::UnknownError("it is not cancelled");
  }));
}

TEST(Cluster, AnyNodeTakesAnyCall) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(3));
  ASSERT_OK_AND_ASSIGN(const std::string name, cluster.CreateOn(0));
  const Client one = cluster.ClientOf(1, name), two = cluster.ClientOf(2, name);

  // A node shows what was written through it; another does when asked for the version.
  for (uint64_t version = 1; version <= 50; ++version) {
    ASSERT_OK_AND_ASSIGN(const auto learned, one.Observe({{"kg", 2.5}}, true));
    ASSERT_EQ(learned.version(), version);
    EXPECT_EQ(two.WithMinVersion(version).Predict({{"kg", 2}})->version(), version);
    EXPECT_EQ(one.Predict({{"kg", 2}})->version(), version);
  }
  EXPECT_THAT(two.WithMinVersion(51).Predict({{"kg", 2}}),
              IsError(absl::StatusCode::kFailedPrecondition, "`min_version` is 51"));
  EXPECT_THAT(one.Observe({{"kg", "heavy"}}, true),
              IsError(absl::StatusCode::kInvalidArgument, "kg"));
  EXPECT_THAT(one.WithModel("absent").Predict({}), IsError(absl::StatusCode::kNotFound, "absent"));
  EXPECT_THAT(TeachUsers(one.WithModel("absent"), 0, 1),
              IsError(absl::StatusCode::kNotFound, "absent"));

  ASSERT_OK(TeachUsers(one, 0, 20'000));
  ASSERT_OK_AND_ASSIGN(const auto tracked, one.PredictAndTrack({{"kg", 30}}));
  ASSERT_OK_AND_ASSIGN(const auto heard, two.Accepted(tracked.decision_id(), true));
  EXPECT_EQ(heard.status(), v1::FeedbackResponse::LEARNED);
  EXPECT_EQ(two.GetModel()->decisions().learned(), 1);
  EXPECT_EQ(two.ListFeatures()->features(0).feature(), "kg");

  HttpSocket http(cluster.node(2).http_address());
  const std::string event = fmt::format(R"({{"model": "{}", "label": true}})", name);
  EXPECT_THAT(http.Ask(HttpPost("Observe", event))->body, HasSubstr("20052"));
  v1::ModelConfig config;
  config.set_window(500);
  ASSERT_OK(two.UpdateModel(config));
  EXPECT_EQ(two.GetModel()->config().window(), 500);
  EXPECT_THAT(cluster.AwaitIdentical(name), absl::StatusOr<uint64_t>(20'052));

  const std::string metrics = http.Ask("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")->body;
  EXPECT_THAT(metrics, HasSubstr(fmt::format("freshet_lease_held{{model=\"{}\"}} 0", name)));
  EXPECT_THAT(metrics, HasSubstr("freshet_replica_lag_seconds{"));
  EXPECT_THAT(metrics, HasSubstr("freshet_cluster_nodes 3"));
  EXPECT_THAT(RunFreshet({"status", "--server", cluster.node(1).address(), "--model", name}).out,
              HasSubstr(fmt::format("Node \"{}\" holds its lease", cluster.node(0).address())));
}

TEST(Cluster, ModelsMoveInRollBackAndAreDeletedThroughAnyNode) {
  const TempDir folder;
  ASSERT_OK_AND_ASSIGN(const auto lone, ServerProcess::Start(folder.Path("lone")));
  const Client alone = *Client::Create({.address = lone->address()});
  ASSERT_OK(TeachUsers(alone, 0, 30'000));
  ASSERT_OK(alone.ExportModel(folder.Path("model")));

  TestCluster cluster({.broker_settings = "max_payload: 16KB"});
  ASSERT_OK(cluster.AddNodes(2));
  ASSERT_OK_AND_ASSIGN(const size_t learner, cluster.LearnerOf("default"));
  const Client client = cluster.ClientOf(1 - learner);
  ASSERT_OK_AND_ASSIGN(const v1::Model imported, client.ImportModel(folder.Path("model")));
  const Features probe = {{"user", "77"}, {"kg", 30}};
  EXPECT_EQ(client.Predict(probe)->probability(), alone.Predict(probe)->probability());

  ASSERT_OK(TeachUsers(client, 30'000, 10'000));
  EXPECT_THAT(cluster.AwaitIdentical("default"), absl::StatusOr<uint64_t>(40'000));
  ASSERT_OK(client.ExportModel(folder.Path("copy")));
  EXPECT_EQ(alone.WithModel("back").ImportModel(folder.Path("copy"))->version(), 40'000);
  ASSERT_OK(client.RollbackModel(imported.snapshots(0).id()));
  EXPECT_EQ(client.Predict(probe)->probability(), alone.Predict(probe)->probability());

  v1::ModelConfig config;
  config.set_shadow_of("default");
  config.set_rule("ftrl");
  const Client shadow = client.WithModel("trial");
  ASSERT_OK(shadow.CreateModel(config));
  ASSERT_OK(TeachUsers(client, 0, 1000));
  ASSERT_OK(Eventually([&] {
    return shadow.CompareShadow()->events() > 0 ? absl::OkStatus() : absl::UnknownError("none");
  }));
  ASSERT_OK(shadow.PromoteShadow());
  EXPECT_THAT(cluster.AwaitIdentical("default"), absl::StatusOr<uint64_t>(1000));
  EXPECT_EQ(client.GetModel()->config().rule(), "ftrl");
  EXPECT_THAT(shadow.GetModel(), IsError(absl::StatusCode::kNotFound, "trial"));

  ASSERT_OK(shadow.CreateModel());
  ASSERT_OK(shadow.DeleteModel());
  ASSERT_OK(client.DeleteModel());
  EXPECT_THAT(cluster.AwaitIdentical("default"), absl::StatusOr<uint64_t>(0));
  EXPECT_EQ(client.ListModels()->size(), 1);
  EXPECT_OK(Eventually([&] {
    ASSIGN_OR_RETURN(const uint64_t journals, cluster.StreamBytes("freshet-journals"));
    ASSIGN_OR_RETURN(const uint64_t snapshots, cluster.StreamBytes("freshet-snapshots"));
    if (journals < 1000 && snapshots < 10'000) return absl::OkStatus();
    return absl::UnknownError(fmt::format("{} and {} bytes are left", journals, snapshots));
  }));
}

TEST(Cluster, NewNodesCatchUpAndTakeTheirShareWithDecisionsIntact) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(1));
  const TempDir folder;
  v1::ModelConfig small;
  small.set_max_memory_bytes(1 << 20);  // So that features are evicted.
  small.set_id_window(1000);
  std::map<std::string, std::string> decisions;
  for (int i = 0; i < 24; ++i) {
    const Client client = cluster.ClientOf(0, fmt::format("m{}", i));
    ASSERT_OK(client.CreateModel(small));
    decisions[client.model()] = client.PredictAndTrack({{"kg", i}})->decision_id();
    if (i % 2 == 0) ASSERT_OK(client.ExportModel(folder.Path("snapshot")));
  }
  ASSERT_OK(TeachUsers(cluster.ClientOf(0, "m0"), 0, 20'000));

  ASSERT_OK(cluster.AddNode());
  EXPECT_EQ(cluster.ClientOf(1, "m0").GetModel()->version(), 20'000);
  ASSERT_OK(cluster.AddNodes(1));
  ASSERT_OK_AND_ASSIGN(const v1::Cluster view, cluster.ClientOf(0).GetCluster());
  ASSERT_EQ(view.nodes_size(), 3);
  for (const auto& node : view.nodes()) EXPECT_GT(node.leases(), 0) << view.DebugString();

  // A node that stops in good order costs no call, even to a client that does not retry.
  ASSERT_EQ(cluster.node(0).Terminate(), 0);
  for (const auto& [name, id] : decisions) {
    ASSERT_OK_AND_ASSIGN(const auto heard, cluster.ClientOf(1, name).Accepted(id, true));
    EXPECT_EQ(heard.status(), v1::FeedbackResponse::LEARNED);
  }
  ASSERT_OK(TeachUsers(cluster.ClientOf(2, "m0"), 15'000, 20'000));
  EXPECT_THAT(cluster.AwaitIdentical("m0"), absl::StatusOr<uint64_t>(40'001));
  EXPECT_GT(cluster.ClientOf(1, "m0").GetModel()->evictions(), 0);
}

TEST(Cluster, ASettingsFileReachesTheLearner) {
  TestCluster cluster({});
  const TempDir folder;
  const auto declare = [&](int window) {
    std::ofstream(folder.Path("settings.toml")) << "[models.clicks]\nwindow = " << window << "\n";
    return std::vector<std::string>{"--config", folder.Path("settings.toml")};
  };
  ASSERT_OK(cluster.AddNode(declare(500)));
  ASSERT_OK(cluster.AddNode(declare(700)));
  EXPECT_EQ(cluster.ClientOf(0, "clicks").GetModel()->config().window(), 700);
}

TEST(Cluster, ManyImportsCrossBetweenNodes) {
  const TempDir folder;
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNodes(2));
  ASSERT_OK(TeachUsers(cluster.ClientOf(0), 0, 40'000));
  ASSERT_OK(cluster.ClientOf(0).ExportModel(folder.Path("model")));
  std::vector<std::jthread> importers;
  importers.reserve(24);
  for (int i = 0; i < 24; ++i) {
    importers.emplace_back([&, client = cluster.ClientOf(i % 2, fmt::format("m{}", i))] {
      EXPECT_OK(client.ImportModel(folder.Path("model")));
    });
  }
}

TEST(Cluster, ANodeThatAdvertisesAnothersAddressIsSentNothing) {
  const TempDir folder;
  ASSERT_OK_AND_ASSIGN(const auto bystander, ServerProcess::Start(folder.path()));
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNode({"--advertise", bystander->address()}));
  ASSERT_OK(cluster.AddNode());
  ASSERT_OK(
      Eventually([&] { return cluster.ClientOf(1).Observe({}, true, {.id = "1"}).status(); }));
  EXPECT_THAT(cluster.AwaitIdentical("default"), absl::StatusOr<uint64_t>(1));
  EXPECT_EQ(Client::Create({.address = bystander->address()})->GetModel()->version(), 0);
  EXPECT_OK(Eventually([&] {
    const bool warned = cluster.node(0).log().find("--advertise") != std::string::npos;
    return warned ? absl::OkStatus() : absl::UnknownError("no warning");
  }));
}

TEST(Cluster, ClustersOfOtherNamesStayApart) {
  TestCluster cluster({});
  ASSERT_OK(cluster.AddNode());
  ASSERT_OK(cluster.AddNode({"--cluster", "staging"}));
  ASSERT_OK(cluster.ClientOf(0).Observe({}, true));
  EXPECT_EQ(cluster.ClientOf(1).Observe({}, true)->version(), 1);
  EXPECT_EQ(cluster.ClientOf(1).GetCluster()->nodes_size(), 1);
}

}  // namespace
}  // namespace freshet
