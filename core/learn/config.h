// Checks a ModelConfig and works out what follows from it.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "freshet/v1/config.pb.h"

namespace freshet {

// Refuses a setting that is out of range, or NaN.
absl::Status CheckRange(std::string_view name, double value, double least, double most);

// `config` with every default filled in, or INVALID_ARGUMENT naming the setting, its value and
// what is allowed.
absl::StatusOr<v1::ModelConfig> ResolveConfig(const v1::ModelConfig& config);

// A resolved `current` with the fields in `paths` replaced by those of `changes`, or with no paths,
// the fields that `changes` sets. Settings that a change supersedes (a rate, by a schedule) are
// dropped.
absl::StatusOr<v1::ModelConfig> MergeConfig(const v1::ModelConfig& current,
                                            const v1::ModelConfig& changes,
                                            const std::vector<std::string>& paths);

// What a resolved config's memory cap leaves for features, once the metrics, the ids and a stream's
// buffers have room.
size_t BytesForFeatures(const v1::ModelConfig& config);

}  // namespace freshet
