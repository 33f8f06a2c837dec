#pragma once

#include <cstdint>
#include <memory>

#include "core/base/ring.h"
#include "core/base/state_stream.h"
#include "core/monitor/diagnosis.h"
#include "core/monitor/history.h"
#include "core/monitor/metrics.h"
#include "core/monitor/segments.h"

namespace freshet {

// Scores a model's predictions, over a window and over its life, and diagnoses it, in bounded
// memory. Its state depends only on the calls made. Not thread-safe. See docs/monitoring.md.
class Monitor {
 public:
  // `window` is the least window.
  explicit Monitor(size_t window);

  // Scores a probability, strictly between 0 and 1, given before the event was learned. `weight`
  // is how many events of all traffic it stands for.
  void Record(double probability, bool label, double weight, const SegmentValue& segment = {});

  uint64_t events() const { return latest_.total(); }

  // The state that Report gives unless its options say that something has stopped.
  ModelState state() const { return diagnosis_.state(); }

  Metrics Report(const ReportOptions& options = {}) const;

  // Settings are not saved: before a Read, set them as they were at the Write.
  void SetWindow(size_t window);

  // An empty name turns segments off. A new one forgets the values seen.
  void SetSegmentFeature(std::string_view name);

  // The most memory used after this many events, which may be UINT64_MAX.
  static size_t BytesFor(uint64_t events, size_t window, bool segments);

  // Writes what has changed since events() was `since`: everything, for 0.
  void Write(uint64_t since, StateWriter& out) const;

  // Takes what Write wrote. What it has already had changes nothing.
  void Read(StateReader& in);

 private:
  void EndBlock();
  Sums SumOfLatest(size_t count) const;
  void ReadParts(uint64_t since, uint64_t until, StateReader& in);

  size_t window_;
  std::string segment_feature_;

  Ring<Scored> latest_;  // The least window, and at least a block.
  EventSample sample_;
  BlockSums blocks_;
  History history_;
  std::unique_ptr<Segments> segments_;
  ChangeDetector detector_;
  Diagnosis diagnosis_;

  // Sums that fade over about one window: the recent base rate.
  struct {
    double yes = 0, all = 0;
    double kept = 1;
    std::array<float, 2> losses = {};  // Of predicting it, by label.
  } base_;
};

}  // namespace freshet
