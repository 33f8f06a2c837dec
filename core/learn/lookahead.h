#pragma once

#include <vector>

#include "core/features/batch.h"
#include "core/learn/slot_table.h"

namespace freshet {

// Looks up a batch's tokens a few hundred at a time, one stage after another, so that the cache
// misses of each stage overlap. Reusing one avoids allocation.
class Lookahead {
 public:
  void Start(const Batch& batch);

  // The likely slot of each of the event's tokens, for Finder::Near. The table may change
  // between calls, but no event may come before the last one asked for.
  const Slot* GuessesOf(const Batch::Event& event, const SlotTable& table) {
    if (event.first_token + event.token_count > end_) Advance(event, table);
    return guesses_.data() + (event.token_count > 0 ? event.first_token - first_ : 0);
  }

 private:
  void Advance(const Batch::Event& event, const SlotTable& table);

  std::span<const Batch::Token> tokens_;
  size_t first_ = 0, end_ = 0;  // The tokens that have guesses.
  std::vector<SlotIndex::Guesser::Probe> probes_;
  std::vector<Slot> guesses_;
  std::vector<uint32_t> strays_;  // Those that may lie past their home bucket.
};

}  // namespace freshet
