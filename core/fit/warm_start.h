#pragma once

#include "core/fit/dataset.h"

namespace freshet::fit {

// A model under the default rule that answers as `weights` do, and goes on learning from there.
// `curvatures` is Problem::Curvatures at those weights, and `features` is as the data was read
// with.
absl::StatusOr<std::unique_ptr<Model>> WarmStart(const v1::ModelConfig& features,
                                                 const Dataset& data, const Problem& problem,
                                                 std::span<const double> weights,
                                                 std::span<const double> curvatures);

}  // namespace freshet::fit
