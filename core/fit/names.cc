#include "core/fit/names.h"

#include "core/base/hash.h"

namespace freshet::fit {
namespace {

std::string OnOneLine(std::string name) {
  const bool plain =
      std::ranges::none_of(name, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  return plain ? std::move(name) : fmt::format("{:?}", name);
}

}  // namespace

EventSink& NameCollector::InFrontOf(EventSink& next, const Batch& batch) {
  next_ = &next;
  batch_ = &batch;
  return *this;
}

EventSink::Field NameCollector::Intern(std::string_view name) {
  const Field field = next_->Intern(name);
  const auto [entry, added] = feature_of_name_.try_emplace(std::string(name), features_.size());
  if (added) features_.emplace_back(name);
  if (feature_of_field_.size() <= field) feature_of_field_.resize(field + 1);
  feature_of_field_[field] = entry->second;
  return field;
}

void NameCollector::AddNumber(Field field, double value) {
  next_->AddNumber(field, value);
  if (batch_->fields[field].kind == FieldKind::kCategory) {
    Note(feature_of_field_[field], fmt::to_string(value + 0.0));
  }
}

void NameCollector::AddCategory(Field field, std::string_view value) {
  next_->AddCategory(field, value);
  Note(feature_of_field_[field], value);
}

void NameCollector::AddSparse(std::string_view name, double value) {
  next_->AddSparse(name, value);
  Note(kSparse, name);
}

void NameCollector::Note(uint32_t feature, std::string_view text) {
  const uint64_t hash = Hash(text) + feature * kGoldenRatio;
  if (seen_.insert(hash).second) values_.push_back({feature, std::string(text)});
}

// A builder is shown each value alone, to see what keys it makes of it.
absl::flat_hash_map<uint64_t, std::string> NameCollector::NamesOfKeys(
    const std::shared_ptr<const FeatureSpec>& spec) const {
  absl::flat_hash_map<uint64_t, std::string> names(values_.size());
  BatchBuilder builder;
  Batch batch;
  for (const std::string& feature : features_) {
    builder.Start(spec, Purpose::kPredict, batch);
    const Field field = builder.Intern(feature);
    names[batch.fields[field].key] = feature;
  }
  for (const Value& value : values_) {
    builder.Start(spec, Purpose::kPredict, batch);
    builder.KeepNames();
    if (value.feature == kSparse) {
      builder.AddSparse(value.text, 1);
    } else {
      builder.AddCategory(builder.Intern(features_[value.feature]), value.text);
    }
    for (const Batch::Name& name : batch.names) {
      names[name.key] =
          value.feature == kSparse ? value.text : features_[value.feature] + "=" + name.value;
    }
  }
  return names;
}

std::vector<std::string> NameCollector::Name(const Dataset& data,
                                             const std::shared_ptr<const FeatureSpec>& spec,
                                             Group& group) const {
  absl::flat_hash_map<uint64_t, std::string> known = NamesOfKeys(spec);
  for (const auto& [key, origin] : data.origins) {
    std::string name;
    for (const uint64_t factor : origin.factors) name += (name.empty() ? "" : "*") + known[factor];
    known[key] = origin.knot ? fmt::format("{}@{:+.3g}", name, *origin.knot) : name;
  }
  std::vector<std::string> names(data.keys.size());
  for (size_t j = 0; j < names.size(); ++j) names[j] = OnOneLine(std::move(known[data.keys[j]]));
  if (data.intercept) names[0] = "(intercept)";
  if (group.size() == 1) return names;

  std::string own;
  for (const std::string& name : names) own += name + '\n';
  for (const std::string& lines : group.Gather(own)) {
    size_t start = 0;
    for (std::string& name : names) {
      const size_t end = lines.find('\n', start);
      if (name.empty()) name = lines.substr(start, end - start);
      start = end + 1;
    }
  }
  return names;
}

}  // namespace freshet::fit
