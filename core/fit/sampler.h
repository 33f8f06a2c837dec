// Which items each step of NSync or dual-free SDCA updates, and how far it may move them. NSync's
// items are columns and its lines are rows; for SDCA they swap. After Richtárik and Takáč (2015)
// and Csiba and Richtárik (2018).
#pragma once

#include <span>
#include <vector>

#include "core/fit/random.h"
#include "core/fit/sparse_matrix.h"

namespace freshet::fit {

enum class Sampling {
  kUniform,
  kImportance,      // In proportion to u + K.
  kNice,            // τ distinct items a step, uniformly.
  kImportanceNice,  // One item from each of τ buckets, by importance.
  kAdaptive,        // As kImportance, until Reweigh.
  kGiven,
};

class Sampler {
 public:
  // A weight multiplies its item's or line's squared entries. No weights means 1 each.
  struct Items {
    std::span<const Line> entries;
    size_t lines;
    std::span<const double> item_weights = {}, line_weights = {};
    double stiffness;  // K
  };

  // `batch_size` is τ, for the two nice forms. `given` holds a number above zero for each item.
  Sampler(const Items& items, Sampling sampling, size_t batch_size, std::span<const double> given,
          uint64_t seed);

  size_t batch_size() const { return batch_size_; }

  // The chance that a step holds each item.
  std::span<const double> probabilities() const { return probabilities_; }

  // u: each item's squared norm, raised by its overlap with those that may share its step, so that
  // E|Σ h·item|² over a step is at most Σ p·u·h².
  std::span<const double> norms() const { return norms_; }

  // For steps of one item: makes the chances proportional to `scores`, which are above zero.
  void Reweigh(std::span<const double> scores);

  // A pass's steps, batch_size() items each, though the last may be short. They hold about as many
  // non-zeros as all the items do. Each item comes as often as its chance says, give or take one,
  // in random order; that converges faster than independent draws.
  std::span<const uint32_t> Draw();

 private:
  std::span<const uint32_t> Bucket(size_t number) const;
  void MeasureNorms(const Items& items, std::span<const double> overlaps);
  std::vector<double> NiceOverlaps(const Items& items) const;
  std::vector<double> BucketOverlaps(const Items& items) const;

  Random random_;
  size_t batch_size_;
  bool even_;                    // All chances are equal, and there are no buckets.
  std::vector<uint32_t> order_;  // The items, bucket after bucket.
  std::vector<double> sizes_, probabilities_, norms_;
  std::vector<uint32_t> drawn_, picks_;
};

}  // namespace freshet::fit
