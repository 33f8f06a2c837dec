#include "core/monitor/evidence.h"

namespace freshet {
namespace {

constexpr double kWidestWindow = 1e6;

}  // namespace

Evidence::Evidence(const BlockSums& blocks, const Sums& open) {
  Sums sums = open;
  if (open.events > 0 || blocks.end() == 0) spans_[count_++] = sums;
  uint64_t next = blocks.end();  // What is left, in items of the level.
  for (int level = 0; level <= BlockSums::kTop; ++level) {
    // Each level but the top stops where an item of the next one ends.
    const uint64_t step = level == BlockSums::kTop ? 1 : BlockSums::Span(1);
    const uint64_t first = (blocks.begin(level) + step - 1) / step * step;
    for (; next > first; --next) {
      sums.Add(blocks.at(level, next - 1));
      spans_[count_++] = sums;
    }
    next /= step;
  }
}

const Sums& Evidence::Within(double events) const {
  return *(std::ranges::upper_bound(spans().subspan(1), events, {}, &Sums::events) - 1);
}

const Sums& Evidence::Window(size_t least) const {
  return Shortest([&](const Sums& sums) {
    return sums.events >= static_cast<double>(least) && IsWideEnough(sums, least);
  });
}

bool IsWideEnough(const Sums& sums, size_t least) {
  if (sums.events >= kWidestWindow) return true;
  // Whoever asks for less than 1,000 events gets as much more noise as that implies.
  const double share = std::min(1.0, static_cast<double>(least) / 1000);
  return sums.Rarer() >= 100 * share &&
         sums.LossError() * std::sqrt(share) <= 0.1 * sums.Mean(sums.baseline_loss);
}

}  // namespace freshet
