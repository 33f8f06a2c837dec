// From events to the figures of a window or a segment.
#pragma once

#include <span>

#include "core/monitor/metrics.h"
#include "core/monitor/sample.h"

namespace freshet {

// Sets all but the AUC and the reliability table.
void SetMeans(const Sums& sums, WindowFigures& figures);

// Sets those two, in time linear in the events.
void SetRanking(std::span<const Represented> events, WindowFigures& figures);

// Sets them all.
void SetFigures(std::span<const Represented> events, WindowFigures& figures);

}  // namespace freshet
