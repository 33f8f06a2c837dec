#include "core/features/feature_spec.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/features/canonical.h"

namespace freshet {
namespace {

std::vector<std::string> NamesIn(std::string_view cross) {
  std::vector<std::string> names = absl::StrSplit(std::string(cross), '*');
  for (std::string& name : names) name = CanonicalText(name);
  return names;
}

}  // namespace

absl::StatusOr<FeatureSpec> FeatureSpec::From(const v1::ModelConfig& config) {
  FeatureSpec spec;
  spec.keeps_names_ = !config.has_keep_names() || config.keep_names();
  const auto traits = [&spec](const std::string& name) -> Traits& {
    return spec.traits_[Hash(CanonicalText(name))];
  };
  for (const std::string& name : config.categorical()) traits(name).categorical = true;
  for (const std::string& name : config.text()) traits(name).categorical = traits(name).text = true;
  for (const std::string& name : config.ignore()) spec.has_ignored_ = traits(name).ignored = true;
  for (const std::string& name : config.context()) spec.has_context_ = traits(name).context = true;
  if (const std::string& name = config.segment_feature(); !name.empty()) {
    traits(name).categorical = traits(name).segment = true;
  }
  if (const std::string& name = config.price_feature(); !name.empty()) {
    traits(name).price = true;
    spec.price_name_ = CanonicalText(name);
    spec.price_key_ = Hash(spec.price_name_);
  }
  if (config.crosses_size() > static_cast<int>(kMaxCrosses)) {
    return InvalidArgument("config.crosses has {} entries and the limit is {}; list fewer",
                           config.crosses_size(), kMaxCrosses);
  }
  for (const std::string& cross : config.crosses()) RETURN_IF_ERROR(spec.AddCross(cross));
  if (spec.price_key_ != 0) RETURN_IF_ERROR(spec.CheckAgreement(spec.price_name_));
  return spec;
}

absl::Status FeatureSpec::AddCross(std::string_view text) {
  const std::vector<std::string> names = NamesIn(text);
  Cross cross;
  for (const std::string& name : names) {
    if (name.empty() || names.size() < 2 || names.size() > kMaxCrossNames ||
        std::ranges::count(names, name) > 1) {
      return InvalidArgument(
          "config.crosses has {}; join 2 to {} different names with \"*\", as in \"origin*tier\"",
          Quoted(text), kMaxCrossNames);
    }
    cross.push_back(Hash(name));
    traits_[cross.back()].crossed = true;
    RETURN_IF_ERROR(CheckAgreement(name));
  }
  const auto same = [&](const Cross& other) { return std::ranges::is_permutation(other, cross); };
  if (std::ranges::none_of(crosses_, same)) crosses_.push_back(std::move(cross));
  return absl::OkStatus();
}

absl::Status FeatureSpec::CheckAgreement(std::string_view name) const {
  const Traits traits = TraitsOf(name, Hash(name));
  if (traits.price && (traits.crossed || traits.context)) {
    return InvalidArgument(
        "the price feature {} cannot be crossed, and need not be: every feature already changes "
        "the sensitivity to price",
        Quoted(name));
  }
  if (traits.ignored || (traits.price && traits.categorical)) {
    return InvalidArgument("feature {} is {} but also {}; drop one of those settings", Quoted(name),
                           traits.price ? "the price" : "in config.crosses",
                           traits.ignored ? "ignored" : "declared a category, text or the segment");
  }
  return absl::OkStatus();
}

FeatureSpec::Traits FeatureSpec::TraitsOf(uint64_t key) const {
  if (traits_.empty()) return {};
  const auto found = traits_.find(key);
  return found == traits_.end() ? Traits() : found->second;
}

FeatureSpec::Traits FeatureSpec::TraitsOf(std::string_view name, uint64_t key) const {
  Traits traits = TraitsOf(key);
  if (!has_ignored_) return traits;
  for (const uint64_t parent : ParentKeys(name)) traits.ignored |= TraitsOf(parent).ignored;
  return traits;
}

std::vector<uint64_t> ParentKeys(std::string_view name) {
  std::vector<uint64_t> keys;
  for (size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    keys.push_back(Hash(name.substr(0, dot)));
  }
  return keys;
}

std::vector<std::string> NamesReadAsText(const v1::ModelConfig& config) {
  std::vector<std::string> names;
  for (const auto* list : {&config.categorical(), &config.text(), &config.ignore()}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  if (!config.segment_feature().empty()) names.push_back(config.segment_feature());
  return names;
}

}  // namespace freshet
