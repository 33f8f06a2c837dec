// Crashes, power cuts and disks that fail.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <future>
#include <thread>

#include "tests/store/test_store.h"
#include "tests/support/status_matchers.h"

namespace freshet {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using Code = absl::StatusCode;
using State = TestStore::State;

absl::Status DiskFault(const std::string& operation) {
  return Error(Code::kUnavailable, "cannot {}: the disk is faulty", operation);
}

// Makes operation number `failing` from now fail. The flag says whether it has.
std::shared_ptr<bool> FailOperation(MemoryFileSystem& files, int failing) {
  auto failed = std::make_shared<bool>(false);
  files.SetHook([failed, failing](const std::string& operation) mutable {
    if (failing-- != 0) return absl::OkStatus();
    *failed = true;
    return DiskFault(operation);
  });
  return failed;
}

struct Step {
  std::function<absl::Status(TestStore&)> run;  // Safe to repeat after a failure.
  bool syncs_all = false;
};

Step Learning(uint64_t first, const char* name = "") {
  return {[=](TestStore& store) { return store.Learn({first, 3}, name).status(); }};
}

Step Deleting(const char* name) {
  return {[=](TestStore& store) {
    const absl::Status status = store.registry().Delete(name);
    return absl::IsNotFound(status) && store.registry().Find("").ok() ? absl::OkStatus() : status;
  }};
}

std::vector<Step> Scenario() {
  const auto imported = Must(Model::Create(RuleConfig("sgd")));
  Must(imported->Learn(MakeBatch(*imported, {100, 7})));
  const std::string file = Encode(*imported);
  const Step sync = {[](TestStore& store) {
                       store.registry().SyncJournals();
                       RETURN_IF_ERROR(store.live("b")->problem());
                       return store.live()->problem();
                     },
                     true};
  return {
      Learning(0),
      {[](TestStore& store) { return store.registry().Create("b", RuleConfig("sgd")).status(); }},
      Learning(0, "b"),
      Learning(3),
      {[](TestStore& store) { return store.Export().status(); }},
      Learning(6),
      sync,
      Learning(9),
      {[](TestStore& store) { return store.live()->Update(Config("window: 10"), {}); }},
      Learning(12),
      {[](TestStore& store) { return store.RollbackTo(6); }},
      Learning(20),
      {[file](TestStore& store) { return store.Import(file, "b"); }},
      Learning(3, "b"),
      sync,
      {[file](TestStore& store) { return store.Import(file, "c"); }},
      Deleting("b"),
      Deleting(""),
      Learning(30),
      {[](TestStore& store) { return store.registry().SaveAll(); }, true},
  };
}

// Runs the scenario, and checks at chosen moments what a crash would leave.
class ScenarioTest : public ::testing::TestWithParam<Durability> {
 protected:
  void SetUp() override {
    TestStore store(GetParam());
    states_.push_back(store.state());
    for (const Step& step : steps_) {
      ASSERT_OK(step.run(store));
      states_.push_back(store.state());
    }
  }

  // A step that fails is repeated once the background work has had its turn.
  void Run(TestStore& store) {
    synced_ = 0;
    for (done_ = 0; done_ < steps_.size() && !HasFailure();) {
      store.now += kHour;  // Keeps the snapshot to roll back to.
      if (const absl::Status status = steps_[done_].run(store); !status.ok()) {
        EXPECT_THAT(status.code(), AnyOf(Code::kUnavailable, Code::kAborted)) << status;
        store.Wait(1);
        ASSERT_OK(steps_[done_].run(store)) << "step " << done_;
      }
      ASSERT_EQ(store.state(), states_[++done_]);
      if (steps_[done_ - 1].syncs_all || GetParam() == Durability::kSync) synced_ = done_;
    }
  }

  // Every model must be as some step from `oldest` to the one under way left it.
  void ExpectRecovered(TestStore& recovered, size_t oldest) {
    State found = recovered.state();
    for (const char* name : {"default", "b", "c"}) {
      std::vector<std::string> allowed;
      for (size_t i = oldest; i <= std::min(done_ + 1, steps_.size()); ++i) {
        allowed.push_back(State(states_[i])[name]);
      }
      EXPECT_THAT(allowed, Contains(found[name])) << name << " in step " << done_;
    }
  }

  void CheckKill(const MemoryFileSystem& files) {
    TestStore recovered(files.AfterKill());
    ExpectRecovered(recovered, done_);
  }

  void CheckPowerCut(const MemoryFileSystem& files, double chance) {
    TestStore recovered(files.AfterPowerCut(chance, ++seed_));
    ExpectRecovered(recovered, synced_);
  }

  const std::vector<Step> steps_ = Scenario();
  std::vector<State> states_;  // After each number of steps.
  size_t done_ = 0, synced_ = 0;
  uint64_t seed_ = 0;
};

TEST_P(ScenarioTest, SurvivesACrashOrPowerCutAtEveryOperation) {
  TestStore store(GetParam());
  int operations = 0;
  store.files->SetHook([&](const std::string& operation) {
    SCOPED_TRACE(operation);
    if (++operations % kStride != 0) return absl::OkStatus();
    for (const double chance : {0.0, 0.5, 0.8}) CheckPowerCut(*store.files, chance);

    // Recovery must also make what it found safe to build on.
    TestStore recovered(store.files->AfterKill());
    ExpectRecovered(recovered, done_);
    EXPECT_OK(recovered.Learn({50, 2}));
    recovered.registry().SyncJournals();
    EXPECT_EQ(TestStore(recovered.files->AfterPowerCut(0.3, ++seed_)).state(), recovered.state());
    return absl::OkStatus();
  });
  Run(store);
  EXPECT_GT(operations, 100);
}

TEST_P(ScenarioTest, SurvivesTheFailureOfEveryOperation) {
  for (int failing = 0; !HasFailure(); failing += kStride) {
    TestStore store(GetParam());
    int count = 0;
    std::string failed;
    store.files->SetHook([&](const std::string& operation) {
      const int since = count++ - failing;
      if (since == 0) return DiskFault(failed = operation);
      // Ever more rarely: 1, 2, 4, ... operations after the failure.
      if (since > 0 && since <= 32 && std::has_single_bit<unsigned>(since)) {
        SCOPED_TRACE(fmt::format("{}, after {} failed", operation, failed));
        ++seed_ % 3 == 0 ? CheckKill(*store.files) : CheckPowerCut(*store.files, 0.6);
      }
      return absl::OkStatus();
    });
    Run(store);
    if (failed.empty()) return;
    CheckPowerCut(*store.files, 0.5);
    EXPECT_FALSE(HasFailure()) << "operation " << failing << " failed: " << failed;
  }
}

INSTANTIATE_TEST_SUITE_P(, ScenarioTest, ::testing::Values(Durability::kSync, Durability::kJournal),
                         [](const auto& test) { return test.index == 0 ? "Sync" : "Journal"; });

// The new snapshot of a rollback that failed may yet be on the disk. The old model's later changes
// must never be applied to it.
TEST(Failure, AFailedRollbackNeverMixesTwoModels) {
  for (int failing = 0;; ++failing) {
    TestStore store(Durability::kSync);
    ASSERT_OK(store.Learn({0, 5}));
    ASSERT_OK(store.live()->Save());
    const State target = store.state();
    ASSERT_OK(store.Learn({5, 5, 1}));
    const auto failed = FailOperation(*store.files, failing);
    const absl::Status status = store.RollbackTo(5);
    if (!*failed) break;
    if (status.ok()) continue;

    const bool learned = store.Learn({10, 5, 1}).ok();
    for (uint64_t seed = 0; seed < 8; ++seed) {
      EXPECT_THAT(TestStore(store.files->AfterPowerCut(0.5, seed)).state(),
                  AnyOf(store.state(), learned ? store.state() : target))
          << status;
    }
    store.Wait(1);
    EXPECT_OK(store.Learn({10, 5, 1}));
  }
}

TEST(Failure, AFailedCreationLeavesNoDamagedModel) {
  for (int failing = 0;; ++failing) {
    TestStore store;
    const auto failed = FailOperation(*store.files, failing);
    if (store.registry().Create("b", {}).ok() && !*failed) break;
    for (uint64_t seed = 0; seed < 24; ++seed) {
      TestStore recovered(store.files->AfterPowerCut(0.5, seed));
      for (const auto& live : recovered.registry().List()) EXPECT_OK(live->Current());
    }
  }
}

TEST(Failure, AnyFailureWhileStartingLosesNothing) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 5}));
  for (int failing = 0;; ++failing) {
    std::unique_ptr<MemoryFileSystem> files = store.files->AfterKill();
    const auto failed = FailOperation(*files, failing);
    RegistryOptions options = store.options;
    options.files = files.get();
    Registry::Open(options).IgnoreError();
    if (!*failed) break;
    EXPECT_EQ(TestStore(files->AfterKill()).state(), store.state());
  }
}

TEST(Failure, AFailedSyncIsMendedByASnapshot) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 5}));
  store.files->SetHook([](const std::string& operation) {
    return operation.starts_with("sync") ? DiskFault(operation) : absl::OkStatus();
  });
  for (int round = 0; round < 5; ++round) store.Wait(1);
  EXPECT_THAT(store.Learn({5, 5}), IsError(Code::kUnavailable, "cannot learn now"));
  EXPECT_THAT(store.registry().SaveAll(), IsError(Code::kUnavailable, "faulty"));

  store.files->SetHook(nullptr);
  store.Wait(1);
  EXPECT_EQ(TestStore(store.files->AfterPowerCut(0)).model()->version(), 5);
  EXPECT_OK(store.Learn({5, 5}));
}

TEST(Failure, AcknowledgementsWaitWhenSyncingIsASecondBehind) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 5}));
  std::this_thread::sleep_for(std::chrono::seconds(1));
  ASSERT_OK(store.Learn({5, 5}));
  EXPECT_EQ(TestStore(store.files->AfterPowerCut(0)).model()->version(), 10);
}

TEST(Failure, JournalsAreSyncedUnasked) {
  TestStore store;
  store.options.background = true;
  store.Restart();
  ASSERT_OK(store.Learn({0, 5}));
  const auto synced = [&] { return TestStore(store.files->AfterPowerCut(0)).model()->version(); };
  for (int i = 0; i < 1000 && synced() == 0; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  EXPECT_EQ(synced(), 5);
}

TEST(Failure, PeriodicDurabilitySavesWithinAMinuteAndKeepsWhatAFullDiskRefused) {
  TestStore store(Durability::kPeriodic);
  store.Wait(1);
  ASSERT_OK(store.Learn({0, 5}));
  store.Wait(60);
  EXPECT_EQ(TestStore(store.files->AfterPowerCut(0)).model()->version(), 5);

  ASSERT_OK(store.Learn({5, 5}));
  store.files->SetCapacity(0);
  store.Wait(60);
  EXPECT_THAT(store.Learn({10, 5}), IsError(Code::kResourceExhausted, "full"));
  store.files->SetCapacity(1 << 30);
  store.Wait(1);
  EXPECT_EQ(TestStore(store.files->AfterPowerCut(0)).model()->version(), 10);
}

TEST(FullDisk, RefusesToLearnGoesOnPredictingAndResumes) {
  for (const uint64_t room : {0, 1, 100, 700}) {
    TestStore store;
    ASSERT_OK(store.Learn({0, 20}));
    const State before = store.state();
    const std::vector<double> predictions = Predictions(*store.model());

    store.files->SetCapacity(store.files->Usage() + room);
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_THAT(store.Learn({20, 20}), IsError(Code::kResourceExhausted, "the disk is full"));
      EXPECT_THAT(store.live()->Update(Config("window: 10"), {}),
                  IsError(Code::kResourceExhausted, "learning resumes by itself"));
      EXPECT_THAT(store.RollbackTo(0), IsError(Code::kResourceExhausted, "full"));
      EXPECT_THAT(store.registry().Create("b", {}), IsError(Code::kResourceExhausted, "full"));
      EXPECT_EQ(store.state(), before);
      EXPECT_EQ(Predictions(*store.model()), predictions);
      EXPECT_EQ(TestStore(store.files->AfterKill()).state(), before);
      store.Wait(kHour);
    }
    EXPECT_OK(store.registry().SaveAll()) << "the journal holds everything";

    store.files->SetCapacity(1 << 30);
    store.Wait(0);
    ASSERT_OK_AND_ASSIGN(const Model::Learned learned, store.Learn({20, 20}));
    EXPECT_EQ(learned.version, 40);
    EXPECT_EQ(learned.duplicates, 0);
    EXPECT_EQ(TestStore(store.files->AfterKill()).state(), store.state());
  }
}

TEST(FullDisk, AServerRestartsOnIt) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 20}));
  std::unique_ptr<MemoryFileSystem> full = store.files->AfterKill();
  full->SetCapacity(0);
  EXPECT_EQ(TestStore(std::move(full)).state(), store.state());
}

TEST(FullDisk, ARecordTakenBackDoesNotReturnAfterAPowerCut) {
  TestStore store;
  store.files->SetCapacity(store.files->Usage() + kMaxFrameBytes * 5 / 2);
  ASSERT_THAT(store.Learn({0, 100, 100}), IsError(Code::kResourceExhausted, "full"));
  store.files->SetCapacity(1 << 30);
  store.registry().Maintain();
  const State before = store.state();
  ASSERT_OK(store.Learn({0, 5}));
  for (uint64_t seed = 0; seed < 12; ++seed) {
    for (const double chance : {0.5, 0.999}) {
      EXPECT_THAT(TestStore(store.files->AfterPowerCut(chance, seed)).state(),
                  AnyOf(before, store.state()));
    }
  }
}

// A probe for room leaves zeros after a journal's end until it is synced. If they outlast the
// start of the next journal, the first looks cut short.
TEST(FullDisk, AProbeForRoomDoesNotLookLikeDamage) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 5}));
  store.files->SetCapacity(0);
  ASSERT_FALSE(store.Learn({5, 5}).ok());
  store.registry().SyncJournals();
  store.files->SetCapacity(1 << 30);
  store.registry().Maintain();
  store.files->SetHook([](const std::string& operation) {
    return operation.starts_with("rename") ? DiskFault(operation) : absl::OkStatus();
  });
  ASSERT_FALSE(store.live()->Save().ok());
  ASSERT_OK(store.Learn({5, 5}));
  store.registry().SyncJournals();
  for (uint64_t seed = 0; seed < 12; ++seed) {
    EXPECT_EQ(TestStore(store.files->AfterPowerCut(0.5, seed)).state(), store.state());
  }
}

TEST(FullDisk, NoBatchOfASeriesIsLearnedAfterOneThatFailed) {
  TestStore store;
  const Batch batch = MakeBatch(*store.model(), {.count = 5, .ids = false});
  bool series_failed = false;
  const auto send = [&] {
    const auto result = std::make_shared<std::promise<absl::Status>>();
    store.live()->Observe(
        {.batch = &batch,
         .urgent = false,
         .series_failed = &series_failed,
         .done = [result](const auto& done) { result->set_value(done.status()); }});
    return result->get_future().get();
  };
  EXPECT_OK(send());
  store.files->SetCapacity(0);
  EXPECT_THAT(send(), IsError(Code::kResourceExhausted, "full"));
  store.files->SetCapacity(1 << 30);
  store.Wait(1);
  EXPECT_THAT(send(), IsError(Code::kAborted, "an earlier batch failed"));
  EXPECT_EQ(store.model()->version(), 5);
}

}  // namespace
}  // namespace freshet
