// The update rules that a model can name, and their settings.
#pragma once

#include <absl/status/status.h>

#include <memory>
#include <string>
#include <vector>

#include "core/learn/rule.h"
#include "freshet/v1/config.pb.h"

namespace freshet {

// Checks the rule's name and settings, and fills in their defaults.
absl::Status ResolveRule(v1::ModelConfig& config);

// Clears the rule's settings in `config` that `changes` supersedes (a rate, by a schedule).
// `paths` is as for MergeConfig.
void DropSupersededSettings(const v1::ModelConfig& changes, const std::vector<std::string>& paths,
                            v1::ModelConfig& config);

// For a resolved config.
std::unique_ptr<Rule> MakeRule(const v1::ModelConfig& config);

}  // namespace freshet
