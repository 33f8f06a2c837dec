#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/features/batch_builder.h"

namespace freshet {

// The names of the features that are frequent in a sample of events. A key is counted by its hash,
// and gets its name only once it has recurred, so a value seen once is never held. Nothing here is
// saved. Thread-safe.
class FrequentNames {
 public:
  static constexpr size_t kMaxNames = 256, kMaxBytes = 100;  // Longer text is cut.

  struct Feature {
    enum class Kind { kNumber, kToken, kPrice };

    Kind kind;
    uint64_t key;
    std::string name, value;  // A number has no value.
    double frequency;         // The share of events that have it.
    double mean, deviation;   // Of a token's x, or of the log of the price.
  };

  explicit FrequentNames(MemoryBudget* budget) : charge_(budget) {}

  // Now and then, has a builder that has just been started name a few of its `events`.
  void Sample(size_t events, BatchBuilder& builder) const;

  // Counts the events that have names.
  void Add(const Batch& batch) {
    if (!batch.names.empty()) Count(batch);
  }

  std::vector<Feature> List() const;
  void Clear();

 private:
  struct Counter {
    float count = 0;  // Less than the truth, by what crowding out has cost it.
    float seen = 0, sum = 0, squares = 0;
    Feature::Kind kind = Feature::Kind::kToken;
    std::unique_ptr<Batch::Name> name;
  };

  void Count(const Batch& batch);
  void CountOne(const Batch::Name* name, Feature::Kind kind, bool has_value, float x);
  void Fade(float kept, float less);

  std::atomic<uint64_t> sampled_ = 0;

  mutable std::mutex mutex_;  // For what follows.
  absl::flat_hash_map<uint64_t, Counter> counters_;
  size_t named_ = 0;
  float events_ = 0;
  Charge charge_;
};

}  // namespace freshet
