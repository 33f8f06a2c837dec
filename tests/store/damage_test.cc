// Files that have been cut, altered or lost.

#include <gtest/gtest.h>

#include "core/store/model_folder.h"
#include "tests/store/test_store.h"
#include "tests/support/status_matchers.h"

namespace freshet {
namespace {

using Code = absl::StatusCode;

std::string Flipped(std::string bytes, size_t at) {
  bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
  return bytes;
}

// "default" has a snapshot of version 4 and then three records, of two events each.
class DamageTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(store_.registry().Create("other", {}));
    ASSERT_OK(store_.live()->Update(RuleConfig("sgd"), {}));
    ASSERT_OK(store_.Learn({0, 4}));
    ASSERT_OK(store_.live()->Save());
    snapshot_ = store_.Paths(".snapshot").back();
    journal_ = store_.Paths(".journal").back();
    for (uint64_t first = 4; first < 10; first += 2) {
      ASSERT_OK(store_.Learn({first, 2}));
      store_.registry().SyncJournals();
      record_ends_.push_back(Bytes(journal_).size());
    }
  }

  std::string Bytes(const std::string& path) const { return store_.files->Contents().at(path); }

  std::unique_ptr<MemoryFileSystem> With(const std::string& path, std::string_view bytes) const {
    std::unique_ptr<MemoryFileSystem> files = store_.files->AfterKill();
    files->Put(path, bytes);
    return files;
  }

  absl::StatusOr<uint64_t> LoadVersion(const std::string& path, std::string_view bytes) const {
    const auto files = With(path, bytes);
    ASSIGN_OR_RETURN(const auto model, ModelFolder(*files, kDefaultFolder).Load(nullptr));
    return model->version();
  }

  TestStore store_;
  std::string snapshot_, journal_;
  std::vector<size_t> record_ends_;
};

TEST_F(DamageTest, ASnapshotCutOrFlippedAtAnyByteIsNamed) {
  const std::string bytes = Bytes(snapshot_);
  const auto named = IsError(Code::kDataLoss, snapshot_ + " is damaged");
  for (size_t at = 0; at < bytes.size(); ++at) {
    ASSERT_THAT(LoadVersion(snapshot_, bytes.substr(0, at)), named) << at;
    ASSERT_THAT(LoadVersion(snapshot_, Flipped(bytes, at)), named) << at;
  }
  EXPECT_THAT(LoadVersion(snapshot_, bytes + '\0'), named);
}

TEST_F(DamageTest, AJournalCutAtAnyByteKeepsItsWholeRecords) {
  const std::string bytes = Bytes(journal_);
  for (size_t at = 0; at <= bytes.size(); ++at) {
    const auto whole = std::ranges::upper_bound(record_ends_, at) - record_ends_.begin();
    ASSERT_OK_AND_ASSIGN(const uint64_t version, LoadVersion(journal_, bytes.substr(0, at)));
    ASSERT_EQ(version, 4 + 2 * whole) << at;
  }
}

TEST_F(DamageTest, LearningGoesOnFromATornTail) {
  TestStore torn(With(journal_, Bytes(journal_).substr(0, record_ends_[2] - 1)));
  EXPECT_EQ(Must(torn.Learn({6, 4})).duplicates, 2);
  torn.Restart();
  EXPECT_EQ(torn.state(), store_.state());
}

TEST_F(DamageTest, AJournalAlteredBeforeItsLastRecordIsNamed) {
  const std::string bytes = Bytes(journal_);
  const auto named = IsError(Code::kDataLoss, journal_ + " is damaged");
  for (size_t at = 0; at < record_ends_[1]; ++at) {
    ASSERT_THAT(LoadVersion(journal_, Flipped(bytes, at)), named) << at;
  }
  // A power cut leaves such a hole too, but never in what had been synced.
  EXPECT_THAT(LoadVersion(journal_, std::string(512, '\0') + bytes.substr(512)), named);
}

TEST_F(DamageTest, AMissingFileIsNamed) {
  const auto without = [&](const std::vector<std::string>& paths) {
    std::unique_ptr<MemoryFileSystem> files = store_.files->AfterKill();
    for (const std::string& path : paths) Must(files->Remove(path));
    return TestStore(std::move(files)).live()->Current().status();
  };
  EXPECT_THAT(without({journal_}), IsError(Code::kDataLoss, journal_ + " is missing"));
  EXPECT_THAT(without({snapshot_}), IsError(Code::kDataLoss, "snapshot 2 in " + kDefaultFolder));
  EXPECT_THAT(without(store_.Paths(".snapshot")), IsError(Code::kDataLoss, "is missing"));
}

TEST_F(DamageTest, ADamagedModelIsLeftAloneWhileOthersServe) {
  TestStore damaged(With(snapshot_, Flipped(Bytes(snapshot_), 100)));
  const auto contents = damaged.files->Contents();
  const auto named = IsError(Code::kDataLoss, snapshot_);
  EXPECT_THAT(damaged.Learn({}), named);
  EXPECT_THAT(damaged.Export(), named);
  EXPECT_THAT(damaged.live()->Update({}, {}), named);
  EXPECT_THAT(damaged.RollbackTo(4), named);
  EXPECT_THAT(damaged.registry().Create("default", {}), IsError(Code::kAlreadyExists, "exists"));
  damaged.Wait(kDay);
  EXPECT_OK(damaged.registry().SaveAll());
  damaged.Restart();
  EXPECT_EQ(damaged.files->Contents(), contents);
  EXPECT_THAT(damaged.live()->Current(), named);
  EXPECT_OK(damaged.Learn({}, "other"));

  damaged.files->Put(snapshot_, Bytes(snapshot_));
  damaged.Restart();
  EXPECT_EQ(damaged.model()->version(), 10);
}

TEST_F(DamageTest, RollbackImportAndDeleteEachRecover) {
  const std::string file = Encode(*store_.model());
  const auto expect_recovery = [&](const std::string& path, uint64_t version, auto remedy) {
    TestStore damaged(With(path, Flipped(Bytes(path), 100)));
    ASSERT_FALSE(damaged.live()->Current().ok());
    ASSERT_OK(remedy(damaged));
    ASSERT_OK(damaged.Learn({100, 1}));
    damaged.Restart();
    EXPECT_EQ(damaged.model()->version(), version + 1);
  };
  expect_recovery(snapshot_, 0, [](TestStore& store) { return store.RollbackTo(0); });
  expect_recovery(journal_, 4, [](TestStore& store) { return store.RollbackTo(4); });
  for (const std::string& path : {snapshot_, journal_}) {
    expect_recovery(path, 10, [&](TestStore& store) { return store.Import(file); });
    expect_recovery(path, 0, [](TestStore& store) { return store.registry().Delete(""); });
  }
}

TEST_F(DamageTest, ABadImportChangesNothing) {
  const std::string file = Bytes(snapshot_);
  const auto contents = store_.files->Contents();
  for (const std::string& bad : {Flipped(file, 100), file.substr(0, 100), std::string("a,b\n")}) {
    for (const char* name : {"default", "new"}) {
      EXPECT_THAT(store_.Import(bad, name), IsError(Code::kInvalidArgument, "cannot be imported"));
    }
  }
  EXPECT_THAT(store_.Import(Flipped(file, 15)), IsError(Code::kInvalidArgument, "upgrade"));
  EXPECT_EQ(store_.files->Contents(), contents);
}

}  // namespace
}  // namespace freshet
