// A file's events in memory, as rows of the inputs that a live model would make of them.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <memory>
#include <vector>

#include "core/fit/problem.h"
#include "core/learn/model.h"

namespace freshet::fit {

struct Dataset {
  struct Target {
    double weight;  // 0 for an event whose id had been seen.
    bool label;
  };

  // What a weight that is no value's own stands for: a number's knot, or a cross.
  struct Origin {
    std::vector<uint64_t> factors;  // The keys of a number's name, or of values.
    std::optional<double> knot;     // In deviations from the mean.
  };

  // Those of weight above zero.
  std::vector<Row> Rows() const;

  // Of this member of the group, in the order of the file.
  SparseMatrix matrix;
  std::vector<Target> targets;
  absl::flat_hash_map<uint64_t, Origin> origins;  // By key.
  uint64_t duplicates = 0;                        // In the whole file.

  // The rest is the same for every member.
  bool intercept;              // If so, it is column 0.
  std::vector<uint64_t> keys;  // Of each column's weight in a live model.
  std::string fields;          // The kinds and statistics of the features, for RestoreSlots.
};

// Numbers are standardised by statistics of the whole file, so batches that have any (or
// crosses) are held until Finish. The result does not depend on how the file is shared out in a
// group.
class DatasetBuilder {
 public:
  // Of `features`, the settings that say how raw values become inputs are used.
  static absl::StatusOr<std::unique_ptr<DatasetBuilder>> Create(const v1::ModelConfig& features,
                                                                bool intercept, Group& group);

  // For BatchBuilder::Start.
  std::shared_ptr<const FeatureSpec> spec() const { return model_->spec(); }

  // Takes the next events of this member's share. It may trim the batch's spare room.
  absl::Status Add(Batch& batch);

  // For all members together, once.
  absl::StatusOr<Dataset> Finish();

 private:
  DatasetBuilder(std::unique_ptr<Model> model, bool intercept, Group& group);

  absl::Status CheckKinds(const Batch& batch) const;
  std::span<const Term> Acquire(const Batch& batch, const Batch::Event& event);
  std::span<const Term> Look(const Batch& batch, const Batch::Event& event);
  absl::Status Survey(const Batch& batch);
  absl::Status SurveyInTurn();
  void Append(const Batch& batch, const Batch::Event& event, std::span<const Term> terms);
  void NoteOrigin(const Batch& batch, const Batch::Event& event, size_t term);
  void AgreeOnColumns();

  const std::unique_ptr<Model> model_;  // Lends its encoder, whose slots hold column numbers.
  Encoder* encoder_ = nullptr;
  Encoder::Pass pass_;
  FairLock no_readers_;
  Group& group_;

  std::deque<Batch> held_;
  absl::flat_hash_set<uint64_t> ids_;
  std::vector<std::pair<uint32_t, Dataset::Origin>> origins_;  // By column.
  std::vector<Entry> entries_;
  uint32_t columns_;
  Dataset data_;
};

// Gives `key` a slot if it has none, and returns the slot's state; or null if the table is full.
std::byte* StateFor(uint64_t key, SlotTable& table);

// A table's keys and states as bytes, and back into a table of the same kind.
std::string SaveSlots(const SlotTable& table);
void RestoreSlots(std::string_view bytes, SlotTable& table);

// Splits rows at random into those to fit and those held out, `share` of them. A row's fate depends
// only on the seed and its place in the whole file.
std::pair<std::vector<Row>, std::vector<Row>> HoldOut(const Problem& all, double share,
                                                      uint64_t seed);

}  // namespace freshet::fit
