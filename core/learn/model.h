#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>

#include "core/base/fair_lock.h"
#include "core/base/memory_budget.h"
#include "core/decide/decisions.h"
#include "core/decide/demand.h"
#include "core/decide/position_bias.h"
#include "core/decide/rank.h"
#include "core/features/batch_builder.h"
#include "core/features/frequent_names.h"
#include "core/learn/encoder.h"
#include "core/learn/recent_ids.h"
#include "core/monitor/comparison.h"
#include "core/monitor/monitor.h"
#include "freshet/v1/config.pb.h"
#include "freshet/v1/explain.pb.h"

namespace freshet {

class PricingRule;

// A logistic-regression model in memory. What it learns depends only on the events and their
// order, never on how they are split into batches.
//
// Const methods may be called from any thread at any time. A small prediction goes in after the
// event being learned, and the rest after a few more. The others are for one thread at a time, the
// learner.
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

  // How the events that are being learned were chosen from all traffic.
  struct Sampling {
    double share_of_negatives = 1;
    double offset = 0;  // As in Example.
  };

  // Events that a model has learned, and what it had predicted of each.
  struct Lesson {
    Batch batch;
    std::vector<double> probabilities;
    Sampling sampling;
  };

  // `budget`, if any, is shared with other models and outlives this one.
  static absl::StatusOr<std::unique_ptr<Model>> Create(const v1::ModelConfig& config,
                                                       MemoryBudget* budget = nullptr);

  // For BatchBuilder::Start.
  std::shared_ptr<const FeatureSpec> spec() const;

  // How many events have been learned.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }

  // Whether it has, or was prepared with weights.
  bool has_learned() const;

  Summary Summarise() const;

  // It fills in the options that the model itself knows.
  Metrics Report(ReportOptions options = {}) const;

  // Fills `probabilities`, one per event, and returns a version that all of them include.
  absl::StatusOr<uint64_t> Predict(const Batch& batch, std::span<double> probabilities) const;

  // What it has learned the name as, or has been told that it is.
  FieldKind KindOf(std::string_view name) const;

  // How much each of these that the model knows moves its predictions, the most first.
  std::vector<v1::Influence> Influences(std::span<const FrequentNames::Feature> features) const;

  // These too return the version. They are in model_queries.cc.

  // For the one event of a batch built to quote. FAILED_PRECONDITION unless it is a pricing model.
  absl::StatusOr<uint64_t> DemandOf(const Batch& batch, Demand& demand) const;

  // Fills `appeals`, one per candidate, with all that is needed to `explore` or not.
  absl::StatusOr<uint64_t> ScorePage(const Batch& page, bool explore,
                                     std::span<Appeal> appeals) const;

  // For the one event of a batch that was built with its names.
  absl::Status Explain(const Batch& batch, v1::ExplainResponse& explanation) const;

  // For each event of a batch built to learn: predicts, records the loss and takes one step.
  // Fills `probabilities`, unless it is empty. An error means that nothing has changed.
  absl::StatusOr<Learned> Learn(const Batch& batch, std::span<double> probabilities = {});

  // Applies new settings (see MergeConfig), or says why that would lose what has been learned.
  // If the model is being saved, call WriteChanges first.
  absl::Status Update(const v1::ModelConfig& changes, const std::vector<std::string>& paths);

  // Whether Update would succeed now, and if so, whether it would change anything.
  absl::StatusOr<bool> TryUpdate(const v1::ModelConfig& changes,
                                 const std::vector<std::string>& paths) const;

  // Tracked decisions, in model_decisions.cc: see Decisions. Each of the first three also learns
  // some of the decisions that are ready, though not so many as to take long.
  std::string Track(std::shared_ptr<const HeldEvents> events, int64_t now);
  absl::StatusOr<Decisions::Status> Hear(const v1::FeedbackRequest& feedback, int64_t now);
  void CloseWindows(int64_t now);
  bool decisions_changed() const { return decisions_.changed(); }  // Since WriteChanges.
  bool HasWindowsToClose(int64_t now) const { return now >= decisions_due_; }
  int64_t feedback_window() const { return feedback_window_; }
  v1::DecisionCounts decision_counts() const;

  // Shadows, in model_shadow.cc. A source gives `tap` each lesson that it learns; a shadow Follows
  // them, and may in the end Succeed it, taking over its tracked decisions.
  void Tap(std::function<void(Lesson)> tap) { tap_ = std::move(tap); }
  Learned Follow(Lesson& lesson);
  Comparison::Result Compare() const;
  absl::Status Succeed(const Model& source);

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

  // Writes bytes that are the same for all copies of this version. They are not for reading.
  void WriteForComparison(StateWriter& out) const;

  // A copy leaves out the tracked decisions, so that they are not kept for as long as it is.
  // Take them along with FinishCopy.
  Decisions::Copy CopyDecisions() const { return decisions_.MakeCopy(); }

  // Restores a model: Read a copy, ReadDecisions if there were any, ReadChanges for each later
  // WriteChanges, then FinishReading. After that it can go on following the model that it is a copy
  // of, while it answers: each further ReadChanges takes effect at once and as a whole.
  // Bad bytes give DATA_LOSS, after which the model is good only for destroying.
  static absl::StatusOr<std::unique_ptr<Model>> Read(StateReader& in, MemoryBudget* budget);
  void ReadDecisions(StateReader& in) { decisions_.Read(in); }
  absl::Status ReadChanges(StateReader& in) { return ReadSections(in, /*changes=*/true); }
  void FinishReading();

 private:
  // How far each part had got at some earlier time.
  struct Marks {
    uint64_t events = 0, event_ids = 0, batch_ids = 0, bulk_revision = 0, bulk_used = 0,
             results = 0, compared = 0;
  };

  explicit Model(MemoryBudget* budget) : budget_(budget), charge_(budget), decisions_(budget) {}

  absl::StatusOr<v1::ModelConfig> Merge(const v1::ModelConfig& changes,
                                        const std::vector<std::string>& paths) const;
  bool HasLearned() const;
  absl::Status CheckKeepsAll(const v1::ModelConfig& config) const;
  absl::Status Configure(const v1::ModelConfig& given);
  absl::Status CheckFit(const Batch& batch) const;
  FairLock::Reading ReadFor(const Batch& batch) const;
  absl::Status TakeTurn(FairLock::Reading& reading) const;
  static size_t EndOfTurn(const Batch& batch, size_t first);
  Encoder::Pass& StartPass(const Batch& batch) const;
  size_t BytesBesideFeatures(size_t more_events, size_t more_ids, size_t more_batches) const;
  void LearnHeld(Batch& batch);
  uint64_t LearnEvents(const Batch& given, const Sampling& sampling,
                       std::span<double> probabilities, std::span<const double> rivals = {});
  double LearnEvent(const Batch& batch, size_t index, const Sampling& sampling,
                    std::span<const double> rivals, Encoder::Pass& pass);
  void PublishDecisions();

  SlotTable& table(int number) const;
  Marks CurrentMarks() const;
  void WriteSettings(StateWriter& out) const;
  void WriteProgress(const Marks& since, StateWriter& out) const;
  absl::Status ReadSettings(StateReader& in);
  absl::Status ReadSections(StateReader& in, bool changes);
  void ReadProgress(StateReader& in);
  void Settle(std::unique_lock<FairLock> lock);

  MemoryBudget* const budget_;

  // Readers share it; the learner holds it to change what follows, and reads without it.
  mutable FairLock lock_;
  v1::ModelConfig
      config_;  // Resolved, so that a saved model never depends on a release's defaults.
  std::unique_ptr<Rule> rule_;
  const PricingRule* pricing_ = nullptr;  // The rule, in a pricing model.
  std::unique_ptr<Encoder> encoder_;
  Monitor monitor_{1};
  Comparison comparison_;
  Charge charge_;
  std::atomic<uint64_t> version_ = 0;

  std::atomic<bool> in_drought_ = false;
  std::atomic<int64_t> decisions_due_ = INT64_MAX, feedback_window_ = 0;

  mutable std::mutex shared_mutex_;  // For these two, which readers need without waiting a turn.
  std::shared_ptr<const FeatureSpec> spec_;
  v1::DecisionCounts decision_counts_;

  // The learner's alone.
  RecentIds event_ids_{1}, batch_ids_{1};
  double heaviest_weight_ = 1;
  Sampling sampling_;
  PositionBias position_bias_;
  Decisions decisions_;
  std::function<void(Lesson)> tap_;
  Marks written_;
  bool settings_written_ = true;
  bool restoring_ = false;  // From Read to FinishReading.
};

}  // namespace freshet
