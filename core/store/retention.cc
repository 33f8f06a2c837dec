#include "core/store/retention.h"

#include <algorithm>

namespace freshet {

std::vector<bool> ChooseKept(std::span<const SnapshotInfo> snapshots) {
  std::vector<bool> kept(snapshots.size());
  std::fill_n(kept.begin(), std::min(kKeptRecent, kept.size()), true);
  for (auto [seconds, left] : {std::pair(3600, kKeptHourly), std::pair(86400, kKeptDaily)}) {
    for (size_t i = 0; i < snapshots.size() && left > 0; ++i) {
      if (i + 1 == snapshots.size() ||
          snapshots[i + 1].unix_seconds / seconds != snapshots[i].unix_seconds / seconds) {
        kept[i] = true;
        --left;
      }
    }
  }
  return kept;
}

}  // namespace freshet
