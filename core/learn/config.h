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

// A shadow is sent events as its source has encoded them. So of the settings for raw values, it can
// differ only by ignoring more names and taking more as categories.

// INVALID_ARGUMENT if `after` changes a setting that a shadow cannot.
absl::Status CheckShadowChange(const v1::ModelConfig& before, const v1::ModelConfig& after);

// Gives `shadow` what it must have of its source's settings, and those that only a model that
// answers has a use for.
void MatchSource(const v1::ModelConfig& source, v1::ModelConfig& shadow);

// What a resolved config's memory cap leaves for features, once the metrics, the ids and a stream's
// buffers have room.
size_t BytesForFeatures(const v1::ModelConfig& config);

}  // namespace freshet
