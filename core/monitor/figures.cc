#include "core/monitor/figures.h"

#include <bit>

namespace freshet {
namespace {

// Predictions in one bucket count as tied. That moves an AUC by less than about 0.001.
constexpr uint64_t kBuckets = 1024;
constexpr double kMostBins = 10;
constexpr double kLeastEventsPerBin = 20;

struct Bucket {
  void Add(const Bucket& other) {
    events += other.events;
    weight += other.weight;
    yes += other.yes;
    predicted += other.predicted;
  }

  double events = 0, weight = 0, yes = 0, predicted = 0;
};

// The bits of a positive float rise nearly as its logarithm does, so this is like the log-odds.
uint32_t Rank(const Represented& one) {
  const float probability = one.event.probability();
  return std::bit_cast<uint32_t>(probability / std::max(1 - probability, 1e-8F));
}

// From the lowest predictions to the highest, in equal steps between the two.
std::vector<Bucket> Buckets(std::span<const Represented> events) {
  uint32_t low = UINT32_MAX;
  uint32_t high = 0;
  for (const Represented& one : events) {
    low = std::min(low, Rank(one));
    high = std::max(high, Rank(one));
  }
  const uint64_t scale = (kBuckets << 32) / (uint64_t{high - low} + 1);
  std::vector<Bucket> buckets(kBuckets);
  for (const Represented& one : events) {
    const double weight = one.event.weight;
    buckets[(Rank(one) - low) * scale >> 32].Add(
        {one.count, weight, weight * one.event.label(), weight * one.event.probability()});
  }
  std::erase_if(buckets, [](const Bucket& bucket) { return bucket.events == 0; });
  return buckets;
}

}  // namespace

void SetMeans(const Sums& sums, WindowFigures& figures) {
  figures.window_events = Count(sums.events);
  figures.rolling_log_loss = sums.Mean(sums.loss);
  figures.baseline_log_loss = sums.Mean(sums.baseline_loss);
  figures.log_loss_standard_error = sums.LossError();
  figures.normalised_entropy = Ratio(sums.loss, sums.baseline_loss);
  figures.calibration = Ratio(sums.predicted, sums.yes);
  figures.positive_rate = sums.Mean(sums.yes);
}

void SetRanking(std::span<const Represented> events, WindowFigures& figures) {
  const std::vector<Bucket> buckets = Buckets(events);
  Bucket all;
  double no = 0;
  double ordered_pairs = 0;
  for (const Bucket& bucket : buckets) {
    const double tied = bucket.weight - bucket.yes;
    ordered_pairs += bucket.yes * (no + tied / 2);
    no += tied;
    all.Add(bucket);
  }
  figures.auc = Ratio(ordered_pairs, all.yes * no);

  // Bins of about equal weight. Their counts are differences, so that rounding loses no event.
  const double bins = std::clamp(std::floor(all.events / kLeastEventsPerBin), 1.0, kMostBins);
  Bucket bin, passed;
  uint32_t listed = 0;
  double next = 1;
  for (const Bucket& bucket : buckets) {
    bin.Add(bucket);
    passed.Add(bucket);
    const double reached = Ratio(passed.weight * bins, all.weight);
    const bool last = &bucket == &buckets.back();
    if (bin.weight <= 0 || (!last && (reached < next || next >= bins))) continue;
    const uint32_t before = std::exchange(listed, Count(passed.events));
    figures.reliability.push_back(
        {listed - before, bin.predicted / bin.weight, bin.yes / bin.weight});
    next = std::floor(reached) + 1;
    bin = {};
  }
}

void SetFigures(std::span<const Represented> events, WindowFigures& figures) {
  Sums sums;
  for (const Represented& one : events) {
    sums.Add(one.event);
    sums.events += one.count - 1;
  }
  SetMeans(sums, figures);
  SetRanking(events, figures);
}

}  // namespace freshet
