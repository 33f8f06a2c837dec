// Limits, overload and who may call.

#include <thread>

#include "tests/server/fixture.h"
#include "tests/support/certificate.h"

namespace freshet {
namespace {

using testing::HasSubstr;

class Guards : public ServerTest {
 protected:
  void ConnectWithTls(const std::string& identity = "") {
    Connect(grpc::SslCredentials({ReadFile(dir_.Path("server.pem")),
                                  ReadFile(dir_.Path(identity + ".key")),
                                  ReadFile(dir_.Path(identity + ".pem"))}));
  }

  CommandResult FailToStart(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"serve", "--data-dir", dir_.Path("data")});
    CommandResult result = RunFreshet(flags);
    EXPECT_EQ(result.exit_code, 1);
    return result;
  }
};

TEST_F(Guards, LimitsOnMessagesModelsAndStreams) {
  Start({"--max-models", "2", "--max-streams", "1"});
  v1::ObserveRequest huge;
  huge.set_event_id(std::string((64 << 20) + 1, 'x'));
  EXPECT_THAT(Call(&Stub::Observe, huge), IsError(Code::kResourceExhausted, "larger than max"));

  ASSERT_OK(Call(&Stub::CreateModel, R"({"name": "second"})"));
  EXPECT_THAT(Call(&Stub::CreateModel, R"({"name": "third"})"),
              IsError(Code::kResourceExhausted, "--max-models"));

  const auto first_context = NewContext();
  const auto first = stub_->WatchConvergence(first_context.get(), {});
  v1::Convergence update;
  ASSERT_TRUE(first->Read(&update));
  const auto second_context = NewContext();
  EXPECT_THAT(FromGrpc(stub_->ObserveStream(second_context.get())->Finish()),
              IsError(Code::kResourceExhausted, "--max-streams"));
  first_context->TryCancel();
}

TEST_F(Guards, ASmallMessageCannotClaimEndlessWork) {
  Start();
  auto request = FromJson<v1::PredictBatchRequest>(R"({"columns": {"size": 1000000}})");
  for (int i = 0; i < 200; ++i) {
    (*request.mutable_context()->mutable_fields())[std::to_string(i)].set_number_value(i);
  }
  EXPECT_THAT(Call(&Stub::PredictBatch, request), IsError(Code::kInvalidArgument, "split it"));
}

TEST_F(Guards, OverloadIsRefusedAndLearnsOnlyWhatItAccepts) {
  Start({"--max-pending", "16MiB"});
  const v1::ObserveBatchRequest batch = BatchOf(100'000);
  std::atomic<int> accepted = 0, refused = 0;
  for (int round = 0; round < 20 && refused == 0; ++round) {
    std::vector<std::jthread> callers(16);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        const auto result = Call(&Stub::ObserveBatch, batch);
        ++(result.ok() ? accepted : refused);
        if (!result.ok()) EXPECT_THAT(result, IsError(Code::kResourceExhausted, "overloaded"));
        EXPECT_OK(Call(&Stub::Predict));
      });
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_OK(Call(&Stub::ObserveBatch, batch));
  EXPECT_EQ(Version(), (accepted + 1) * 100'000);
}

TEST_F(Guards, AFastSenderIsSlowedAndAReaderThatNeverReadsHoldsNobodyUp) {
  Start({"--max-pending", "1MB"});
  const auto watch_context = NewContext();
  const auto watch = stub_->WatchConvergence(
      watch_context.get(), FromJson<v1::WatchConvergenceRequest>(R"({"interval_seconds": 0.05})"));

  // Together the batches would pass --max-pending several times over.
  const auto context = NewContext();
  const auto stream = stub_->ObserveStream(context.get());
  v1::ObserveBatchRequest batch = BatchOf(5000);
  batch.set_flush(true);
  for (int i = 0; i < 300; ++i) ASSERT_TRUE(stream->Write(batch));
  EXPECT_OK(Call(&Stub::Observe, R"({"label": true})"));

  stream->WritesDone();
  v1::ObserveStreamResponse totals;
  while (stream->Read(&totals)) {
  }
  EXPECT_OK(FromGrpc(stream->Finish()));
  EXPECT_EQ(Version(), 300 * 5000 + 1);
  EXPECT_EQ(server_->Terminate(), 0);
}

TEST_F(Guards, TokensGiveRoles) {
  Start({"--token-file", dir_.Write("tokens",
                                    "# For the shop.\r\npredict predict-0123456789\r\n\r\n"
                                    "Observe\tobserve-0123456789\nadmin admin-01234567890")});
  const auto codes = [&](const std::string& token) {
    token_ = token;
    const auto stream_context = NewContext();
    const auto stream = stub_->ObserveStream(stream_context.get());
    stream->WritesDone();
    const auto export_context = NewContext();
    const auto exported = stub_->ExportModel(export_context.get(), {});
    for (v1::ExportModelResponse chunk; exported->Read(&chunk);) {
    }
    return std::vector{Call(&Stub::Predict).status().code(),
                       Call(&Stub::Observe, R"({"label": true})").status().code(),
                       FromGrpc(stream->Finish()).code(), FromGrpc(exported->Finish()).code(),
                       Call(&Stub::DeleteModel, R"({"name": "default"})").status().code()};
  };
  constexpr Code kOk = Code::kOk, kNo = Code::kPermissionDenied;
  EXPECT_THAT(codes(""), testing::Each(Code::kUnauthenticated));
  EXPECT_THAT(codes("admin-01234567891"), testing::Each(Code::kUnauthenticated));
  EXPECT_THAT(codes("predict-0123456789"), testing::ElementsAre(kOk, kNo, kNo, kNo, kNo));
  EXPECT_THAT(codes("observe-0123456789"), testing::ElementsAre(kOk, kOk, kOk, kNo, kNo));
  EXPECT_THAT(codes("admin-01234567890"), testing::Each(kOk));
  EXPECT_THAT(server_->log(), testing::Not(HasSubstr("0123456789")));
}

TEST_F(Guards, BadTokenFilesStopTheServerWithoutShowingTokens) {
  for (const auto& [text, message] : {std::pair{"secret-0123456789\n", "line 1: write a role"},
                                      {"\nadmin secret", "line 2: a token needs at least 16"},
                                      {"# Nothing.\n", "has no tokens"}}) {
    const CommandResult result =
        FailToStart({"--listen", "127.0.0.1:0", "--token-file", dir_.Write("tokens", text)});
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_THAT(result.err, testing::Not(HasSubstr("secret")));
  }
}

TEST_F(Guards, ListeningBeyondLoopbackNeedsAuthenticationOrAFlag) {
  for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
    EXPECT_THAT(FailToStart({"--listen", address}).err, HasSubstr("--allow-unauthenticated"));
  }
}

TEST_F(Guards, Tls) {
  MakeCertificate(dir_, "server");
  Start({"--tls-cert", dir_.Path("server.pem"), "--tls-key", dir_.Path("server.key")});
  EXPECT_THAT(Call(&Stub::Ping), IsError(Code::kUnavailable, ""));
  ConnectWithTls();
  EXPECT_OK(Call(&Stub::Predict));
}

TEST_F(Guards, MutualTls) {
  for (const char* name : {"server", "friend", "stranger"}) MakeCertificate(dir_, name);
  Start({"--tls-cert", dir_.Path("server.pem"), "--tls-key", dir_.Path("server.key"),
         "--tls-client-ca", dir_.Path("friend.pem")});
  for (const char* identity : {"", "stranger"}) {
    ConnectWithTls(identity);
    EXPECT_THAT(Call(&Stub::Ping), IsError(Code::kUnavailable, ""));
  }
  ConnectWithTls("friend");
  EXPECT_OK(Call(&Stub::Predict));
}

}  // namespace
}  // namespace freshet
