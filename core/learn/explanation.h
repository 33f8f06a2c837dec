#pragma once

#include "core/learn/encoder.h"
#include "freshet/v1/explain.pb.h"

namespace freshet {

// Fills all but the version, for the first event of a batch that was built with its names.
void ExplainEvent(const Batch& batch, const Encoder& encoder, const Rule& rule,
                  v1::ExplainResponse& explanation);

}  // namespace freshet
