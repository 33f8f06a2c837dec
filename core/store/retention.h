#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace freshet {

struct SnapshotInfo {
  uint64_t id;
  uint64_t version;
  int64_t unix_seconds;
  uint64_t bytes;
};

inline constexpr size_t kKeptRecent = 3, kKeptHourly = 6, kKeptDaily = 7;

// Which of these snapshots, given newest first, to keep: the latest few, and the first of each of
// the latest hours and days (UTC) that have one.
std::vector<bool> ChooseKept(std::span<const SnapshotInfo> snapshots);

}  // namespace freshet
