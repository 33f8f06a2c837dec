// What is saved is all that a model needs, in this release and the next.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <thread>

#include "core/store/file_journal.h"
#include "core/store/model_file.h"
#include "tests/store/property.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {
namespace {

std::vector<double> Figures(const Model& model) {
  const Metrics metrics = model.Report();
  const Model::Summary summary = model.Summarise();
  std::vector<double> figures = {metrics.rolling_log_loss, metrics.baseline_log_loss,
                                 metrics.lifetime_log_loss, metrics.calibration,
                                 metrics.positive_rate};
  figures.insert(figures.end(), {1.0 * metrics.events, 1.0 * metrics.window_events,
                                 1.0 * summary.features, 1.0 * summary.evictions});
  for (const Metrics::Point& point : metrics.history) {
    figures.insert(figures.end(), {1.0 * point.events, point.log_loss, point.baseline_log_loss});
  }
  return figures;
}

// A stored model, and a twin in memory that is never saved. They must never differ.
class Twins {
 public:
  Twins(const v1::ModelConfig& config, size_t one_offs)
      : twin_(Must(Model::Create(config))), one_offs_(one_offs) {
    Must(store_.Import(Encode(*twin_)));
  }

  enum Interruption { kKill, kCleanStop, kKillAfterBusySnapshot, kUpdate, kInterruptions };

  // The first few events repeat earlier ids.
  void Learn(size_t count) {
    const Events events = {next_ - std::min<uint64_t>(next_, 3), count, one_offs_};
    next_ = std::max(next_, events.first + count);
    std::vector<double> stored(count);
    std::vector<double> expected(count);
    same_ &= Must(store_.Learn(events, "", stored)).duplicates ==
             Must(twin_->Learn(MakeBatch(*twin_, events), expected)).duplicates;
    same_ &= stored == expected;
  }

  void Interrupt(int kind, size_t size) {
    if (kind == kUpdate) {
      const v1::ModelConfig changes = Config(fmt::format(
          "window: {} id_window: {} negative_sample_rate: {} {}", 10 + size, 1 + size % 40,
          1.0 / (1 + size % 3), size % 4 == 0 ? "max_memory_bytes: 1200000" : ""));
      same_ &= store_.live()->Update(changes, {}) == twin_->Update(changes, {});
      return;
    }
    if (kind == kCleanStop) Must(store_.registry().SaveAll());
    if (kind == kKillAfterBusySnapshot) SnapshotWhileLearning();
    store_.Restart();
  }

  bool Same() {
    return same_ && Figures(*store_.model()) == Figures(*twin_) &&
           Fingerprint(*store_.model()) == Fingerprint(*twin_);
  }

  uint64_t evictions() const { return twin_->Summarise().evictions; }

 private:
  // Learns whenever this thread, which copies the model, touches the snapshot.
  void SnapshotWhileLearning() {
    store_.files->SetHook([this, copier = std::this_thread::get_id()](const std::string& what) {
      if (std::this_thread::get_id() == copier && what.ends_with("unfinished")) Learn(12);
      return absl::OkStatus();
    });
    Must(store_.live()->Save());
    store_.files->SetHook(nullptr);
  }

  TestStore store_;
  const std::unique_ptr<Model> twin_;
  const size_t one_offs_;
  uint64_t next_ = 0;
  bool same_ = true;
};

void CheckRestarts(std::string_view settings, size_t one_offs, size_t first_events, int cases) {
  for (const std::string rule : kRuleNames) {
    const auto property = [&] {
      Twins twins(RuleConfig(rule, fmt::format("{} {}", settings, rule == "sgd" ? "l2: .01" : "")),
                  one_offs);
      twins.Learn(first_events);
      RC_ASSERT((twins.evictions() > 0) == (one_offs > 10));
      const auto anywhere = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
      for (int i = 0; i < 6; ++i) {
        twins.Interrupt(anywhere(Twins::kInterruptions), anywhere(300));
        twins.Learn(anywhere(one_offs > 10 ? 100 : 800));
      }
      RC_ASSERT(twins.Same());
    };
    SCOPED_TRACE(rule);
    CheckProperty(property, cases);
  }
}

TEST(Restart, ChangesNothingBitForBit) { CheckRestarts("", 1, 0, 25); }

TEST(Restart, ChangesNothingWhileFeaturesAreEvicted) {
  CheckRestarts("max_memory_bytes: 1048576", 50, 450, 6);
}

TEST(Restart, KeepsEventAndBatchIdsWithinTheirWindow) {
  for (const bool clean : {false, true}) {
    TestStore store;
    ASSERT_OK(store.live()->Update(Config("id_window: 10"), {}));
    const Events named = {.first = 100, .count = 4, .ids = false, .batch_id = "monday"};
    ASSERT_OK(store.Learn({0, 15}));
    ASSERT_OK(store.Learn(named));
    if (clean) ASSERT_OK(store.registry().SaveAll());
    store.Restart();
    EXPECT_EQ(Must(store.Learn(named)).duplicates, 4);
    EXPECT_EQ(Must(store.Learn({5, 10})).duplicates, 10);
    EXPECT_EQ(store.model()->version(), 19);
    EXPECT_EQ(Must(store.Learn({4, 1})).duplicates, 0);
  }
}

TEST(Restart, RecordsAppliedTwiceDoNoHarm) {
  for (const char* rule : kRuleNames) {
    const auto model = Must(Model::Create(RuleConfig(rule, "window: 500 id_window: 10")));
    const auto copy = Must(Decode(Encode(*model)));
    for (uint64_t first = 0; first < 3000; first += 300) {
      MemoryFileSystem files;
      const auto file = Must(files.Open("/journal", FileSystem::Mode::kCreate));
      if (first == 900) ASSERT_OK(model->Update(Config("window: 50"), {}));
      ASSERT_OK(model->Learn(MakeBatch(*model, {first, 300, 1})));
      ASSERT_OK(FileJournal(files, "/journal", 1, 0).Append(*model));
      ASSERT_OK(ReplayJournal(*file, 1, *copy));
      ASSERT_OK(ReplayJournal(*file, 1, *copy));
    }
    copy->FinishReading();
    EXPECT_EQ(Fingerprint(*copy), Fingerprint(*model));
  }
}

TEST(Files, HoldNoTextOfAnyEvent) {
  TestStore store;
  ASSERT_OK(store.Learn({.count = 50, .one_offs = 2, .batch_id = "monday"}));
  ASSERT_OK(store.live()->Save());
  ASSERT_OK(store.Learn({.first = 50, .count = 50, .one_offs = 2, .batch_id = "tuesday"}));
  ASSERT_GT(store.files->Usage(), 10'000);
  for (const auto& [path, bytes] : store.files->Contents()) {
    for (const char* text : {"colour", "crimson", "kilograms", "order-", "monday", "tuesday"}) {
      EXPECT_EQ(bytes.find(text), std::string::npos) << path << " holds " << text;
    }
  }
}

}  // namespace
}  // namespace freshet
