#pragma once

#include <string>
#include <vector>

#include "bench/measure.h"
#include "tests/fit/reference.h"
#include "tests/support/temp_dir.h"

namespace freshet::bench {

using Words = std::vector<std::string>;

// One problem in a LIBSVM file, for either program to solve. Each run gives `seconds`, from start
// to exit, and the `objective` and `held_out` loss of the weights that it wrote.
class FitTrial {
 public:
  // `rows` must outlive it.
  FitTrial(const reference::Examples& rows, double l2, reference::Examples held_out = {});

  // Also gives `passes`, `converged` and `solve_seconds`. It holds no rows out unless told to.
  absl::StatusOr<Figures> Freshet(const Words& flags) const;

  absl::StatusOr<Figures> Liblinear(const reference::Liblinear& settings) const;

 private:
  Figures Judge(const reference::Weights& weights, double seconds) const;

  const reference::Examples& rows_;
  const reference::Examples held_out_;
  const double l2_;
  const TempDir folder_;
  const std::string path_;
};

// The numbers and bools (as 1 and 0) of what `freshet ARGUMENTS... --json` prints, and `seconds`.
absl::StatusOr<Figures> FreshetFigures(Words arguments);

// The flags for each solver and sampling, and a name for such flags.
std::vector<Words> AllMethods();
std::string MethodName(const Words& flags);

}  // namespace freshet::bench
