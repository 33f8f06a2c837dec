#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "core/features/batch.h"

namespace freshet {

// Works out the crosses of a batch's events: those that ModelConfig.crosses names, and each value
// of the context with each of the other values. The input of a cross is the product of its
// factors'. Reusing a crosser avoids allocation.
class Crosser {
 public:
  // Past these, an event's further values are not crossed. Every feature has a turn before any set
  // has a second.
  static constexpr size_t kMaxContextValues = 32, kMaxItemValues = 32;
  static constexpr size_t kMaxPerNamedCross = 256;
  static constexpr size_t kMaxFound = 32;  // By CrossSearch.
  static constexpr size_t kMaxCrosses =
      kMaxContextValues * kMaxItemValues + FeatureSpec::kMaxCrosses * kMaxPerNamedCross + kMaxFound;

  // A category or word, or a number as its standardised value.
  struct Factor {
    uint64_t key, field_key;
    float x;
    uint32_t turn;
  };

  struct Cross {
    uint64_t key;
    uint64_t pair;  // Stands for its two features; 0 unless it is with the context.
    float x;
    std::array<const Factor*, FeatureSpec::kMaxCrossNames> factors;  // Then nulls.
  };

  static bool Needed(const Batch& batch, const FeatureSpec& spec) {
    return batch.form != Batch::Form::kEvents || spec.has_context() || !spec.crosses().empty();
  }

  // No fewer than the event's crosses.
  static size_t MostCrosses(const Batch& batch, const FeatureSpec& spec, const Batch::Event& event);

  void Start(const Batch& batch, std::shared_ptr<const FeatureSpec> spec);

  // Turns to an event, given what each of its numbers is as a factor. Those of a page's context
  // stay for its candidates.
  void Gather(const Batch::Event& event, std::span<const float> numbers);

  bool has_named() const { return !named_.empty(); }

  // The event's values that are crossed with the context.
  std::span<const Factor> items() const { return items_; }

  // These append to `crosses`, which are valid until the next Gather. `x` stands for the item's.
  void CrossWithContext(const Factor& item, float x, std::vector<Cross>& crosses) const;
  void CrossNamed(std::vector<Cross>& crosses);

 private:
  struct Role {
    bool context = false, item = true, named = false;
  };

  void Add(Role role, uint64_t key, uint64_t field_key, float x);
  void Multiply(std::span<const uint64_t> fields, size_t depth, Cross cross, size_t end,
                std::vector<Cross>& crosses) const;

  const Batch* batch_ = nullptr;
  std::shared_ptr<const FeatureSpec> spec_;
  std::vector<Role> roles_;                           // By field.
  absl::flat_hash_map<uint64_t, Role> number_roles_;  // Those that differ from the default.
  std::vector<Factor> context_, items_, named_, named_by_field_;
  size_t context_kept_ = 0, named_kept_ = 0;
};

}  // namespace freshet
