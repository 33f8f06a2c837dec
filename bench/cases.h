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

inline constexpr const char* kRuleNames[] = {"adaptive", "sgd",    "minibatch", "asgd",
                                             "2sgd",     "sgd-qn", "ftrl"};

struct Settings {
  size_t Scaled(double count) const { return static_cast<size_t>(std::max(1.0, count * scale)); }
  double TrialSeconds() const { return std::max(0.02, 2 * scale * longer); }

  // Whether to leave out trials that take long at any scale.
  bool brief() const { return scale < 0.1; }

  double scale = 1;   // Multiplies every size and duration.
  double longer = 1;  // Multiplies the durations of timed calls again.
  int repetitions = 5;
  std::string data;  // The folder that FolderCase reads.
  Vw vw;
};

// bulk_cases.cc
absl::Status ShapesCase(const Settings& settings);
absl::Status FormatsCase(const Settings& settings);
absl::Status LearnersCase(const Settings& settings);
absl::Status FittingCase(const Settings& settings);

// call_cases.cc
absl::Status CallsCase(const Settings& settings);
absl::Status CallShapesCase(const Settings& settings);
absl::Status BatchesCase(const Settings& settings);

// decision_call_cases.cc
absl::Status DecisionsCase(const Settings& settings);

// busy_cases.cc
absl::Status ConcurrencyCase(const Settings& settings);
absl::Status LargeCase(const Settings& settings);

// sharing_cases.cc
absl::Status SharingCase(const Settings& settings);

// scaling_cases.cc
absl::Status ScalingCase(const Settings& settings);

// file_cases.cc
absl::Status FolderCase(const Settings& settings);

// The labelled files in a folder.
absl::StatusOr<std::set<std::filesystem::path>> ListStreams(const std::string& folder);

// accuracy_cases.cc
absl::Status AccuracyCase(const Settings& settings);

// fit_cases.cc
absl::Status FitAccuracyCase(const Settings& settings);
absl::Status FitKnownCase(const Settings& settings);
absl::Status FitSpeedCase(const Settings& settings);
absl::Status FitThreadsCase(const Settings& settings);

// rule_cases.cc
absl::Status RulesCase(const Settings& settings);
absl::Status WarmCase(const Settings& settings);

// downsampling_cases.cc
absl::Status DownsamplingCase(const Settings& settings);

// cluster_cases.cc
absl::Status ClusterCase(const Settings& settings);
absl::Status FailoverCase(const Settings& settings);

// scrape_cases.cc
absl::Status ScrapeCase(const Settings& settings);

// monitor_cases.cc
absl::Status DiagnosisCase(const Settings& settings);
absl::Status MonitorCase(const Settings& settings);

// decision_cases.cc
absl::Status PricingCase(const Settings& settings);
absl::Status VwPricingCase(const Settings& settings);
absl::Status RankingCase(const Settings& settings);
absl::Status DelayCase(const Settings& settings);

// size_cases.cc
absl::Status MemoryCase(const Settings& settings);
absl::Status CapCase(const Settings& settings);
absl::Status ModelsCase(const Settings& settings);

}  // namespace freshet::bench
