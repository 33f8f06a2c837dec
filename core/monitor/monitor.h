#pragma once

#include <cstdint>
#include <vector>

#include "core/base/ring.h"
#include "core/base/state_stream.h"

namespace freshet {

// The figures of the Convergence message, which documents them.
struct Metrics {
  struct Point {
    uint64_t events;
    double log_loss, baseline_log_loss;
  };

  uint64_t events = 0;
  uint32_t window_events = 0;
  double rolling_log_loss = 0, baseline_log_loss = 0, lifetime_log_loss = 0;
  double calibration = 0, positive_rate = 0;
  std::vector<Point> history;
};

// What a report depends on, apart from the events.
struct ReportOptions {
  uint32_t curve_window = 0;  // As in GetConvergenceRequest.

  bool labels_stopped = false;     // Predictions go on, but nothing has been learned for long.
  bool positives_stopped = false;  // As DecisionCounts.silences_paused.
  bool has_learning_rate = false;  // The rule has a step size that users set.
};

// Scores a model's predictions, over a window and over its life, in bounded memory.
// Not thread-safe.
class Monitor {
 public:
  static constexpr size_t kMaxHistory = 256;

  explicit Monitor(size_t window) : window_(window) {}

  // Scores a probability, strictly between 0 and 1, given before the event was learned.
  void Record(double probability, bool label, double weight);

  uint64_t events() const { return window_.total(); }
  Metrics Report(const ReportOptions& options = {}) const;

  void SetWindow(size_t window) { window_.SetCapacity(window); }

  // The most memory used with a window holding this many events.
  static size_t BytesFor(size_t window_events);

  // Writes what has changed since events() was `since`: everything, for 0.
  void Write(uint64_t since, StateWriter& out) const;
  void Read(StateReader& in);

 private:
  struct Scored {
    float loss, baseline_loss, weight;
    float signed_probability;  // Negative for a "no".
  };

  // Weighted sums over a span of events.
  struct Sums {
    void Add(const Sums& other);
    double weight, loss, baseline_loss;
  };

  // Events per span of the history, after this many events.
  static uint64_t SpanLength(uint64_t events);

  Ring<Scored> window_;
  std::vector<Sums> history_;  // The last span may be partly filled.

  // Sums that fade over about one window: the recent base rate.
  struct {
    double positives = 0, all = 0;
  } recent_;
};

}  // namespace freshet
