#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "core/base/fair_lock.h"
#include "core/base/memory_budget.h"
#include "core/features/batch_builder.h"
#include "core/learn/encoder.h"
#include "core/learn/recent_ids.h"
#include "core/monitor/monitor.h"
#include "freshet/v1/config.pb.h"

namespace freshet {

// A logistic-regression model in memory. What it learns depends only on the events and their
// order, never on how they are split into batches.
//
// Const methods may be called from any thread at any time; they wait for at most a few events of
// learning. The others are for one thread at a time, the learner.
class Model {
 public:
  struct Learned {
    uint64_t version;
    uint64_t duplicates;
  };

  struct Summary {
    v1::ModelConfig config;  // With defaults filled in.
    uint64_t version, features, memory_bytes, evictions;
  };

  // `budget`, if any, is shared with other models and outlives this one.
  static absl::StatusOr<std::unique_ptr<Model>> Create(const v1::ModelConfig& config,
                                                       MemoryBudget* budget = nullptr);

  // For BatchBuilder::Start.
  std::shared_ptr<const FeatureSpec> spec() const;

  // How many events have been learned.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }

  Summary Summarise() const;
  
  // It fills in the options that the model itself knows.
  Metrics Report(ReportOptions options = {}) const;

  // Fills `probabilities`, one per event, and returns a version that all of them include.
  absl::StatusOr<uint64_t> Predict(const Batch& batch, std::span<double> probabilities) const;

  // For each event of a batch built to learn: predicts, records the loss and takes one step.
  // Fills `probabilities`, unless it is empty. An error means that nothing has changed.
  absl::StatusOr<Learned> Learn(const Batch& batch, std::span<double> probabilities = {});

  // Applies new settings (see MergeConfig), or says why that would lose what has been learned.
  // If the model is being saved, call WriteChanges first.
  absl::Status Update(const v1::ModelConfig& changes, const std::vector<std::string>& paths);

  // Sets what the model starts from, before it learns or anyone else uses it.
  void Prepare(const std::function<void(Encoder&, Rule&)>& set) { set(*encoder_, *rule_); }

  // Saving and restoring, in model_state.cc. docs/storage.md gives the layout.

  // Writes all that has changed since the last call.
  void WriteChanges(StateWriter& out);

  // Writes the whole model while learning goes on: BeginCopy; ContinueCopy, from any thread, until
  // it returns false; then FinishCopy. The result is the model as of FinishCopy. Do not Update
  // meanwhile.
  struct Copy {
    uint32_t begun[2];
    int table;
    Slot next;
  };
  Copy BeginCopy(StateWriter& out) const;
  bool ContinueCopy(Copy& copy, StateWriter& out) const;
  void FinishCopy(const Copy& copy, StateWriter& out) const;

  // Restores a model: Read a copy, ReadChanges for each later WriteChanges, then FinishReading.
  // Bad bytes give DATA_LOSS, after which the model is good only for destroying.
  static absl::StatusOr<std::unique_ptr<Model>> Read(StateReader& in, MemoryBudget* budget);
  absl::Status ReadChanges(StateReader& in);
  void FinishReading();

 private:
  // How far each part had got at some earlier time.
  struct Marks {
    uint64_t events = 0, event_ids = 0, batch_ids = 0, bulk_revision = 0;
  };

  explicit Model(MemoryBudget* budget) : budget_(budget), charge_(budget) {}

  absl::Status Configure(const v1::ModelConfig& given);
  absl::Status CheckKinds(const Batch& batch) const;
  size_t BytesBesideFeatures(size_t more_events, size_t more_ids, size_t more_batches) const;
  double LearnEvent(const Batch::Event& event, Encoder::Pass& pass);

  SlotTable& table(int number) const;
  Marks CurrentMarks() const;
  void WriteSettings(StateWriter& out) const;
  void WriteProgress(const Marks& since, StateWriter& out) const;
  absl::Status ReadSettings(StateReader& in);
  void ReadProgress(StateReader& in);

  MemoryBudget* const budget_;

  // Readers share it; the learner holds it to change what follows, and reads without it.
  mutable FairLock lock_;
  v1::ModelConfig
      config_;  // Resolved, so that a saved model never depends on a release's defaults.
  std::unique_ptr<Rule> rule_;
  std::unique_ptr<Encoder> encoder_;
  Monitor monitor_{1};
  Charge charge_;
  std::atomic<uint64_t> version_ = 0;

  mutable std::mutex spec_mutex_;
  std::shared_ptr<const FeatureSpec> spec_;

  // The learner's alone.
  RecentIds event_ids_{1}, batch_ids_{1};
  double heaviest_weight_ = 1;
  double sampling_offset_ = 0;
  Marks written_;
  bool settings_written_ = true;
};

}  // namespace freshet
