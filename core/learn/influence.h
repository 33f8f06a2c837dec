#pragma once

#include <span>
#include <vector>

#include "core/features/frequent_names.h"
#include "core/learn/encoder.h"
#include "freshet/v1/explain.pb.h"

namespace freshet {

// How much each of these features that the model knows moves its predictions, the most first.
std::vector<v1::Influence> MeasureInfluence(std::span<const FrequentNames::Feature> features,
                                            const Encoder& encoder, const Rule& rule);

}  // namespace freshet
