#pragma once

#include <vector>

#include "core/monitor/metrics.h"
#include "core/monitor/pyramid.h"
#include "core/monitor/scored.h"

namespace freshet {

// The losses to plot: over a model's whole life, and its latest at four resolutions.
class History {
 public:
  static constexpr size_t kMaxSpans = 256;

  // Adds the event that follows `before` others.
  void Add(uint64_t before, const Scored& event) {
    if ((before & (span_length_ - 1)) == 0) StartSpan(before);
    const double weight = event.weight;
    spans_.back().Add({weight, weight * event.loss, weight * event.baseline_loss});
  }

  void AddBlock(const Sums& block) {
    curves_.Push({block.weight, block.loss, block.baseline_loss});
  }

  // Fills in the history, the lifetime loss and any curve asked for, as of metrics.events.
  void Report(uint32_t curve_window, Metrics& metrics) const;

  static size_t BytesFor(uint64_t events);

  // What changed from when there were `since` events to when there were `until`.
  void Write(uint64_t since, StateWriter& out) const;
  void Read(uint64_t since, uint64_t until, StateReader& in);

 private:
  struct Losses {
    void Add(const Losses& other) {
      weight += other.weight;
      loss += other.loss;
      baseline_loss += other.baseline_loss;
    }
    bool valid() const { return AreSums(weight, loss, baseline_loss); }
    void AppendTo(std::vector<Metrics::Point>& points, uint64_t end) const;

    double weight, loss, baseline_loss;
  };
  using Curves = Pyramid<Losses, 10, 120, 4>;

  void StartSpan(uint64_t before);
  size_t FirstChanged(uint64_t since) const;

  std::vector<Losses> spans_;  // The last may be partly filled.
  uint64_t span_length_ = 1;
  Curves curves_;
};

}  // namespace freshet
