#pragma once

#include <cstdint>

#include "core/base/pages.h"

namespace freshet {

using Slot = uint32_t;
inline constexpr Slot kNoSlot = UINT32_MAX;

// Finds the slots that may hold a key: open addressing over 8-byte entries, each a slot and 32
// bits of hash. Keys live with the slots, so the caller confirms a match.
class SlotIndex {
  struct Entry;

 public:
  // Entries per slot, so that a full index is 60% loaded.
  static constexpr double kEntriesPerSlot = 1 / 0.6;

  // An index for up to `slots` slots.
  explicit SlotIndex(size_t slots = 0);

  // The same, holding all that `smaller` does.
  SlotIndex(size_t slots, const SlotIndex& smaller);

  void Swap(SlotIndex& other);

  size_t bytes() const { return size_ * sizeof(Entry); }

  // Guesses slots, mostly without a branch. Valid until the index is swapped.
  class Guesser {
   public:
    void Prefetch(uint64_t key) const {
      const Entry* home = entries + Home(Tag(key));
      PrefetchLine(home);
      PrefetchLine(home + kGuessed - 1);
    }

    // Nearly always the key's slot, if it has one; else 0 or another's.
    Slot Guess(uint64_t key) const {
      const uint32_t tag = Tag(key);
      const Entry* home = entries + Home(tag);
      Slot slot = 0;
#pragma GCC unroll 4
      for (size_t i = 0; i < kGuessed; ++i) {
        const Entry entry = home[i];
        slot = entry.tag == tag ? entry.slot : slot;
      }
      if (slot != 0) [[likely]] {
        return slot;
      }
      for (home += kGuessed - 1; home->tag != 0 && home->tag != tag;) ++home;
      return home->slot;
    }

    uint32_t Tag(uint64_t key) const { return static_cast<uint32_t>((key * multiplier) >> 32) | 1; }
    size_t Home(uint32_t tag) const { return (tag * size) >> 32; }

    const Entry* entries;
    size_t size;
    uint64_t multiplier;
  };

  Guesser guesser() const { return {entries(), size_, multiplier_}; }

  // The first slot listed under the key's hash that `matches(slot)`, or kNoSlot.
  template <typename Matches>
  Slot Find(uint64_t key, Matches matches) const {
    const uint32_t tag = Tag(key);
    for (size_t at = Home(tag);; at = Next(at)) {
      const Entry entry = entries()[at];
      if (entry.tag == tag && matches(entry.slot)) return entry.slot;
      if (entry.tag == 0) return kNoSlot;
    }
  }

  void Insert(uint64_t key, Slot slot) { Place({Tag(key), slot}); }

  // The pair must be present.
  void Erase(uint64_t key, Slot slot);

 private:
  static constexpr size_t kGuessed =
      4;  // Entries that Guess looks at in one go. As many spare ones end the array.

  struct Entry {
    uint32_t tag;  // 0 for a free entry.
    Slot slot;
  };

  Entry* entries() const { return pages_.as<Entry>(); }
  uint32_t Tag(uint64_t key) const { return guesser().Tag(key); }
  size_t Home(uint32_t tag) const { return guesser().Home(tag); }
  size_t Next(size_t at) const { return at + 1 == size_ ? 0 : at + 1; }

  void Place(Entry entry) {
    size_t at = Home(entry.tag);
    while (entries()[at].tag != 0) at = Next(at);
    entries()[at] = entry;
  }

  Pages pages_;
  size_t size_;

  // Random, so that nobody can choose feature values that pile up in one place.
  // No result depends on it.
  uint64_t multiplier_;
};

}  // namespace freshet
