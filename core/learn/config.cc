#include "core/learn/config.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/learn/cross_search.h"
#include "core/learn/pricing_rule.h"
#include "core/learn/recent_ids.h"
#include "core/learn/rules.h"
#include "core/monitor/monitor.h"

namespace freshet {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;
constexpr size_t kMaxConfigBytes = 64 << 10;

constexpr std::string_view kPricingRule = "pricing";

absl::Status ResolvePricing(v1::ModelConfig& config) {
  if (config.rule() == kPricingRule) config.clear_rule();
  v1::ModelConfig defaults;
  RETURN_IF_ERROR(ResolveRule(defaults));
  if (!ResolveRule(config).ok() || config.rule() != defaults.rule()) {
    return InvalidArgument(
        "a model with config.price_feature has its own rule, which needs no tuning; drop `rule` "
        "and "
        "its settings");
  }
  if (config.auto_crosses() > 0) {
    return InvalidArgument(
        "a model with config.price_feature finds no crosses; drop auto_crosses, and name any that "
        "it needs in `crosses`");
  }
  config.set_rule(std::string(kPricingRule));
  return absl::OkStatus();
}

uint32_t DefaultAutoCrosses(std::string_view rule) { return rule == "adaptive" ? 6 : 0; }

uint32_t DefaultIdWindow(uint64_t max_memory_bytes) {
  return std::min<uint64_t>(200'000, max_memory_bytes / 8 / (2 * RecentIds::kBytesPerId));
}

size_t BytesForWindows(const v1::ModelConfig& config) {
  return Monitor::BytesFor(UINT64_MAX, config.window(), !config.segment_feature().empty()) +
         2 * RecentIds::kBytesPerId * config.id_window();
}

}  // namespace

absl::Status CheckRange(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return InvalidArgument("config.{} is {}; it must be from {} to {}", name, value, least, most);
}

absl::StatusOr<v1::ModelConfig> ResolveConfig(const v1::ModelConfig& config) {
  if (config.ByteSizeLong() > kMaxConfigBytes) {
    return InvalidArgument("the config is over the limit of {} bytes; list fewer names",
                           kMaxConfigBytes);
  }
  v1::ModelConfig full = config;
  RETURN_IF_ERROR(full.price_feature().empty() ? ResolveRule(full) : ResolvePricing(full));

  if (!full.has_window()) full.set_window(1000);
  if (!full.has_max_memory_bytes()) full.set_max_memory_bytes(1024 * kMebibyte);
  if (!full.has_negative_sample_rate()) full.set_negative_sample_rate(1);
  const uint64_t cap = full.max_memory_bytes();
  if (!full.has_id_window()) full.set_id_window(DefaultIdWindow(cap));
  if (!full.has_feedback_window_seconds()) full.set_feedback_window_seconds(600);
  if (!full.has_auto_crosses()) full.set_auto_crosses(DefaultAutoCrosses(full.rule()));
  if (!full.has_keep_names()) full.set_keep_names(true);
  if (!full.has_max_decision_bytes()) full.set_max_decision_bytes(256 * kMebibyte);
  RETURN_IF_ERROR(
      CheckRange("feedback_window_seconds", full.feedback_window_seconds(), 0.1, 30 * 86400));
  RETURN_IF_ERROR(
      CheckRange("max_decision_bytes", static_cast<double>(full.max_decision_bytes()), 0, 1e12));
  RETURN_IF_ERROR(CheckRange("auto_crosses", full.auto_crosses(), 0, Crosser::kMaxFound));
  RETURN_IF_ERROR(CheckRange("window", full.window(), 10, 1e6));
  RETURN_IF_ERROR(CheckRange("max_memory_bytes", static_cast<double>(cap), kMebibyte, 1e12));
  RETURN_IF_ERROR(CheckRange("negative_sample_rate", full.negative_sample_rate(), 1e-4, 1));
  RETURN_IF_ERROR(CheckRange("id_window", full.id_window(), 1, 1e8));
  if (BytesForWindows(full) > cap / 2) {
    return InvalidArgument(
        "config.window and config.id_window need {} bytes, over half of max_memory_bytes ({}); "
        "lower them or raise it",
        BytesForWindows(full), cap);
  }
  return full;
}

absl::StatusOr<v1::ModelConfig> MergeConfig(const v1::ModelConfig& current,
                                            const v1::ModelConfig& changes,
                                            const std::vector<std::string>& paths) {
  using google::protobuf::util::FieldMaskUtil;
  v1::ModelConfig merged = current;
  if (current.id_window() == DefaultIdWindow(current.max_memory_bytes())) merged.clear_id_window();
  if (current.auto_crosses() == DefaultAutoCrosses(current.rule())) merged.clear_auto_crosses();
  if (merged.rule() == kPricingRule) merged.clear_rule();
  DropSupersededSettings(changes, paths, merged);

  if (paths.empty()) {
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    v1::ModelConfig::GetReflection()->ListFields(changes, &fields);
    for (const auto* field : fields) v1::ModelConfig::GetReflection()->ClearField(&merged, field);
    merged.MergeFrom(changes);
    return merged;
  }
  google::protobuf::FieldMask mask;
  for (const std::string& path : paths) {
    if (!FieldMaskUtil::IsValidPath<v1::ModelConfig>(path) || path.empty()) {
      return InvalidArgument("update_mask names {}; list fields of ModelConfig, such as \"window\"",
                             Quoted(path));
    }
    mask.add_paths(path);
  }
  FieldMaskUtil::MergeOptions options;
  options.set_replace_repeated_fields(true);
  FieldMaskUtil::MergeMessageTo(changes, mask, options, &merged);
  return merged;
}

absl::Status CheckShadowChange(const v1::ModelConfig& before, const v1::ModelConfig& after) {
  if (std::ranges::is_permutation(before.text(), after.text()) &&
      before.price_feature() == after.price_feature() &&
      before.segment_feature() == after.segment_feature() &&
      before.negative_sample_rate() == after.negative_sample_rate()) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "a shadow gets events as its source has encoded them, so it cannot differ in text, "
      "price_feature, segment_feature or negative_sample_rate; leave those out");
}

void MatchSource(const v1::ModelConfig& source, v1::ModelConfig& shadow) {
  const auto include = [](const auto& names, auto& list) {
    for (const std::string& name : names) {
      if (std::ranges::count(list, name) == 0) *list.Add() = name;
    }
  };
  include(source.categorical(), *shadow.mutable_categorical());
  include(source.ignore(), *shadow.mutable_ignore());
  *shadow.mutable_text() = source.text();
  shadow.set_negative_sample_rate(source.negative_sample_rate());
  shadow.set_feedback_window_seconds(source.feedback_window_seconds());
  shadow.set_max_decision_bytes(source.max_decision_bytes());
  shadow.set_keep_names(source.keep_names());
  shadow.clear_segment_feature();
  if (source.has_segment_feature()) shadow.set_segment_feature(source.segment_feature());
}

size_t BytesForFeatures(const v1::ModelConfig& config) {
  const uint64_t for_calls = std::min(config.max_memory_bytes() / 16, 32 * kMebibyte);
  const size_t for_rule = config.price_feature().empty()
                              ? MakeRule(config)->bulk_state().bytes.size()
                              : sizeof(PricingRule);
  const size_t for_search = config.auto_crosses() > 0 ? CrossSearch::Bytes() : 0;
  return config.max_memory_bytes() - for_calls - for_rule - for_search - BytesForWindows(config);
}

}  // namespace freshet
