#pragma once

#include <cstdint>
#include <string>

#include "core/base/state_stream.h"
#include "core/monitor/pyramid.h"

namespace freshet {

// Compares the losses of a shadow and its source on the same events, in bounded memory. It judges
// by the later half of them, up to about half a million, so that a shadow's first steps are
// forgotten. Not thread-safe.
class Comparison {
 public:
  // Numbered as in the Comparison message.
  enum class Verdict { kTooCloseToTell = 1, kShadowIsBetter, kShadowIsWorse };

  // The figures of the Comparison message, which documents them.
  struct Result {
    uint64_t events = 0;
    double shadow_log_loss = 0, source_log_loss = 0;
    double difference = 0, difference_low = 0, difference_high = 0;
    Verdict verdict = Verdict::kTooCloseToTell;
    std::string advice;
  };

  // Both probabilities are strictly between 0 and 1, and were given before the event was learned.
  // `weight` is as for Monitor::Record.
  void Record(double shadow_probability, double source_probability, bool label, double weight);

  uint64_t events() const { return batches_.end(); }
  Result Report() const;

  // The most memory used.
  static size_t Bytes() { return Batches::BytesFor(UINT64_MAX); }

  // Writes what has changed since events() was `since`: everything, for 0.
  void Write(uint64_t since, StateWriter& out) const;

  // Takes what Write wrote. What it has already had changes nothing.
  void Read(StateReader& in);

 private:
  // Sums over consecutive events.
  struct Batch {
    void Add(const Batch& other);
    bool valid() const;

    double weight, shadow_loss, source_loss;
    double yes_events, no_events;  // Of those with any weight.
  };
  static constexpr uint64_t kMostBatches = 32;
  using Batches = Pyramid<Batch, 4, kMostBatches, 8>;

  Batches batches_;
};

}  // namespace freshet
