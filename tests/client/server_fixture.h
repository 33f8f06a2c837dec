#pragma once

#include <absl/time/clock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <memory>

#include "freshet/client.h"
#include "tests/support/server_process.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {

// Gives each test a real server of its own.
class ServerFixture : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK_AND_ASSIGN(server_, ServerProcess::Start(dir_.Path("data"))); }

  Client Connect(ClientOptions options = {}) const {
    options.address = server_->address();
    return Client::Create(options).value();
  }

  // A client for a new model.
  Client NewModel(const std::string& name, const v1::ModelConfig& config = {}) const {
    Client client = Connect({.model = name});
    EXPECT_OK(client.CreateModel(config));
    return client;
  }

  // The server keeps its connections but answers nothing.
  void FreezeOnceConnected(const Client& client) const {
    // On a busy machine a client with a short timeout may need several tries.
    while (!client.GetModel().ok()) absl::SleepFor(absl::Milliseconds(2));
    ASSERT_EQ(kill(server_->pid(), SIGSTOP), 0);
    siginfo_t info = {};
    ASSERT_EQ(waitid(P_PID, server_->pid(), &info, WSTOPPED), 0);
  }
  void Thaw() const { ASSERT_EQ(kill(server_->pid(), SIGCONT), 0); }

  static uint64_t Version(const Client& client) { return client.GetModel().value().version(); }

  static void AwaitVersion(const Client& client, uint64_t version) {
    while (Version(client) < version) absl::SleepFor(absl::Milliseconds(2));
  }

  TempDir dir_;
  std::unique_ptr<ServerProcess> server_;
};

}  // namespace freshet
