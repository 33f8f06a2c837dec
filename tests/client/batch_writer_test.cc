#include "freshet/batch_writer.h"

#include <cmath>
#include <random>
#include <span>
#include <thread>

#include "tests/client/server_fixture.h"

namespace freshet {
namespace {

using absl::StatusCode;

using BatchWriterTest = ServerFixture;

struct Example {
  Features features;
  bool label = false;
  EventOptions options;
};

// Events with every kind of value, each sometimes missing.
std::vector<Example> Examples(int count) {
  std::mt19937 random(7);
  const auto pick = [&](int n) { return static_cast<int>(random() % n); };
  const auto word = [&](int n) { return "w" + std::to_string(pick(n)); };
  std::vector<Example> examples(count);
  for (auto& [features, label, options] : examples) {
    const int kg = pick(40);
    features = {{"kg", kg}, {"user", {{"age", pick(900) / 10.0}, {"member", pick(2) == 0}}}};
    if (pick(4) > 0) features.push_back({"origin", word(500)});
    if (pick(4) == 0) features.push_back({"tags", {word(9), word(9)}});
    if (pick(4) == 0) options.sparse = {{word(9), 0.1}, {"all", 1}};
    if (pick(4) == 0) options.weight = pick(4);
    label = pick(40) < kg;
  }
  return examples;
}

// Queues the examples in batches of `size`.
void Write(BatchWriter& writer, std::span<const Example> examples, size_t size) {
  ColumnBuilder batch;
  for (const auto& [features, label, options] : examples) {
    ASSERT_OK(batch.Add(features, label, options));
    if (batch.size() == size) ASSERT_OK(writer.Write(batch));
  }
  ASSERT_OK(writer.Write(batch));
}

// Any event lost, repeated or out of order would change this.
std::string Fingerprint(const Client& client) {
  return client.GetConvergence().value().DebugString() +
         client.Predict({{"kg", 3}, {"origin", "w1"}}, {{"w1", 1}}).value().DebugString();
}

TEST_F(BatchWriterTest, TeachesWhatSingleCallsDo) {
  const std::vector<Example> examples = Examples(300);
  const Client single = NewModel("single");
  const Client added = NewModel("added");
  const Client written = NewModel("written");
  BatchWriter adder(added);
  for (const auto& [features, label, options] : examples) {
    ASSERT_OK(single.Observe(features, label, options));
    ASSERT_OK(adder.Add(features, label, options));
  }
  ASSERT_OK(adder.Close());
  BatchWriter writer(written, {.window_bytes = 2000});
  Write(writer, examples, 7);
  ASSERT_OK(writer.Close());

  EXPECT_EQ(Fingerprint(added), Fingerprint(single));
  EXPECT_EQ(Fingerprint(written), Fingerprint(single));
  EXPECT_EQ(writer.progress().acknowledged, 300);
  EXPECT_EQ(writer.progress().version, 300);
}

TEST_F(BatchWriterTest, RestartsLoseAndRepeatNothing) {
  const std::vector<Example> examples = Examples(24'000);
  const Client calm = NewModel("calm");
  BatchWriter reference(calm);
  Write(reference, examples, 1000);
  ASSERT_OK(reference.Close());

  const Client stormy = calm.WithModel("default");
  BatchWriter writer(stormy);
  for (size_t part = 0; part < 6; ++part) {
    Write(writer, std::span(examples).subspan(part * 4000, 4000), 50);
    AwaitVersion(stormy, part * 4000 + 1);
    if (part % 3 == 2) EXPECT_EQ(server_->Terminate(), 0);
    ASSERT_OK(server_->Restart());
  }
  ASSERT_OK(writer.Close());
  EXPECT_EQ(Fingerprint(stormy), Fingerprint(calm));
  EXPECT_EQ(writer.progress().acknowledged, examples.size());
  EXPECT_EQ(writer.progress().duplicates, 0);
  EXPECT_EQ(writer.progress().in_doubt, 0);
}

TEST_F(BatchWriterTest, ManyThreadsShareOne) {
  const Client client = Connect();
  BatchWriter writer(client, {.linger = absl::Milliseconds(1)});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 1; i <= 5000; ++i) {
        EXPECT_OK(writer.Add({{"n", i}}, i % 2 == 0));
        if (i % 1000 == 0) EXPECT_OK(writer.Flush());
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Version(client), 20'000);
}

TEST_F(BatchWriterTest, SlowTrafficIsLearnedWithoutAFlush) {
  const Client client = Connect();
  BatchWriter writer(client);
  for (uint64_t events = 1; events <= 3; ++events) {
    ASSERT_OK(writer.Add({{"kg", 1}}, true));
    AwaitVersion(client, events);
    ASSERT_OK(writer.Flush());
    EXPECT_EQ(writer.progress().acknowledged, events);
  }
}

TEST_F(BatchWriterTest, ABadEventSpoilsNothing) {
  const Client client = Connect();
  {
    BatchWriter writer(client, {.linger = absl::InfiniteDuration()});
    ASSERT_OK(writer.Add({{"kg", 1}}, true));
    EXPECT_THAT(writer.Add({{"kg", NAN}}, true), IsError(StatusCode::kInvalidArgument, "kg"));
    ColumnBuilder unlabeled;
    ASSERT_OK(unlabeled.Add({{"kg", 1}}));
    EXPECT_THAT(writer.Write(unlabeled), IsError(StatusCode::kInvalidArgument, "label"));
    ASSERT_OK(writer.Add({{"kg", 2}}, false));
  }
  EXPECT_EQ(Version(client), 2);
}

TEST_F(BatchWriterTest, CountsEventsWhoseIdWasSeen) {
  BatchWriter writer(Connect());
  for (const char* id : {"a", "b", "a"}) ASSERT_OK(writer.Add({}, true, {.id = id}));
  ASSERT_OK(writer.Close());
  EXPECT_EQ(writer.progress().acknowledged, 3);
  EXPECT_EQ(writer.progress().duplicates, 1);
  EXPECT_THAT(writer.Add({}, true), IsError(StatusCode::kFailedPrecondition, "closed"));
}

TEST_F(BatchWriterTest, ARefusedBatchEndsItWithAnExactCount) {
  for (int round = 0; round < 10; ++round) {
    const Client client = NewModel("m" + std::to_string(round));
    BatchWriter writer(client);
    Write(writer, Examples(500), 100);
    // The refusal arrives while later batches are still being written.
    ColumnBuilder batch;
    absl::Status status;
    while (status.ok()) {
      for (int i = 0; i < 30; ++i) ASSERT_OK(batch.Add({{"kg", std::string(60'000, 'x')}}, true));
      status = writer.Write(batch);
    }
    EXPECT_THAT(status, IsError(StatusCode::kInvalidArgument, "follows the first 500 events"));
    EXPECT_EQ(writer.Close(), status);
    EXPECT_EQ(writer.progress().acknowledged, 500);
    EXPECT_EQ(writer.progress().in_doubt, 0);
    EXPECT_EQ(Version(client), 500);
  }
}

TEST_F(BatchWriterTest, AnUnknownModelIsAnError) {
  BatchWriter writer(Connect({.model = "absent"}));
  ASSERT_OK(writer.Add({}, true));
  EXPECT_THAT(writer.Close(), IsError(StatusCode::kNotFound, "absent"));
}

TEST_F(BatchWriterTest, GivesUpOnAFrozenServer) {
  const Client client =
      Connect({.timeout = absl::Milliseconds(200), .retry_budget = absl::Milliseconds(100)});
  FreezeOnceConnected(client);
  BatchWriter writer(client, {.window_batches = 2});
  ColumnBuilder batch;
  absl::Status status;
  while (status.ok()) {
    ASSERT_OK(batch.Add({}, true));
    status = writer.Write(batch);
  }
  EXPECT_THAT(status, IsError(StatusCode::kDeadlineExceeded, "did not answer"));
  EXPECT_EQ(writer.Close(), status);
  EXPECT_EQ(writer.progress().acknowledged, 0);
  EXPECT_EQ(writer.progress().in_doubt, 2);
}

TEST_F(BatchWriterTest, GivesUpOnADeadServer) {
  BatchWriter writer(Connect({.retry_budget = absl::Milliseconds(100)}));
  ASSERT_OK(writer.Add({}, true));
  ASSERT_OK(writer.Flush());
  server_->Kill();
  ASSERT_OK(writer.Add({}, true));
  EXPECT_THAT(writer.Close(), IsError(StatusCode::kUnavailable, server_->address()));
  EXPECT_EQ(writer.progress().acknowledged, 1);
}

}  // namespace
}  // namespace freshet
