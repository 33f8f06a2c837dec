#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "core/fit/dataset.h"

namespace freshet::fit {

// Notes each distinct value on its way to another sink, so as to name a data set's columns as
// docs/fit.md describes. A name that holds a control character is quoted and escaped.
class NameCollector final : public EventSink {
 public:
  // Passes values on to `next`, which is filling `batch`.
  EventSink& InFrontOf(EventSink& next, const Batch& batch);

  // For all members of the group together.
  std::vector<std::string> Name(const Dataset& data, const std::shared_ptr<const FeatureSpec>& spec,
                                Group& group) const;

  Field Intern(std::string_view name) override;
  void AddNumber(Field field, double value) override;
  void AddCategory(Field field, std::string_view value) override;
  void AddSparse(std::string_view name, double value) override;
  absl::Status EndEvent(const Outcome& outcome) override { return next_->EndEvent(outcome); }

 private:
  static constexpr uint32_t kSparse = UINT32_MAX;

  struct Value {
    uint32_t feature;  // An index into `features_`, or kSparse.
    std::string text;
  };

  void Note(uint32_t feature, std::string_view text);
  absl::flat_hash_map<uint64_t, std::string> NamesOfKeys(
      const std::shared_ptr<const FeatureSpec>& spec) const;

  EventSink* next_ = nullptr;
  const Batch* batch_ = nullptr;
  std::vector<std::string> features_;
  absl::flat_hash_map<std::string, uint32_t> feature_of_name_;
  std::vector<uint32_t> feature_of_field_;
  absl::flat_hash_set<uint64_t> seen_;
  std::vector<Value> values_;
};

}  // namespace freshet::fit
