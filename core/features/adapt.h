#pragma once

#include "core/features/batch.h"

namespace freshet {

// Makes a batch that was built for one model fit another, which may ignore more names and take more
// numbers as categories. Its other settings for raw values must be the same.
void Adapt(const FeatureSpec& spec, Batch& batch);

}  // namespace freshet
