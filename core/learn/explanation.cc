#include "core/learn/explanation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/loss.h"

namespace freshet {
namespace {

struct Label {
  std::string feature, value;
  bool operator<(const Label& other) const {
    return std::tie(feature, value) < std::tie(other.feature, other.value);
  }
};

// What each key of the event's numbers and tokens stands for.
absl::flat_hash_map<uint64_t, Label> LabelsOfKeys(const Batch& batch) {
  absl::flat_hash_map<uint64_t, Label> labels;
  for (const Batch::Name& name : batch.names) labels[name.key] = {name.feature, name.value};
  return labels;
}

}  // namespace

void ExplainEvent(const Batch& batch, const Encoder& encoder, const Rule& rule,
                  v1::ExplainResponse& explanation) {
  const Batch::Event& event = batch.events.front();
  Encoder::Pass pass;
  pass.Start(batch);
  const std::span<const Term> terms = encoder.Look(event, pass);
  std::vector<double> shares(terms.size());
  rule.Apportion(terms, shares);

  // The terms are in the order that Encoder::Look documents.
  auto labels = LabelsOfKeys(batch);
  std::map<Label, v1::Share> by_label;
  double margin = rule.Margin(terms);
  explanation.set_probability(Probability(margin));
  size_t next = 0;
  const auto take = [&](const Label& label, size_t count) {
    const auto [found, added] = by_label.try_emplace(label);
    v1::Share& share = found->second;
    share.set_unknown((added || share.unknown()) && encoder.IsUnknown(terms[next]));
    for (; count > 0; --count) share.set_log_odds(share.log_odds() + shares[next++]);
  };
  for (const Batch::Number& number : batch.NumbersOf(event)) {
    take(labels[number.key], Encoder::kTermsPerNumber);
  }
  for (const Batch::Token& token : batch.TokensOf(event)) take(labels[token.key], 1);
  for (const Crosser::Cross& cross : pass.crosses()) {
    std::vector<std::string> features;
    std::vector<std::string> values;
    for (const Crosser::Factor* factor : cross.factors) {
      if (factor == nullptr) break;
      // A number may enter a found cross under a key of its own.
      const Label& label = labels[labels.contains(factor->key) ? factor->key : factor->field_key];
      features.push_back(label.feature);
      values.push_back(label.value);
    }
    take({fmt::to_string(fmt::join(features, "*")), fmt::to_string(fmt::join(values, "*"))}, 1);
  }
  if (batch.price_key != 0) take(labels[batch.price_key], 1);

  if (const double variance = rule.Score(terms, {}).variance; variance > 0) {
    explanation.set_probability_low(Probability(margin - kDeviationsFor95 * std::sqrt(variance)));
    explanation.set_probability_high(Probability(margin + kDeviationsFor95 * std::sqrt(variance)));
  }
  for (auto& [label, share] : by_label) {
    margin -= share.log_odds();
    share.set_feature(label.feature);
    share.set_value(label.value);
    *explanation.add_shares() = std::move(share);
  }
  explanation.set_base_log_odds(margin);
  auto& listed = *explanation.mutable_shares();
  std::stable_sort(listed.pointer_begin(), listed.pointer_end(), [](const auto* a, const auto* b) {
    return std::abs(a->log_odds()) > std::abs(b->log_odds());
  });
}

}  // namespace freshet
