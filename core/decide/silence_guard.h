#pragma once

#include <algorithm>
#include <cstdint>

namespace freshet {

// Judges whether a run of decisions with no "yes" is too long to be chance, as when a click feed
// has broken. Decisions are numbered in the order made, from 1. It is saved as its bytes.
class SilenceGuard {
 public:
  // Gives the share of "yes" to expect until one has been seen, or 0 if there is no telling.
  void Expect(double positive_rate) {
    mean_gap_ = positive_rate > 0 ? 1 / positive_rate : kUnknownGap;
  }

  // Notes a decision that had a "yes". Call it in order of number.
  void Pass(uint64_t number) {
    const double gap = std::min(static_cast<double>(number - last_positive_), LongestRun());
    gaps_ = std::min(gaps_ + 1, kGapsRemembered);
    mean_gap_ += (gap - mean_gap_) / gaps_;
    last_positive_ = number;
  }

  uint64_t last_positive() const { return last_positive_; }

  // Whether it is unbelievable that so many decisions in a row have no "yes"; and whether it is
  // unusual enough to wait and see.
  bool TooLong(int64_t run) const { return static_cast<double>(run) > LongestRun(); }
  bool Suspicious(int64_t run) const { return TooLong(3 * run); }

 private:
  static constexpr double kUnknownGap = 250;
  static constexpr double kGapsRemembered = 200;

  // By chance, a run of 16 mean gaps follows one "yes" in nine million. The bar is higher while the
  // mean is uncertain, and never so low that one stubborn user reaches it.
  static constexpr double kMeanGaps = 16, kShortestRun = 50;

  double LongestRun() const {
    return std::max(kShortestRun, kMeanGaps * mean_gap_ * (1 + 4 / std::max(gaps_, 1.0)));
  }

  uint64_t last_positive_ = 0;
  double mean_gap_ = kUnknownGap;
  double gaps_ = 0;
};

}  // namespace freshet
