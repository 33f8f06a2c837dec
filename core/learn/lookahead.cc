#include "core/learn/lookahead.h"

namespace freshet {
namespace {

// Their buckets and slots fit the first level of cache.
constexpr size_t kTokensAhead = 256;

}  // namespace

void Lookahead::Start(const Batch& batch) {
  const Batch::Event& last = batch.events.empty() ? batch.context : batch.events.back();
  tokens_ = {batch.tokens.data(), last.first_token + last.token_count};
  end_ = 0;
  if (const size_t most = batch.widest_event + kTokensAhead; guesses_.size() < most) {
    probes_.resize(most);
    guesses_.resize(most);
    strays_.resize(most);
  }
}

void Lookahead::Advance(const Batch::Event& event, const SlotTable& table) {
  first_ = event.first_token;
  end_ = std::min(first_ + event.token_count + kTokensAhead, tokens_.size());
  const std::span tokens = tokens_.subspan(first_, end_ - first_);
  const SlotTable::Finder finder(table);
  SlotIndex::Guesser::Probe* const probes = probes_.data();
  const std::span guesses(guesses_.data(), tokens.size());

  for (size_t i = 0; i < tokens.size(); ++i) probes[i] = finder.Prefetch(tokens[i].key);

  uint32_t* stray = strays_.data();
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Slot guess = guesses[i] = probes[i].Guess();
    *stray = i;
    stray += static_cast<int>(guess == kNoSlot) & static_cast<int>(probes[i].MayOverflow());
  }
  const std::span strays(strays_.data(), stray);
  for (const uint32_t i : strays) probes[i].PrefetchNext();
  for (const Slot guess : guesses) finder.Near(guess).Prefetch();
  for (const uint32_t i : strays) guesses[i] = finder.Hint(tokens[i].key).slot();

  // The batch was probably written by another core.
  for (size_t i = end_; i < std::min(end_ + kTokensAhead, tokens_.size()); i += 4) {
    PrefetchLine(&tokens_[i]);
  }
}

}  // namespace freshet
