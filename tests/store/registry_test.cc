// Names, limits, kept snapshots and threads.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <filesystem>
#include <thread>

#include "tests/store/test_store.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;
using Code = absl::StatusCode;

TEST(DataFolder, IsForOneServerAndItsOwner) {
  namespace fs = std::filesystem;
  const TempDir temp;
  RegistryOptions options;
  options.data_dir = temp.Path("data/");
  ASSERT_OK_AND_ASSIGN(auto first, Registry::Open(options));
  EXPECT_THAT(Registry::Open(options), IsError(Code::kFailedPrecondition, "another server"));
  first.reset();
  EXPECT_OK(Registry::Open(options));

  for (const auto& entry : fs::recursive_directory_iterator(temp.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

TEST(DataFolder, KeepsFilesThatAreNotItsOwn) {
  TestStore store;
  const std::vector<std::string> paths = {"/data/models/notes.txt", "/data/scratch/notes.txt",
                                          kDefaultFolder + "/000001.journal.bak"};
  for (const std::string& path : paths) store.files->Put(path, "mine");
  store.Restart();
  ASSERT_OK(store.Learn({}));
  ASSERT_OK(store.registry().SaveAll());
  EXPECT_THAT(store.registry().List(), SizeIs(1));
  for (const std::string& path : paths) EXPECT_EQ(store.files->Contents()[path], "mine");
}

TEST(Names, NeverBecomePaths) {
  TestStore store;
  const std::string file = Encode(*store.model());
  for (const std::string& name :
       std::vector<std::string>{"..", ".", "../lock", "a/b", "/a", "a\\b", "a b", "-a", "a\n", "é",
                                std::string("a\0b", 3), std::string(101, 'a')}) {
    const auto refused = IsError(Code::kInvalidArgument, "cannot name a model");
    EXPECT_THAT(store.registry().Create(name, {}), refused);
    EXPECT_THAT(store.Import(file, name), refused);
    EXPECT_THAT(store.registry().Delete(name), IsError(Code::kNotFound, "no model"));
  }
  for (const std::string& name :
       std::vector<std::string>{"lock", "Lock", "a..b", std::string(100, 'a')}) {
    ASSERT_OK(store.registry().Create(name, {}));
  }
  store.Restart();
  EXPECT_THAT(store.registry().List(), SizeIs(5));
  for (const auto& folder : Must(store.files->List("/data/models"))) {
    EXPECT_THAT(folder.name, ::testing::MatchesRegex("[0-9a-f]+"));
  }
}

TEST(Limits, OnTheNumberOfModels) {
  TestStore store;
  store.options.max_models = 2;
  store.Restart();
  const std::string file = Encode(*store.model());
  ASSERT_OK(store.registry().Create("a", {}));
  EXPECT_THAT(store.registry().Create("b", {}), IsError(Code::kResourceExhausted, "--max-models"));
  EXPECT_THAT(store.Import(file, "b"), IsError(Code::kResourceExhausted, "--max-models"));
  EXPECT_OK(store.Import(file, "a"));
  ASSERT_OK(store.registry().Delete("a"));
  EXPECT_OK(store.registry().Create("b", {}));
}

class MemoryCapTest : public ::testing::Test {
 protected:
  static constexpr uint64_t kCap = 2 << 20;

  MemoryCapTest() {
    store_.options.max_memory_bytes = kCap;
    store_.Restart();
  }

  // Offers a model more features than the server can hold.
  absl::Status Flood(std::string_view name) { return store_.Learn({0, 300, 100}, name).status(); }

  uint64_t Used() {
    uint64_t bytes = 0;
    for (const auto& live : store_.registry().List()) {
      bytes += Must(live->Current())->Summarise().memory_bytes;
    }
    return bytes;
  }

  TestStore store_;
  const decltype(IsError(Code::kOk, "")) refused_ =
      IsError(Code::kResourceExhausted, "--max-memory");
};

TEST_F(MemoryCapTest, IsSharedByAllModels) {
  ASSERT_OK(Flood(""));
  ASSERT_OK(store_.registry().Create("b", {}));
  ASSERT_OK(Flood("b"));
  EXPECT_GT(store_.model()->Summarise().evictions, 0);
  EXPECT_GT(store_.model("b")->Summarise().features, 100);
  EXPECT_LE(Used(), kCap);
  EXPECT_GE(Used(), kCap * 3 / 4);

  absl::Status status;
  for (int i = 0; i < 100 && status.ok(); ++i) {
    status = store_.registry().Create(fmt::format("m{}", i), {}).status();
  }
  EXPECT_THAT(status, refused_);
  EXPECT_EQ(TestStore(store_.files->AfterKill()).state(), store_.state());
  ASSERT_OK(store_.registry().Delete(""));
  EXPECT_OK(store_.registry().Create("c", {}));
}

TEST_F(MemoryCapTest, HoldsThroughRestartsImportsAndRollbacks) {
  ASSERT_OK(Flood(""));
  ASSERT_OK_AND_ASSIGN(const std::string large, store_.Export());
  EXPECT_THAT(store_.Import(large, "b"), refused_);
  EXPECT_THAT(store_.Import(std::string(kCap, 'x'), "b"), refused_) << "before it is read";
  EXPECT_OK(store_.Import(large));

  ASSERT_OK(store_.RollbackTo(0));
  ASSERT_OK(store_.Import(large, "b"));
  EXPECT_THAT(store_.RollbackTo(300), refused_);
  for (uint64_t round = 1; round <= 4; ++round) {
    store_.Restart();
    ASSERT_OK(store_.Learn({300 * round, 50, 100}, "b"));
    EXPECT_LE(Used(), kCap);
  }
}

TEST(Rollback, RestoresEverythingAndCanBeUndone) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 10}));
  ASSERT_OK(store.live()->Save());
  const TestStore::State earlier = store.state();
  ASSERT_OK(store.live()->Update(Config("window: 10"), {}));
  ASSERT_OK(store.Learn({10, 10}));
  const TestStore::State later = store.state();

  EXPECT_THAT(store.live()->Rollback(99), IsError(Code::kNotFound, "not kept"));
  ASSERT_OK(store.RollbackTo(10));
  EXPECT_EQ(store.state(), earlier);
  ASSERT_OK(store.RollbackTo(20));
  EXPECT_EQ(store.state(), later);
}

TEST(Import, ReplacesWhatWasLearnedOnlyIfAsked) {
  TestStore store;
  ASSERT_OK(store.Learn({0, 10}));
  ASSERT_OK_AND_ASSIGN(const std::string file, store.Export());
  ASSERT_OK(store.Import(file, "copy", /*replace=*/false));
  EXPECT_EQ(store.state()["copy"], store.state()["default"]);
  ASSERT_OK(store.Learn({10, 10}));
  EXPECT_THAT(store.Import(file, "", /*replace=*/false), IsError(Code::kAlreadyExists, "replace"));
  ASSERT_OK(store.Import(file));
  EXPECT_EQ(store.model()->version(), 10);
  EXPECT_OK(store.RollbackTo(20));
}

TEST(Retention, KeepsRecentHourlyAndDailySnapshots) {
  TestStore store;
  const int64_t start = store.now;
  for (uint64_t i = 0; i < 10 * 48 - 1; ++i) {
    ASSERT_OK(store.Learn({i, 1}));
    store.Wait(kHour / 2);
  }
  std::vector<double> hours;
  for (const SnapshotInfo& kept : Must(store.live()->Snapshots())) {
    hours.push_back(static_cast<double>(kept.unix_seconds - start) / kHour);
  }
  EXPECT_THAT(hours, ElementsAre(239.5, 239, 238.5, 238, 237, 236, 235, 234, 216, 192, 168, 144,
                                 120, 96, 72));
  EXPECT_THAT(store.Paths(".journal"), SizeIs(1));

  store.Wait(30 * kDay);
  EXPECT_THAT(store.Paths(".snapshot"), SizeIs(hours.size())) << "an idle model keeps them";
}

RC_GTEST_PROP(Retention, IsBoundedWhateverTheClockDoes, (const std::vector<int32_t>& times)) {
  std::vector<SnapshotInfo> snapshots;
  snapshots.reserve(times.size());
  for (const int32_t time : times) snapshots.push_back({0, 0, time, 0});
  const std::vector<bool> kept = ChooseKept(snapshots);
  RC_ASSERT(std::ranges::count(kept, true) <= int{kKeptRecent + kKeptHourly + kKeptDaily});
  for (size_t i = 0; i < std::min(kKeptRecent, kept.size()); ++i) RC_ASSERT(kept[i]);
}

TEST(Retention, BoundsTheJournalEvenAfterTheClockGoesBack) {
  TestStore store;
  store.now -= kDay;
  for (int i = 0; i < 150; ++i) {
    ASSERT_OK(store.Learn({.count = 100, .one_offs = 4, .ids = false}));
    store.Wait(2);
    ASSERT_LT(store.files->Usage(), 3 << 19);
  }
}

TEST(Threads, WritersReadersAndAdminCallsLoseNothing) {
  constexpr uint64_t kWriters = 4, kCalls = 150, kEventsPerCall = 3;
  for (const Durability durability :
       {Durability::kSync, Durability::kJournal, Durability::kPeriodic}) {
    TestStore store(durability);
    store.options.background = true;
    store.Restart();
    std::atomic<uint64_t> acknowledged = 0;
    const auto write = [&](uint64_t writer) {
      for (uint64_t call = 0; call < kCalls; ++call) {
        const Events events = {(writer * kCalls + call) * kEventsPerCall, kEventsPerCall, 3};
        ASSERT_OK_AND_ASSIGN(const Model::Learned learned, store.Learn(events));
        acknowledged = learned.version;
        if (call % 10 == 0) EXPECT_EQ(Must(store.Learn(events)).duplicates, kEventsPerCall);
      }
    };
    const std::vector<std::function<void(int)>> chores = {
        [&](int) {
          const uint64_t least = acknowledged;
          const auto model = store.model();
          double probability = 0;
          EXPECT_GE(Must(model->Predict(MakeBatch(*model, {}), {&probability, 1})), least);
          EXPECT_GE(model->Report().events, least);
        },
        [&](int round) {
          const uint64_t least = acknowledged;
          EXPECT_GE(Must(Decode(Must(store.Export())))->version(), least);
          EXPECT_OK(store.live()->Update(Config(fmt::format("window: {}", 10 + round)), {}));
        },
        [&](int) { store.Wait(kHour); },
        [&](int) {
          EXPECT_OK(store.registry().Create("b", {}));
          EXPECT_OK(store.Import(Must(store.Export("b")), "b"));
          // Hours pass meanwhile, so the snapshot listed may have been dropped for newer ones.
          absl::Status rolled_back = absl::NotFoundError("not tried");
          for (int attempt = 0; attempt < 20 && absl::IsNotFound(rolled_back); ++attempt) {
            rolled_back = store.live("b")->Rollback(Must(store.live("b")->Snapshots())[0].id);
          }
          EXPECT_OK(rolled_back);
          EXPECT_OK(store.registry().Delete("b"));
        },
        [&](int) {
          EXPECT_THAT(store.Learn({}, "b").status().code(),
                      ::testing::AnyOf(Code::kOk, Code::kNotFound));
        },
    };
    {
      std::vector<std::jthread> threads;  // Those of the chores stop when it goes.
      threads.reserve(chores.size());
      for (const auto& chore : chores) {
        threads.emplace_back([&chore](const std::stop_token& stop) {
          for (int round = 0; round < 10'000 && !stop.stop_requested(); ++round) chore(round);
        });
      }
      std::vector<std::jthread> writers;
      for (uint64_t writer = 0; writer < kWriters; ++writer) writers.emplace_back(write, writer);
    }
    ASSERT_OK(store.live()->Flush());
    EXPECT_EQ(store.model()->version(), kWriters * kCalls * kEventsPerCall);
    EXPECT_EQ(TestStore(store.files->AfterPowerCut(0)).state(), store.state());
  }
}

}  // namespace
}  // namespace freshet
