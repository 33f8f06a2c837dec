#include "core/learn/config.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/learn/recent_ids.h"
#include "core/monitor/monitor.h"

namespace freshet {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;
constexpr size_t kMaxConfigBytes = 64 << 10;

// Tests for the valid case, so that NaN fails.
absl::Status CheckRange(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return InvalidArgument("config.{} is {}; it must be from {} to {}", name, value, least, most);
}

absl::Status ResolveAdaptive(v1::ModelConfig& config) {
  if (config.has_learning_rate() || config.has_c1() || config.has_c2() || config.has_l2()) {
    return InvalidArgument(
        "rule \"adaptive\" sets its own step sizes; drop learning_rate, c1, c2 and l2, or choose "
        "rule \"sgd\"");
  }
  return absl::OkStatus();
}

absl::Status ResolveSgd(v1::ModelConfig& config) {
  const bool scheduled = config.has_c1() || config.has_c2();
  if (scheduled && (config.has_learning_rate() || config.has_c1() != config.has_c2())) {
    return InvalidArgument("rule \"sgd\" takes either learning_rate, or both c1 and c2");
  }
  if (scheduled) {
    RETURN_IF_ERROR(CheckRange("c1", config.c1(), 1e-12, 1e12));
    RETURN_IF_ERROR(CheckRange("c2", config.c2(), 1e-12, 1e15));
  } else {
    if (!config.has_learning_rate()) config.set_learning_rate(0.05);
    RETURN_IF_ERROR(CheckRange("learning_rate", config.learning_rate(), 1e-12, 1e6));
  }
  config.set_l2(config.l2());
  const double first_rate = scheduled ? config.c1() / config.c2() : config.learning_rate();
  if (!(config.l2() >= 0 && config.l2() * first_rate < 1)) {
    return InvalidArgument("config.l2 is {}; it must be at least 0 and below 1 / the step size, {}",
                           config.l2(), 1 / first_rate);
  }
  return absl::OkStatus();
}

struct RuleEntry {
  std::string_view name;
  absl::Status (*resolve)(v1::ModelConfig&);
  std::unique_ptr<Rule> (*make)(const v1::ModelConfig&);
};

// The first is the default.
constexpr RuleEntry kRules[] = {
    {"adaptive", ResolveAdaptive, [](const v1::ModelConfig&) { return MakeAdaptiveRule(); }},
    {"sgd", ResolveSgd,
     [](const v1::ModelConfig& config) {
       return MakeSgdRule({config.learning_rate(), config.c1(), config.c2(), config.l2()});
     }},
};

const RuleEntry* FindRule(std::string_view name) {
  if (name.empty()) return kRules;
  const RuleEntry* entry = std::ranges::find(kRules, name, &RuleEntry::name);
  return entry == std::end(kRules) ? nullptr : entry;
}

uint32_t DefaultIdWindow(uint64_t max_memory_bytes) {
  return std::min<uint64_t>(200'000, max_memory_bytes / 8 / (2 * RecentIds::kBytesPerId));
}

size_t BytesForWindows(const v1::ModelConfig& config) {
  return Monitor::BytesFor(config.window()) + 2 * RecentIds::kBytesPerId * config.id_window();
}

}  // namespace

absl::StatusOr<v1::ModelConfig> ResolveConfig(const v1::ModelConfig& config) {
  if (config.ByteSizeLong() > kMaxConfigBytes) {
    return InvalidArgument("the config is over the limit of {} bytes; list fewer names",
                           kMaxConfigBytes);
  }
  const RuleEntry* rule = FindRule(config.rule());
  if (rule == nullptr) {
    std::vector<std::string_view> names;
    for (const RuleEntry& entry : kRules) names.push_back(entry.name);
    return InvalidArgument("config.rule is {}; choose one of {}", Quoted(config.rule()),
                           fmt::join(names, ", "));
  }
  v1::ModelConfig full = config;
  full.set_rule(std::string(rule->name));
  RETURN_IF_ERROR(rule->resolve(full));

  if (!full.has_window()) full.set_window(1000);
  if (!full.has_max_memory_bytes()) full.set_max_memory_bytes(1024 * kMebibyte);
  if (!full.has_negative_sample_rate()) full.set_negative_sample_rate(1);
  const uint64_t cap = full.max_memory_bytes();
  if (!full.has_id_window()) full.set_id_window(DefaultIdWindow(cap));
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
  const auto replaces = [&](const std::string& field, bool set) {
    return set && (paths.empty() || std::ranges::count(paths, field) > 0);
  };
  if (current.id_window() == DefaultIdWindow(current.max_memory_bytes())) merged.clear_id_window();
  const bool new_rule = replaces("rule", changes.has_rule() || !paths.empty()) &&
                        FindRule(changes.rule()) != FindRule(current.rule());
  if (new_rule) merged.clear_l2();
  if (new_rule || replaces("c1", changes.has_c1())) merged.clear_learning_rate();
  if (new_rule || replaces("learning_rate", changes.has_learning_rate())) {
    merged.clear_c1();
    merged.clear_c2();
  }

  if (paths.empty()) {
    if (!changes.categorical().empty()) merged.clear_categorical();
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

std::unique_ptr<Rule> MakeRule(const v1::ModelConfig& config) {
  return FindRule(config.rule())->make(config);
}

size_t BytesForFeatures(const v1::ModelConfig& config) {
  const uint64_t for_calls = std::min(config.max_memory_bytes() / 16, 32 * kMebibyte);
  return config.max_memory_bytes() - for_calls - BytesForWindows(config);
}

}  // namespace freshet
