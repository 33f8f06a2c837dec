#include "core/learn/explanation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "core/base/loss.h"

namespace freshet {
namespace {

// A feature and its value.
using Label = std::pair<std::string_view, std::string_view>;

// What each key of the event's numbers and tokens stands for.
absl::flat_hash_map<uint64_t, Label> LabelsOfKeys(const Batch& batch) {
  absl::flat_hash_map<uint64_t, Label> labels;
  labels.reserve(batch.names.size());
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
  absl::flat_hash_map<Label, v1::Share*> by_label;
  by_label.reserve(labels.size() + pass.crosses().size());
  std::deque<std::string> joined;  // The labels of crosses.
  double margin = rule.Margin(terms);
  explanation.set_probability(Probability(margin));
  size_t next = 0;
  const auto take = [&](const Label& label, size_t count) {
    const auto [found, added] = by_label.try_emplace(label);
    if (added) {
      found->second = explanation.add_shares();
      found->second->mutable_feature()->assign(label.first);
      found->second->mutable_value()->assign(label.second);
    }
    v1::Share& share = *found->second;
    share.set_unknown((added || share.unknown()) && encoder.IsUnknown(terms[next]));
    for (; count > 0; --count) share.set_log_odds(share.log_odds() + shares[next++]);
  };
  for (const Batch::Number& number : batch.NumbersOf(event)) {
    take(labels[number.key], Encoder::kTermsPerNumber);
  }
  for (const Batch::Token& token : batch.TokensOf(event)) take(labels[token.key], 1);
  for (const Crosser::Cross& cross : pass.crosses()) {
    std::vector<std::string_view> features;
    std::vector<std::string_view> values;
    for (const Crosser::Factor* factor : cross.factors) {
      if (factor == nullptr) break;
      // A number may enter a found cross under a key of its own.
      const Label& label = labels[labels.contains(factor->key) ? factor->key : factor->field_key];
      features.push_back(label.first);
      values.push_back(label.second);
    }
    take({joined.emplace_back(fmt::to_string(fmt::join(features, "*"))),
          joined.emplace_back(fmt::to_string(fmt::join(values, "*")))},
         1);
  }
  if (batch.price_key != 0) take(labels[batch.price_key], 1);

  if (const double variance = rule.Score(terms, {}).variance; variance > 0) {
    explanation.set_probability_low(Probability(margin - kDeviationsFor95 * std::sqrt(variance)));
    explanation.set_probability_high(Probability(margin + kDeviationsFor95 * std::sqrt(variance)));
  }
  auto& listed = *explanation.mutable_shares();
  std::vector<std::pair<double, v1::Share*>> order;  // Sizes lie together, which sorts faster.
  order.reserve(listed.size());
  for (v1::Share& share : listed) {
    margin -= share.log_odds();
    order.emplace_back(-std::abs(share.log_odds()), &share);
  }
  explanation.set_base_log_odds(margin);
  std::ranges::stable_sort(order, [](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::tie(a.second->feature(), a.second->value()) <
           std::tie(b.second->feature(), b.second->value());
  });
  std::ranges::transform(order, listed.pointer_begin(), [](const auto& one) { return one.second; });
}

}  // namespace freshet
