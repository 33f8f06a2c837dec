// What the calls do, and how the server starts and stops.

#include <grpcpp/generic/generic_stub.h>

#include <future>
#include <thread>

#include "tests/server/fixture.h"

namespace freshet {
namespace {

using testing::HasSubstr;

class Calls : public ServerTest {
 protected:
  void SetUp() override { Start(); }

  // Sends one message to any method, and returns the first that comes back.
  absl::StatusOr<std::string> CallRaw(const std::string& method, const std::string& message) {
    const grpc::Slice slice(message);
    const grpc::ByteBuffer request(&slice, 1);
    grpc::ByteBuffer response;
    std::promise<grpc::Status> done;
    const auto context = NewContext();
    grpc::GenericStub(channel_).UnaryCall(
        context.get(), method, {}, &request, &response,
        [&](const grpc::Status& status) { done.set_value(status); });
    RETURN_IF_ERROR(FromGrpc(done.get_future().get()));
    grpc::Slice whole;
    RETURN_IF_ERROR(FromGrpc(response.DumpToSingleSlice(&whole)));
    return std::string(whole.begin(), whole.end());
  }
};

TEST_F(Calls, SinglesRowsColumnsAndStreamsTeachTheSameModel) {
  for (const char* name : {"singles", "rows", "columns", "stream"}) {
    ASSERT_OK(Call(&Stub::CreateModel, fmt::format(R"({{"name": "{}"}})", name).c_str()));
  }
  v1::ObserveBatchRequest columns = BatchOf(300);
  columns.set_model("columns");
  *columns.mutable_context() = FromJson<google::protobuf::Struct>(R"({"site": "no"})");
  ASSERT_OK(Call(&Stub::ObserveBatch, columns));

  auto rows = FromJson<v1::ObserveBatchRequest>(R"({"model": "rows"})");
  const auto context = NewContext();
  const auto stream = stub_->ObserveStream(context.get());
  for (int i = 0; i < 300; ++i) {
    const std::string event =
        fmt::format(R"("features": {{"city": "{}", "site": "no", "kg": {}}}, "label": {})", i,
                    i % 10, i % 10 < 3);
    ASSERT_OK(Call(&Stub::Observe, (R"({"model": "singles", )" + event + "}").c_str()));
    *rows.add_events() = FromJson<v1::Event>("{" + event + "}");
    ASSERT_TRUE(stream->Write(
        FromJson<v1::ObserveBatchRequest>(R"({"model": "stream", "events": [{)" + event + "}]}")));
  }
  ASSERT_OK(Call(&Stub::ObserveBatch, rows));
  stream->WritesDone();
  v1::ObserveStreamResponse totals;
  while (stream->Read(&totals)) {
  }
  ASSERT_OK(FromGrpc(stream->Finish()));
  EXPECT_EQ(totals.version(), 300);

  const auto state = [&](const std::string& name) {
    auto question = FromJson<v1::PredictBatchRequest>(R"({"context": {"site": "no"}})");
    question.set_model(name);
    *question.mutable_columns() = columns.columns();
    v1::GetConvergenceRequest metrics;
    metrics.set_model(name);
    return Call(&Stub::PredictBatch, question).value().DebugString() +
           Call(&Stub::GetConvergence, metrics).value().DebugString();
  };
  for (const char* name : {"rows", "columns", "stream"}) EXPECT_EQ(state(name), state("singles"));
}

TEST_F(Calls, ConcurrentWritersLoseNothingAndReadTheirWrites) {
  constexpr int kWriters = 8, kEvents = 200;
  std::vector<std::vector<uint64_t>> versions(kWriters);
  {
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (std::vector<uint64_t>& seen : versions) {
      writers.emplace_back([&] {
        for (int i = 0; i < kEvents; ++i) {
          seen.push_back(Call(&Stub::Observe, R"({"label": true})").value().version());
          EXPECT_GE(Call(&Stub::Predict).value().version(), seen.back());
        }
      });
    }
  }
  std::set<uint64_t> distinct;
  for (const auto& seen : versions) distinct.insert(seen.begin(), seen.end());
  EXPECT_EQ(distinct.size(), kWriters * kEvents);
  EXPECT_EQ(Version(), kWriters * kEvents);
}

TEST_F(Calls, PredictIsAnsweredDuringALongBatch) {
  const v1::ObserveBatchRequest batch = BatchOf(1'000'000);
  bool answered_midway = false;
  for (int attempt = 0; attempt < 10 && !answered_midway; ++attempt) {
    auto learned = std::async(std::launch::async, [&] { return Call(&Stub::ObserveBatch, batch); });
    while (learned.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      answered_midway |= Call(&Stub::Predict).value().version() % 1'000'000 != 0;
    }
    ASSERT_OK(learned.get());
  }
  EXPECT_TRUE(answered_midway);
}

TEST_F(Calls, BadInputIsRefusedWhole) {
  EXPECT_THAT(Call(&Stub::Observe, R"({"features": {"kg": 1}})"),
              IsError(Code::kInvalidArgument, "event 0: the label is missing"));
  v1::ObserveBatchRequest batch = BatchOf(50'000);
  batch.mutable_columns()->mutable_features(0)->set_floats(49'999, std::nanf(""));
  EXPECT_THAT(Call(&Stub::ObserveBatch, batch),
              IsError(Code::kInvalidArgument, "event 49999: feature \"kg\" is nan"));
  EXPECT_THAT(Call(&Stub::Predict, R"({"model": "typo"})"), IsError(Code::kNotFound, "\"typo\""));
  EXPECT_THAT(CallRaw("/freshet.v1.Freshet/Observe", "\xFF\xFF"),
              IsError(Code::kInvalidArgument, "not a valid freshet.v1.ObserveRequest"));
  EXPECT_EQ(Version(), 0);
}

TEST_F(Calls, IdsMakeRetriesSafe) {
  const char* event = R"({"label": true, "event_id": "e1"})";
  EXPECT_FALSE(Call(&Stub::Observe, event).value().duplicate());
  EXPECT_TRUE(Call(&Stub::Observe, event).value().duplicate());
  v1::ObserveBatchRequest batch = BatchOf(10);
  batch.set_batch_id("b1");
  EXPECT_EQ(Call(&Stub::ObserveBatch, batch).value().duplicates(), 0);
  EXPECT_EQ(Call(&Stub::ObserveBatch, batch).value().duplicates(), 10);
  EXPECT_EQ(Version(), 11);
}

TEST_F(Calls, ABadBatchEndsAStreamAfterThoseBeforeIt) {
  // The first is caught on decoding, the second only by the model.
  for (const char* bad :
       {R"({"events": [{}]})", R"({"events": [{"features": {"kg": "x"}, "label": true}]})"}) {
    const uint64_t before = Version();
    const auto context = NewContext();
    const auto stream = stub_->ObserveStream(context.get());
    for (int i = 0; i < 9; ++i) {
      stream->Write(i == 4 ? FromJson<v1::ObserveBatchRequest>(bad) : BatchOf(100));
    }
    v1::ObserveStreamResponse totals;
    while (stream->Read(&totals)) {
    }
    EXPECT_THAT(FromGrpc(stream->Finish()), IsError(Code::kInvalidArgument, "batch 4: event 0"));
    EXPECT_EQ(totals.events(), 400);
    EXPECT_EQ(Version(), before + 400);
  }
}

TEST_F(Calls, WatchFollowsAModelUntilItIsDeleted) {
  ASSERT_OK(Call(&Stub::CreateModel, R"({"name": "m"})"));
  const auto context = NewContext();
  const auto watch = stub_->WatchConvergence(
      context.get(),
      FromJson<v1::WatchConvergenceRequest>(R"({"model": "m", "interval_seconds": 0.05})"));
  v1::Convergence update;
  ASSERT_TRUE(watch->Read(&update));
  EXPECT_EQ(update.events(), 0);
  ASSERT_OK(Call(&Stub::Observe, R"({"model": "m", "label": true})"));
  ASSERT_TRUE(watch->Read(&update));
  EXPECT_NEAR(update.rolling_log_loss(), std::log(2), 1e-6);
  ASSERT_OK(Call(&Stub::DeleteModel, R"({"name": "m"})"));
  EXPECT_FALSE(watch->Read(&update));
  EXPECT_THAT(FromGrpc(watch->Finish()), IsError(Code::kNotFound, "\"m\""));
}

TEST_F(Calls, ModelsAreListedInPagesAndDefaultAlwaysExists) {
  for (const char* json : {R"({"name": "z"})", R"({"name": "a"})"}) {
    ASSERT_OK(Call(&Stub::CreateModel, json));
  }
  EXPECT_THAT(Call(&Stub::CreateModel, R"({"name": "a"})"), IsError(Code::kAlreadyExists, "\"a\""));
  EXPECT_THAT(Call(&Stub::CreateModel, R"({"name": "../a"})"),
              IsError(Code::kInvalidArgument, "cannot name a model"));
  ASSERT_OK(Call(&Stub::ObserveBatch, BatchOf(5)));
  EXPECT_THAT(Call(&Stub::DeleteModel), IsError(Code::kInvalidArgument, "`name` is missing"));
  ASSERT_OK(Call(&Stub::DeleteModel, R"({"name": "default"})"));
  EXPECT_EQ(Version(), 0);

  auto request = FromJson<v1::ListModelsRequest>(R"({"page_size": 2})");
  std::vector<std::string> names;
  do {
    ASSERT_OK_AND_ASSIGN(const auto page, Call(&Stub::ListModels, request));
    for (const v1::Model& model : page.models()) names.push_back(model.name());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(names, testing::ElementsAre("a", "default", "z"));
}

TEST_F(Calls, HealthAndReflectionAnswer) {
  EXPECT_EQ(CallRaw("/grpc.health.v1.Health/Check", "").value(), "\x08\x01");  // status: SERVING
  EXPECT_THAT(CallRaw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", "\x3A\x01*")
                  .value(),
              HasSubstr("freshet.v1.Freshet"));  // list_services: "*"
  EXPECT_THAT(CallRaw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                      "\x22\x15grpc.health.v1.Health")  // file_containing_symbol
                  .value(),
              HasSubstr("HealthCheckRequest"));
}

TEST_F(Calls, ASecondServerIsRefusedThePortAndTheFolder) {
  CommandResult second =
      RunFreshet({"serve", "--listen", server_->address(), "--data-dir", dir_.Path("other")});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(second.err, HasSubstr("cannot listen on " + server_->address()));
  second = RunFreshet({"serve", "--listen", "127.0.0.1:0", "--data-dir", dir_.Path("data")});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(second.err, HasSubstr("another server is using"));
}

TEST_F(Calls, SigtermDrainsStreamsAndSaves) {
  const auto context = NewContext();
  const auto stream = stub_->ObserveStream(context.get());
  std::jthread writer([&, batch = BatchOf(1000)] {
    for (int i = 0; i < 100'000 && stream->Write(batch); ++i) {
    }
  });
  v1::ObserveStreamResponse totals;
  ASSERT_TRUE(stream->Read(&totals));
  auto exit_code = std::async(std::launch::async, [&] { return server_->Terminate(); });
  while (stream->Read(&totals)) {
  }
  writer.join();
  EXPECT_THAT(FromGrpc(stream->Finish()), IsError(Code::kUnavailable, "stopping"));
  EXPECT_EQ(exit_code.get(), 0);

  ASSERT_OK(server_->Restart());
  Connect();
  EXPECT_EQ(Version(), totals.events());
  EXPECT_EQ(Call(&Stub::GetModel).value().snapshots(0).version(), totals.events());
}

}  // namespace
}  // namespace freshet
