#include "core/fit/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace freshet::fit {

Sampler::Sampler(const Items& items, Sampling sampling, size_t batch_size,
                 std::span<const double> given, uint64_t seed)
    : random_(seed),
      even_(sampling == Sampling::kUniform || sampling == Sampling::kNice),
      order_(items.entries.size()) {
  const size_t count = order_.size();
  const bool nice = sampling == Sampling::kNice || sampling == Sampling::kImportanceNice;
  batch_size_ = nice ? std::min(batch_size, count) : 1;
  std::iota(order_.begin(), order_.end(), 0);
  sizes_.reserve(count);
  for (const Line& item : items.entries) sizes_.push_back(static_cast<double>(item.size() + 1));
  probabilities_.assign(count, static_cast<double>(batch_size_) / static_cast<double>(count));

  if (even_) {
    MeasureNorms(items, batch_size_ > 1 ? NiceOverlaps(items) : std::vector<double>());
    return;
  }
  const auto measure = [&] {
    MeasureNorms(items, batch_size_ > 1 ? BucketOverlaps(items) : std::vector<double>());
  };
  if (batch_size_ > 1) {
    random_.Shuffle(order_);
    Reweigh(std::vector<double>(count, 1));
  }
  measure();
  std::vector<double> importance = norms_;
  for (double& norm : importance) norm += items.stiffness;
  Reweigh(sampling == Sampling::kGiven ? given : importance);
  if (batch_size_ > 1) measure();
}

std::span<const uint32_t> Sampler::Bucket(size_t number) const {
  const auto start = [&](size_t bucket) {
    return &order_[0] + order_.size() * bucket / batch_size_;
  };
  return {start(number), start(number + 1)};
}

void Sampler::MeasureNorms(const Items& items, std::span<const double> overlaps) {
  std::vector<double> factors(items.line_weights.begin(), items.line_weights.end());
  if (!overlaps.empty()) factors.resize(items.lines, 1);
  for (size_t line = 0; line < overlaps.size(); ++line) factors[line] *= overlaps[line];

  norms_.assign(order_.size(), 0);
  for (size_t k = 0; k < norms_.size(); ++k) {
    if (factors.empty()) {
      norms_[k] = items.entries[k].SquaredNorm();
    } else {
      items.entries[k].ForEach(
          [&](uint32_t line, double x) { norms_[k] += factors[line] * x * x; });
    }
    if (!items.item_weights.empty()) norms_[k] *= items.item_weights[k];
  }
}

// β = 1 + (ω - 1)·(τ - 1) / (N - 1), where ω items are non-zero on the line.
std::vector<double> Sampler::NiceOverlaps(const Items& items) const {
  const double others =
      static_cast<double>(batch_size_ - 1) / static_cast<double>(order_.size() - 1);
  std::vector<double> overlaps(items.lines, 1 - others);
  for (const Line& item : items.entries) {
    item.ForEach([&](uint32_t line, double) { overlaps[line] += others; });
  }
  return overlaps;
}

// β = 1 + (1 - 1/b)·δ, where b buckets are non-zero on the line and δ sums its items' chances.
std::vector<double> Sampler::BucketOverlaps(const Items& items) const {
  struct Tally {
    double chances = 0;
    size_t buckets = 0, last_bucket = SIZE_MAX;
  };
  std::vector<Tally> tallies(items.lines);
  for (size_t bucket = 0; bucket < batch_size_; ++bucket) {
    for (const uint32_t k : Bucket(bucket)) {
      items.entries[k].ForEach([&](uint32_t line, double) {
        Tally& tally = tallies[line];
        tally.chances += probabilities_[k];
        tally.buckets += std::exchange(tally.last_bucket, bucket) != bucket ? 1 : 0;
      });
    }
  }
  std::vector<double> overlaps(items.lines);
  std::ranges::transform(tallies, overlaps.begin(), [](const Tally& tally) {
    return 1 + (1 - 1 / std::max(1.0, static_cast<double>(tally.buckets))) * tally.chances;
  });
  return overlaps;
}

void Sampler::Reweigh(std::span<const double> scores) {
  for (size_t bucket = 0; bucket < batch_size_; ++bucket) {
    double total = 0;
    for (const uint32_t k : Bucket(bucket)) total += scores[k];
    for (const uint32_t k : Bucket(bucket)) probabilities_[k] = scores[k] / total;
  }
}

std::span<const uint32_t> Sampler::Draw() {
  if (even_) {
    random_.Shuffle(order_);
    return order_;
  }
  const double per_step = std::inner_product(sizes_.begin(), sizes_.end(), &probabilities_[0], 0.0);
  const double steps = std::ceil(std::accumulate(sizes_.begin(), sizes_.end(), 0.0) / per_step);
  picks_.resize(static_cast<size_t>(steps));
  drawn_.resize(picks_.size() * batch_size_);
  for (size_t bucket = 0; bucket < batch_size_; ++bucket) {
    // Evenly spaced points on the items' chances, laid end to end.
    double reach = -random_.Uniform();
    size_t picked = 0;
    for (const uint32_t k : Bucket(bucket)) {
      reach += probabilities_[k] * steps;
      while (picked < picks_.size() && static_cast<double>(picked) < reach) picks_[picked++] = k;
    }
    std::fill(picks_.begin() + picked, picks_.end(), Bucket(bucket).back());
    random_.Shuffle(picks_);
    for (size_t step = 0; step < picks_.size(); ++step) {
      drawn_[step * batch_size_ + bucket] = picks_[step];
    }
  }
  return drawn_;
}

}  // namespace freshet::fit
