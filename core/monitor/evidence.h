#pragma once

#include <array>
#include <span>

#include "core/monitor/pyramid.h"
#include "core/monitor/scored.h"

namespace freshet {

// Sums over blocks of events, coarser as they age. They reach back about 1.6 million events.
inline constexpr size_t kSumsKept = 16, kSumLevels = 6;
using BlockSums = Pyramid<Sums, 4, kSumsKept, kSumLevels>;

// The recent past as a series of ever longer spans that all end now.
class Evidence {
 public:
  // `open` has the events after the last whole block.
  explicit Evidence(const BlockSums& blocks, const Sums& open = {});

  // From the shortest. Never empty.
  std::span<const Sums> spans() const { return {spans_.data(), count_}; }

  // The shortest span that passes a test, or else the longest.
  template <typename Test>
  const Sums& Shortest(Test test) const {
    return *std::find_if(spans().begin(), spans().end() - 1, test);
  }

  // The longest span of at most this many events, or else the shortest.
  const Sums& Within(double events) const;

  // The shortest span that is wide enough to be the window, if the least window is `least`.
  const Sums& Window(size_t least) const;

 private:
  std::array<Sums, kSumsKept * kSumLevels> spans_;
  size_t count_ = 0;
};

// Whether these events are as precise as a window of `least` events is meant to be.
bool IsWideEnough(const Sums& sums, size_t least);

}  // namespace freshet
