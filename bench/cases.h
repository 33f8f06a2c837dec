// The benchmarks. Each starts what it needs, prints its tables and cleans up.
#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>

#include "bench/vw.h"

namespace freshet::bench {

struct Settings {
  size_t Scaled(double count) const { return static_cast<size_t>(std::max(1.0, count * scale)); }
  double TrialSeconds() const { return std::max(0.02, 2 * scale); }

  // Whether to leave out trials that take long at any scale.
  bool brief() const { return scale < 0.1; }

  double scale = 1;  // Multiplies every size and duration.
  int repetitions = 5;
  std::string data;  // The folder that FolderCase reads.
  Vw vw;
};

// file_cases.cc
absl::Status ReplayCase(const Settings& settings);
absl::Status FolderCase(const Settings& settings);

// The labelled files in a folder.
absl::StatusOr<std::set<std::filesystem::path>> ListStreams(const std::string& folder);

// fit_cases.cc
absl::Status FitAccuracyCase(const Settings& settings);
absl::Status FitKnownCase(const Settings& settings);
absl::Status FitSpeedCase(const Settings& settings);
absl::Status FitThreadsCase(const Settings& settings);

// rule_cases.cc
absl::Status RulesCase(const Settings& settings);
absl::Status WarmCase(const Settings& settings);

// stream_cases.cc
absl::Status StreamCase(const Settings& settings);
absl::Status DownsamplingCase(const Settings& settings);

// call_cases.cc
absl::Status UnaryCase(const Settings& settings);
absl::Status BatchCase(const Settings& settings);
absl::Status SnapshotCase(const Settings& settings);

// cluster_cases.cc
absl::Status ClusterCase(const Settings& settings);
absl::Status FailoverCase(const Settings& settings);

// http_cases.cc
absl::Status JsonCase(const Settings& settings);
absl::Status ScrapeCase(const Settings& settings);

// monitor_cases.cc
absl::Status DiagnosisCase(const Settings& settings);
absl::Status MonitorCase(const Settings& settings);

// decision_cases.cc
absl::Status PricingCase(const Settings& settings);
absl::Status VwPricingCase(const Settings& settings);
absl::Status RankingCase(const Settings& settings);
absl::Status DelayCase(const Settings& settings);
absl::Status DecideCase(const Settings& settings);

// size_cases.cc
absl::Status MemoryCase(const Settings& settings);
absl::Status CapCase(const Settings& settings);
absl::Status ModelsCase(const Settings& settings);
absl::Status RestartCase(const Settings& settings);

}  // namespace freshet::bench
