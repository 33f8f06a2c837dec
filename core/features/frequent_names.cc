// The counters are Misra and Gries's: when there is no room for a new key, all lose one.

#include "core/features/frequent_names.h"

#include <unicode/utf8.h>

#include <cmath>
#include <random>

namespace freshet {
namespace {

constexpr size_t kCounters = 1024;
constexpr size_t kBytesPerCounter = 80, kBytesPerKeptName = 80 + 2 * FrequentNames::kMaxBytes;

// The first events are all sampled, and then one in this many. No call has many sampled.
constexpr uint64_t kFirstEvents = 1000, kEventsPerSample = 512;
constexpr size_t kMostPerBatch = 16, kMostPerFirstBatch = 200;

// A name is kept from this count, and this share of events. Counts halve at this many events.
constexpr float kLeastCount = 8, kLeastShare = 0.005, kMostEvents = 4096;

std::string Cut(std::string_view text) {
  size_t end = std::min(text.size(), FrequentNames::kMaxBytes);
  while (end < text.size() && end > 0 && U8_IS_TRAIL(text[end])) --end;
  return std::string(text.substr(0, end));
}

}  // namespace

void FrequentNames::Sample(size_t events, BatchBuilder& builder) const {
  thread_local std::minstd_rand random;
  size_t count = std::min(events, kMostPerFirstBatch);
  if (sampled_.load(std::memory_order_relaxed) >= kFirstEvents) {
    count = std::min((events + random() % kEventsPerSample) / kEventsPerSample, kMostPerBatch);
  }
  if (count > 0) builder.KeepNames(random() % (events - count + 1), count);
}

void FrequentNames::Count(const Batch& batch) {
  absl::flat_hash_map<uint64_t, const Batch::Name*> names;
  for (const Batch::Name& name : batch.names) names[name.key] = &name;
  const auto count_values = [&](const Batch::Event& event) {
    for (const Batch::Number& number : batch.NumbersOf(event)) {
      CountOne(names[number.key], Feature::Kind::kNumber, false, 1);
    }
    for (const Batch::Token& token : batch.TokensOf(event)) {
      CountOne(names[token.key], Feature::Kind::kToken, token.field != Batch::Token::kSparse,
               token.x);
    }
  };

  const std::lock_guard lock(mutex_);
  for (size_t i = batch.first_named; i < std::min(batch.end_named, batch.size()); ++i) {
    count_values(batch.context);
    count_values(batch.events[i]);
    if (batch.price_key != 0) {
      CountOne(names[batch.price_key], Feature::Kind::kPrice, false, batch.events[i].log_price);
    }
    ++sampled_;
    if (++events_ < kMostEvents) continue;
    events_ /= 2;
    Fade(0.5, 0.5);
  }
}

void FrequentNames::CountOne(const Batch::Name* name, Feature::Kind kind, bool has_value, float x) {
  if (name == nullptr) return;
  if (!counters_.contains(name->key) &&
      (counters_.size() == kCounters ||
       !charge_.Try((counters_.size() + 1) * kBytesPerCounter + named_ * kBytesPerKeptName))) {
    return Fade(1, 1);
  }
  Counter& counter = counters_[name->key];
  counter.kind = kind;
  ++counter.count;
  ++counter.seen;
  counter.sum += x;
  counter.squares += x * x;
  if (counter.name == nullptr && named_ < kMaxNames &&
      counter.count >= std::max(kLeastCount, kLeastShare * events_)) {
    counter.name = std::make_unique<Batch::Name>(
        Batch::Name{name->key, Cut(name->feature), has_value ? Cut(name->value) : ""});
    ++named_;
  }
}

void FrequentNames::Fade(float kept, float less) {
  for (auto at = counters_.begin(); at != counters_.end();) {
    Counter& counter = at->second;
    counter.count = counter.count * kept - less;
    for (float* sum : {&counter.seen, &counter.sum, &counter.squares}) *sum *= kept;
    if (counter.name != nullptr && counter.count < std::max(1.0F, kLeastShare * events_ / 2)) {
      counter.name = nullptr;
      --named_;
    }
    counter.count > 0 ? void(++at) : counters_.erase(at++);
  }
}

std::vector<FrequentNames::Feature> FrequentNames::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<Feature> features;
  for (const auto& [key, counter] : counters_) {
    if (counter.name == nullptr) continue;
    const double mean = counter.sum / counter.seen;
    features.push_back({counter.kind, key, counter.name->feature, counter.name->value,
                        std::min(1.0F, counter.seen / events_), mean,
                        std::sqrt(std::max(0.0, counter.squares / counter.seen - mean * mean))});
  }
  return features;
}

void FrequentNames::Clear() {
  const std::lock_guard lock(mutex_);
  counters_ = {};
  named_ = 0;
  events_ = 0;
  sampled_ = 0;
  charge_.Force(0);
}

}  // namespace freshet
