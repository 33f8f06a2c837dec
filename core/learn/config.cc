#include "core/learn/config.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/learn/recent_ids.h"
#include "core/learn/rules.h"
#include "core/monitor/monitor.h"

namespace freshet {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;
constexpr size_t kMaxConfigBytes = 64 << 10;

uint32_t DefaultIdWindow(uint64_t max_memory_bytes) {
  return std::min<uint64_t>(200'000, max_memory_bytes / 8 / (2 * RecentIds::kBytesPerId));
}

size_t BytesForWindows(const v1::ModelConfig& config) {
  return Monitor::BytesFor(config.window()) + 2 * RecentIds::kBytesPerId * config.id_window();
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
  RETURN_IF_ERROR(ResolveRule(full));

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
  if (current.id_window() == DefaultIdWindow(current.max_memory_bytes())) merged.clear_id_window();
  DropSupersededSettings(changes, paths, merged);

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

size_t BytesForFeatures(const v1::ModelConfig& config) {
  const uint64_t for_calls = std::min(config.max_memory_bytes() / 16, 32 * kMebibyte);
  return config.max_memory_bytes() - for_calls - BytesForWindows(config);
}

}  // namespace freshet
