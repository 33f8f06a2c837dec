// What a Monitor reports. The Convergence message documents each figure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

// Numbered as Convergence.State.
enum class ModelState : uint32_t {
  kWarmingUp = 1,
  kImproving,
  kConverged,
  kNoSignal,
  kDiverging,
  kDrift,
  kStalled,
};

// As in Convergence.State: "WARMING_UP".
std::string_view StateName(ModelState state);

// Of the events in the window, or of those in one segment.
struct WindowFigures {
  struct Bin {
    uint64_t events;
    double predicted, observed;
  };

  uint32_t window_events = 0;
  double rolling_log_loss = 0, baseline_log_loss = 0, log_loss_standard_error = 0;
  double normalised_entropy = 0, auc = 0, calibration = 0, positive_rate = 0;
  std::vector<Bin> reliability;
};

struct Metrics : WindowFigures {
  struct Point {
    uint64_t events;
    double log_loss, baseline_log_loss;
  };

  struct Segment : WindowFigures {
    std::string value;  // Valid UTF-8, and different for each segment.
    bool other = false;
  };

  uint64_t events = 0;
  ModelState state = ModelState::kWarmingUp;
  std::string advice;
  double lifetime_log_loss = 0;
  std::vector<Segment> segments;
  std::vector<Point> history, curve;
  uint32_t curve_window = 0;
};

// What a report depends on, apart from the events.
struct ReportOptions {
  uint32_t curve_window = 0;  // As in GetConvergenceRequest.

  bool labels_stopped = false;     // Predictions go on, but nothing has been learned for long.
  bool positives_stopped = false;  // As DecisionCounts.silences_paused.
  bool has_learning_rate = false;  // The rule has a step size that users set.
};

}  // namespace freshet
