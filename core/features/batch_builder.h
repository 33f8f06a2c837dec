#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <string>
#include <vector>

#include "core/base/flatten.h"
#include "core/base/hash.h"
#include "core/features/batch.h"
#include "core/features/event_sink.h"
#include "core/features/key_sort.h"
#include "core/features/limits.h"
#include "core/features/numeric.h"

namespace freshet {

// The part of a model's settings that decides how raw values become keys. Immutable.
class FeatureSpec {
 public:
  FeatureSpec() = default;
  explicit FeatureSpec(const std::vector<std::string>& categorical);

  bool IsCategorical(uint64_t field_key) const { return categorical_.contains(field_key); }

 private:
  absl::flat_hash_set<uint64_t> categorical_;
};

enum class Purpose {
  kPredict,  // Outcomes are ignored.
  kLearn,    // Every event needs a label.
};

// Validates and hashes raw events into a Batch. It touches no model, so it can run on another
// thread than the learner. Reusing a builder and a batch avoids all allocation.
//
//   builder.Start(model.spec(), Purpose::kLearn, batch);
//   reader.Read(256, builder);
//   model.Learn(batch);
class BatchBuilder final : public EventSink {
 public:
  // Empties `batch` and directs events to it. Earlier fields are forgotten.
  void Start(std::shared_ptr<const FeatureSpec> spec, Purpose purpose, Batch& batch);

  Field Intern(std::string_view name) override;
  void AddNumber(Field field, double value) override {
    const Batch::Field& info = batch_->fields[field];
    if (info.kind != FieldKind::kNumber || info.shared ||
        !(std::abs(value) <= NumericStats::kLargest)) [[unlikely]] {
      return AddNumberSlowly(field, value);
    }
    numbers_.Push({info.key, value});
  }
  FRESHET_FLATTEN void AddCategory(Field field, std::string_view value) override {
    AddCategoryKey(field, CategoryKey(field, value));
  }
  void AddSparse(std::string_view name, double value) override;
  absl::Status EndEvent(const Outcome& outcome) override;

  // AddCategory in two halves, for a value that recurs.
  uint64_t CategoryKey(Field field, std::string_view value) {
    if (value.size() > 16) [[unlikely]] {
      return LongCategoryKey(field, value);
    }
    return Hash(value, batch_->fields[field].key);  // Inlined, this is only its short form.
  }
  void AddCategoryKey(Field field, uint64_t key) {
    const Batch::Field& info = batch_->fields[field];
    if ((info.kind == FieldKind::kCategory && !info.shared) || Admit(field, FieldKind::kCategory)) {
      tokens_.Push({key, 1, field});
    }
  }

  // A number that is a category, as in a set: 12 means "12".
  void AddNumberAsCategory(Field field, double value);

  // Makes the values given so far part of every event. Call it before the first event.
  absl::Status EndContext();

  absl::Status SetBatchId(std::string_view id);

  // Refuses the current event: EndEvent will return the first such error.
  void Fail(absl::Status error);

  Purpose purpose() const { return purpose_; }

 private:
  // Values of the event being built: the context's, then its own.
  template <typename T>
  struct Pending {
    void Push(const T& value) {
      if (count < values.size() || Grow()) values[count++] = value;
    }

    // Past the limit it refuses, and so will Store.
    [[gnu::noinline]] bool Grow() {
      if (count <= kMaxEventValues) values.resize(2 * count + 16);
      return count < values.size();
    }

    std::vector<T> values;
    size_t count = 0;
    size_t shared = 0;
    KeySorter sorter;
    size_t stored = 0;  // How many the batch holds.
  };

  // Whether `field` may take a value of this kind; if not, fails the event.
  bool Admit(Field field, FieldKind kind);
  void AddNumberSlowly(Field field, double value);
  uint64_t LongCategoryKey(Field field, std::string_view value);
  void RefuseSparse(std::string_view name, double value);
  absl::Status Store(const Outcome& outcome);

  std::shared_ptr<const FeatureSpec> spec_;
  Purpose purpose_ = Purpose::kLearn;
  Batch* batch_ = nullptr;
  absl::flat_hash_map<uint64_t, Field> field_of_key_;
  Pending<Batch::Number> numbers_;
  Pending<Batch::Token> tokens_;
  absl::Status error_;
};

// The error for a name that arrives as `now` after having been the other kind.
absl::Status KindChanged(std::string_view name, FieldKind now);

}  // namespace freshet
