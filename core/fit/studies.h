// Fits that are made to be measured: on held-out rows, against each other, and against their size.
#pragma once

#include <optional>

#include "core/fit/solve.h"

namespace freshet::fit {

struct HeldOut {
  double rows, loss;
  double baseline_loss;  // Of always answering the fitted rows' rate of yes.
};

struct Fit {
  Solution solution;  // Over all the rows.
  double training_loss;
  std::optional<HeldOut> held_out;  // Absent if the share is 0, or the rows are too few.
};

// Solves the whole problem. The held-out loss is that of a second, rougher fit, which leaves out
// `share` of the rows.
absl::StatusOr<Fit> FitAndTest(const Problem& problem, const SolveOptions& options, double share,
                               const Observer& observer = {});

struct Trace {
  struct Point {
    Checkpoint checkpoint;
    double held_out_loss;
  };

  Solution solution;  // Without its weights.
  std::vector<Point> points;
};

// Runs each of the Alternatives in turn, on all but `share` of the rows.
absl::StatusOr<std::vector<Trace>> Compare(const Problem& problem, const SolveOptions& options,
                                           double share, const Observer& observer = {});

struct LearningCurve {
  struct Point {
    size_t rows;
    double training_loss, validation_loss;
    bool converged;
  };

  std::vector<Point> points;  // Each has twice the rows of the one before.
  size_t validation_rows;
  double baseline_loss;
  bool more_data_helps;  // Otherwise more features would.
  std::string verdict;
};

// For a group of one. Every fit is validated on the same `share` of the rows. An `l2` of 0 gives
// each the default for its size.
absl::StatusOr<LearningCurve> TraceLearning(const Problem& problem, double l2,
                                            const SolveOptions& options, double share,
                                            const Observer& observer = {});

}  // namespace freshet::fit
