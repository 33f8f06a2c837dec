// Credentials and TLS, between nodes and with the broker.

#include <gtest/gtest.h>

#include <fstream>

#include "freshet/batch_writer.h"
#include "tests/support/certificate.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace freshet {
namespace {

TEST(ClusterAccess, NodesShowTheBrokerAPasswordAndACertificate) {
  const TempDir keys;
  for (const char* name : {"broker", "node", "stranger"}) MakeCertificate(keys, name);
  TestCluster cluster({.broker_settings = fmt::format(
                           "authorization {{ user: freshet, password: hunter2secret }}\n"
                           "tls {{ cert_file: {:?}, key_file: {:?}, ca_file: {:?}, verify: true }}",
                           keys.Path("broker.pem"), keys.Path("broker.key"), keys.Path("node.pem")),
                       .url_start = "tls://freshet:hunter2secret@localhost"});
  const auto trusting = [&](const std::string& name) {
    return std::vector<std::string>{"--nats-tls-ca",   keys.Path(name + ".pem"),
                                    "--nats-tls-cert", keys.Path("node.pem"),
                                    "--nats-tls-key",  keys.Path("node.key")};
  };
  ASSERT_OK(cluster.AddNode(trusting("broker")));
  EXPECT_OK(cluster.ClientOf(0).Observe({}, true));
  EXPECT_THAT(cluster.node(0).log(), testing::Not(testing::HasSubstr("hunter2")));

  const absl::Status distrusted = cluster.AddNode(trusting("stranger"));
  EXPECT_THAT(distrusted, IsError(absl::StatusCode::kUnavailable, "--nats-tls"));
  EXPECT_THAT(distrusted.ToString(), testing::Not(testing::HasSubstr("hunter2")));

  std::string url = cluster.urls();
  std::vector<std::string> flags = trusting("broker");
  flags.insert(flags.end(), {"--nats", url.replace(url.find("secret"), 6, "wrong")});
  const absl::Status refused = ServerProcess::Start(keys.Path("data"), flags).status();
  EXPECT_THAT(refused, IsError(absl::StatusCode::kUnavailable, "credentials"));
  EXPECT_THAT(refused.ToString(), testing::Not(testing::HasSubstr("hunter2")));
}

TEST(ClusterAccess, AForwardedCallIsCheckedByTheLearnerToo) {
  const TempDir keys;
  MakeCertificate(keys, "node");
  const std::string common = "common-token-0123456789", own = "own-token-0123456789";
  std::ofstream(keys.Path("strict")) << "admin " << common << "\n";
  std::ofstream(keys.Path("lax")) << "admin " << common << "\nadmin " << own << "\n";
  TestCluster cluster({});
  for (const char* tokens : {"strict", "lax"}) {
    ASSERT_OK(cluster.AddNode({"--token-file", keys.Path(tokens), "--tls-cert",
                               keys.Path("node.pem"), "--tls-key", keys.Path("node.key"),
                               "--tls-client-ca", keys.Path("node.pem")}));
  }
  const auto client_with = [&](const std::string& token) {
    return *Client::Create({.address = cluster.node(1).address(),
                            .token = token,
                            .tls_ca = keys.Path("node.pem"),
                            .tls_cert = keys.Path("node.pem"),
                            .tls_key = keys.Path("node.key")});
  };

  // A model that was placed once both nodes were known stays where it is.
  ASSERT_OK(Eventually([&] {
    const bool both = client_with(common).GetCluster()->nodes_size() == 2;
    return both ? absl::OkStatus() : absl::UnknownError("one is missing");
  }));
  std::string name;
  for (int i = 0;
       name.empty() || client_with(common).WithModel(name).GetModel()->replica().learns_here();
       ++i) {
    name = fmt::format("m{}", i);
    ASSERT_OK(client_with(common).WithModel(name).CreateModel());
  }

  EXPECT_OK(client_with(common).WithModel(name).Observe({}, true));
  const Client stranger = client_with(own).WithModel(name);
  EXPECT_OK(stranger.Predict({}));
  EXPECT_THAT(stranger.Observe({}, true), IsError(absl::StatusCode::kUnauthenticated, "token"));
  BatchWriter writer(stranger);
  ASSERT_OK(writer.Add({}, true));
  EXPECT_THAT(writer.Close(), IsError(absl::StatusCode::kUnauthenticated, "token"));
}

TEST(ClusterAccess, SettingsThatCannotWorkAreRefused) {
  TestCluster cluster({});
  const auto refusal = [](const char* text) {
    return IsError(absl::StatusCode::kUnavailable, text);
  };
  EXPECT_THAT(cluster.AddNode({"--durability", "periodic"}), refusal("leave out --durability"));
  EXPECT_THAT(cluster.AddNode({"--nats-replicas", "3"}), refusal("not clustered"));
  EXPECT_THAT(cluster.AddNode({"--cluster", "a.b"}), refusal("letters"));
  EXPECT_THAT(cluster.AddNode({"--nats-creds", "/absent"}), refusal("credentials"));
  EXPECT_THAT(cluster.AddNode({"--allow-unauthenticated"}, {}, "0.0.0.0"), refusal("--advertise"));
}

}  // namespace
}  // namespace freshet
