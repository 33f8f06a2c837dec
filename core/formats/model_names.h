// Matching a file's names with those of the model that it is read for.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <vector>

#include "core/formats/event_reader.h"

namespace freshet {

// What the model has learned each of exactly these names as, however many they are.
absl::StatusOr<std::vector<LearnedAs>> AskModel(std::span<const std::string> names,
                                                const ReaderOptions& options);

struct ModelName {
  std::string name;
  std::string suffix;  // The part of a date to ask about, such as ".weekday". Empty for others.
  LearnedAs learned = LearnedAs::kNothing;
  bool declared = false;  // The model's settings mention it.
};

// Respells each name as the model's settings have it or as the model learned it, where that differs
// only in case and is not another of `names`, and fills in `learned` and `declared`.
absl::Status MatchNames(std::span<ModelName> names, const ReaderOptions& options);

}  // namespace freshet
