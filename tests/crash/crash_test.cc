// A real server that is killed under load, or whose files cannot grow.
// FRESHET_KILLS sets the number of kills.

#include <grpcpp/grpcpp.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <random>
#include <thread>

#include "freshet/v1/freshet.grpc.pb.h"
#include "tests/support/server_process.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Stub = v1::Freshet::Stub;

// A new connection each time, so that none is waiting to reconnect.
std::unique_ptr<Stub> Connect(const ServerProcess& server) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return v1::Freshet::NewStub(
      grpc::CreateCustomChannel(server.address(), grpc::InsecureChannelCredentials(), arguments));
}

template <typename Request, typename Response>
absl::StatusOr<Response> Call(Stub& stub,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request = {}) {
  grpc::ClientContext context;
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (status.ok()) return response;
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

// Sends numbered messages of one kind until the server goes. What was not acknowledged it sends
// again, under the same ids, to the next server.
class Writer {
 public:
  enum Kind { kUnary, kBatch, kStream };

  Writer(Kind kind, std::string name) : kind_(kind), name_(std::move(name)) {}

  uint64_t events_acknowledged() const { return acknowledged_ * size(); }
  uint64_t events_sent() const { return sent_ * size(); }
  uint64_t highest_version() const { return highest_version_; }
  uint64_t duplicates() const { return duplicates_; }

  // Returns the error that stopped it, or OK after `more` new messages.
  absl::Status Run(Stub& stub, uint64_t more) {
    const uint64_t end = sent_ + more;
    if (kind_ == kStream) return Stream(stub, end);
    while (acknowledged_ < end) {
      sent_ = acknowledged_ + 1;
      ASSIGN_OR_RETURN(const auto answer, Send(stub, acknowledged_));
      highest_version_ = std::max(highest_version_, answer.version());
      duplicates_ += answer.duplicates();
      ++acknowledged_;
    }
    return absl::OkStatus();
  }

  // The server must know the latest event that it acknowledged.
  void ExpectLatestKnown(Stub& stub) const {
    if (acknowledged_ == 0) return;
    ASSERT_OK_AND_ASSIGN(const auto answer, Send(stub, acknowledged_ - 1));
    EXPECT_EQ(answer.duplicates(), size()) << name_;
  }

 private:
  static constexpr uint64_t kMostUnacknowledged = 64;

  uint64_t size() const { return kind_ == kUnary ? 1 : 20; }

  // Calls carry event ids, and streams batch ids.
  v1::ObserveBatchRequest Message(uint64_t number) const {
    v1::ObserveBatchRequest request;
    if (kind_ == kStream) request.set_batch_id(fmt::format("{}-{}", name_, number));
    for (uint64_t i = number * size(); i < (number + 1) * size(); ++i) {
      v1::Event& event = *request.add_events();
      auto& features = *event.mutable_features()->mutable_fields();
      features["user"].set_string_value(std::to_string(i * 7919 % 20'000));
      features["kg"].set_number_value(static_cast<double>(i % 50));
      event.set_label(i % 3 == 0);
      if (kind_ != kStream) event.set_event_id(fmt::format("{}-{}", name_, i));
    }
    return request;
  }

  absl::StatusOr<v1::ObserveBatchResponse> Send(Stub& stub, uint64_t number) const {
    const v1::ObserveBatchRequest batch = Message(number);
    if (kind_ != kUnary) return Call(stub, &Stub::ObserveBatch, batch);
    v1::ObserveRequest request;
    *request.mutable_features() = batch.events(0).features();
    request.set_label(batch.events(0).label());
    request.set_event_id(batch.events(0).event_id());
    ASSIGN_OR_RETURN(const v1::ObserveResponse response, Call(stub, &Stub::Observe, request));
    v1::ObserveBatchResponse answer;
    answer.set_version(response.version());
    answer.set_duplicates(response.duplicate() ? 1 : 0);
    return answer;
  }

  absl::Status Stream(Stub& stub, uint64_t end) {
    grpc::ClientContext context;
    const auto stream = stub.ObserveStream(&context);
    const uint64_t first = acknowledged_;
    v1::ObserveStreamResponse totals;
    const auto read = [&] {
      v1::ObserveStreamResponse next;
      if (!stream->Read(&next)) return false;
      totals = next;
      acknowledged_ = first + totals.batches();
      highest_version_ = std::max(highest_version_, totals.version());
      return true;
    };
    for (uint64_t number = first; number < end; ++number) {
      sent_ = std::max(sent_, number + 1);
      if (!stream->Write(Message(number))) break;
      if (number - acknowledged_ >= kMostUnacknowledged && !read()) break;
    }
    stream->WritesDone();
    while (read()) {
    }
    duplicates_ += totals.duplicates();
    const grpc::Status status = stream->Finish();
    return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }

  const Kind kind_;
  const std::string name_;
  uint64_t sent_ = 0, acknowledged_ = 0, highest_version_ = 0, duplicates_ = 0;
};

// Each export takes a snapshot.
void ExportUntilKilled(Stub& stub) {
  for (int i = 0; i < 10'000; ++i) {
    grpc::ClientContext context;
    const auto chunks = stub.ExportModel(&context, {});
    for (v1::ExportModelResponse chunk; chunks->Read(&chunk);) {
    }
    if (!chunks->Finish().ok()) return;
  }
}

bool HasUnfinishedSnapshot(const std::string& data_dir) {
  return std::ranges::any_of(fs::recursive_directory_iterator(data_dir), [](const auto& entry) {
    return entry.path().filename() == "unfinished";
  });
}

uint64_t Total(const std::vector<Writer>& writers, uint64_t (Writer::*figure)() const) {
  uint64_t total = 0;
  for (const Writer& writer : writers) total += (writer.*figure)();
  return total;
}

TEST(Kills, LoseNothingAcknowledgedAndRepeatNothing) {
  const char* setting = std::getenv("FRESHET_KILLS");
  const int kills = setting != nullptr ? std::stoi(setting) : 12;
  const TempDir data;
  ASSERT_OK_AND_ASSIGN(const auto server, ServerProcess::Start(data.path()));
  std::vector<Writer> writers = {{Writer::kUnary, "a"},
                                 {Writer::kUnary, "b"},
                                 {Writer::kBatch, "c"},
                                 {Writer::kStream, "d"},
                                 {Writer::kStream, "e"}};
  std::mt19937 random(1);
  int during_snapshots = 0;
  for (int kill = 0; kill < kills && !HasFailure(); ++kill) {
    SCOPED_TRACE(fmt::format("kill {}", kill));
    {
      const auto stub = Connect(*server);
      std::vector<std::jthread> load;
      load.emplace_back([&] { ExportUntilKilled(*stub); });
      for (Writer& writer : writers) {
        // Few enough that no writer's ids leave the window before it has retried.
        load.emplace_back([&] {
          EXPECT_THAT(writer.Run(*stub, 4000).code(),
                      ::testing::AnyOf(absl::StatusCode::kOk, absl::StatusCode::kUnavailable));
        });
      }
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 300'000));
      server->Kill();
    }
    during_snapshots += HasUnfinishedSnapshot(data.path()) ? 1 : 0;

    ASSERT_OK(server->Restart());
    const auto stub = Connect(*server);
    ASSERT_OK_AND_ASSIGN(const v1::Model model, Call(*stub, &Stub::GetModel));
    ASSERT_EQ(model.problem(), "");
    EXPECT_GE(model.version(), Total(writers, &Writer::events_acknowledged));
    EXPECT_LE(model.version(), Total(writers, &Writer::events_sent));
    for (Writer& writer : writers) {
      EXPECT_GE(model.version(), writer.highest_version());
      writer.ExpectLatestKnown(*stub);
      ASSERT_OK(writer.Run(*stub, 0));
    }
    ASSERT_OK_AND_ASSIGN(const v1::Model retried, Call(*stub, &Stub::GetModel));
    EXPECT_EQ(retried.version(), Total(writers, &Writer::events_sent));
  }
  EXPECT_GT(Total(writers, &Writer::events_sent), 0);
  fmt::print("{} kills, {} during a snapshot; {} events, {} of them retried after being learned\n",
             kills, during_snapshots, Total(writers, &Writer::events_sent),
             Total(writers, &Writer::duplicates));

  for (const auto& entry : fs::recursive_directory_iterator(data.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

// To a process, a limit on the size of its files is much like a full disk.
TEST(FullDisk, StopsOnlyLearningAndOnlyUntilThereIsRoom) {
  const TempDir data;
  ASSERT_OK_AND_ASSIGN(const auto server, ServerProcess::Start(data.path()));
  const auto stub = Connect(*server);
  rlimit usual{};
  ASSERT_EQ(prlimit(server->pid(), RLIMIT_FSIZE, nullptr, &usual), 0);
  const rlimit small = {100'000, usual.rlim_max};
  ASSERT_EQ(prlimit(server->pid(), RLIMIT_FSIZE, &small, nullptr), 0);

  Writer writer(Writer::kBatch, "a");
  EXPECT_THAT(writer.Run(*stub, 1000),
              IsError(absl::StatusCode::kResourceExhausted, "learning resumes by itself"));
  ASSERT_OK_AND_ASSIGN(const auto prediction, Call(*stub, &Stub::Predict));
  EXPECT_GT(prediction.version(), 0);
  EXPECT_EQ(prediction.version(), writer.events_acknowledged());

  ASSERT_EQ(prlimit(server->pid(), RLIMIT_FSIZE, &usual, nullptr), 0);
  for (int i = 0; i < 3000 && !writer.Run(*stub, 0).ok(); ++i) std::this_thread::sleep_for(10ms);
  ASSERT_OK(writer.Run(*stub, 10));
  EXPECT_EQ(writer.duplicates(), 0);

  ASSERT_OK(server->Restart());
  ASSERT_OK_AND_ASSIGN(const v1::Model model, Call(*Connect(*server), &Stub::GetModel));
  EXPECT_EQ(model.version(), writer.events_sent());
}

}  // namespace
}  // namespace freshet
