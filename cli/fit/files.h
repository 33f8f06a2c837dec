// The files that `fit` reads and writes.
#pragma once

#include "cli/fit/fit.h"
#include "core/fit/dataset.h"

namespace freshet::cli {

struct Input {
  fit::Dataset data;
  std::vector<std::string> names;  // Of the columns, if the flags need them.
};

// Reads this member's share of the file, parsing on a second thread.
absl::StatusOr<Input> ReadInput(const FitFlags& flags);

// Those of --probabilities, in the order of the solver's items.
absl::StatusOr<std::vector<double>> ReadProbabilities(const FitFlags& flags, const Input& input);

// Refuses, before the work is done, outputs that cannot be written or would replace another file
// of the command.
absl::Status CheckOutputs(const FitFlags& flags);

// A failure leaves what was at `path` as it was.
absl::Status SaveText(std::string_view text, const std::string& path);
absl::Status SaveModel(const Model& model, const std::string& path);

std::string WeightLines(std::span<const std::string> names, std::span<const double> weights);

}  // namespace freshet::cli
