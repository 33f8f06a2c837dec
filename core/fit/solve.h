// Minimises a Problem with a solver chosen by name.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/fit/problem.h"

namespace freshet::fit {

inline constexpr size_t kMostSecondOrderColumns = 1000;

// Messages call these by their flags in `freshet fit`.
struct SolveOptions {
  std::string solver = "auto";
  std::string sampling = {};  // For nsync and dfsdca. Empty for the solver's default.

  // In place of `sampling`: a number above zero for each column (nsync) or row (dfsdca).
  std::optional<std::vector<double>> probabilities = {};

  // The rows of a mini-batch, or the τ of a nice sampling.
  std::optional<uint32_t> batch_size = {};

  // Stop once the gap is this share of the objective. The default suits the solver.
  std::optional<double> tolerance = {};

  // Stop after this many. The default is as many as take a few minutes.
  std::optional<uint64_t> passes = {};

  size_t threads = 1;
  uint64_t seed = 1;
};

struct Checkpoint {
  uint64_t passes;
  double seconds;  // Of the solver's own work, without the checks.
  double objective;
  double gap;  // By how much `objective` may exceed the minimum.
};

struct Solution {
  std::string solver, sampling;
  std::string reason;  // Why "auto" chose them.
  std::vector<double> weights;
  Checkpoint end;
  double tolerance;
  bool converged;
  bool gap_is_bound;  // Otherwise it is estimated from the objective's trend.
};

struct Observer {
  std::function<void(const Checkpoint&, std::span<const double> weights)> see = {};
  bool closely = false;  // Check often enough to draw a curve, and not only to stop.
};

// Refuses options that no problem could make right.
absl::Status CheckOptions(const SolveOptions& options, int group_size = 1);

// Refuses options that do not suit this one.
absl::Status CheckFits(const Problem& problem, const SolveOptions& options);

// The same problem and options give the same weights, bit for bit.
absl::StatusOr<Solution> Solve(const Problem& problem, const SolveOptions& options,
                               const Observer& observer = {});

// `options` with "auto" replaced by a solver and sampling, and the reason for them.
std::pair<SolveOptions, std::string> ResolveAuto(const Problem& problem, SolveOptions options);

// Whether the solver keeps all its threads busy.
bool IsMapReduce(std::string_view solver);

// Each solver and sampling that can take the problem and that `options` does not rule out.
std::vector<SolveOptions> Alternatives(const Problem& problem, const SolveOptions& options);

}  // namespace freshet::fit
