// `freshet fit` and `freshet curve`, given their flags.
#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>

#include "cli/subcommands.h"
#include "core/fit/solve.h"

namespace freshet::cli {

// `curve` has only some of these.
struct FitFlags {
  FileFlags file;
  v1::ModelConfig features;
  bool no_intercept = false;
  std::optional<double> l2;
  fit::SolveOptions options;
  std::string probabilities;
  double holdout = 0.1;
  bool compare = false;
  std::string weights, out, plot;
  bool json = false;

  // Every member runs the command, and the first alone prints and writes.
  fit::Group* group = &fit::Group::Alone();
};

absl::Status Fit(const FitFlags& flags);
absl::Status Curve(const FitFlags& flags);

// The whole of a program that has only `fit`, run by each member of `group`. Returns its exit code.
int RunFitProgram(int argc, char** argv, fit::Group& group);

}  // namespace freshet::cli
