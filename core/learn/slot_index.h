#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/base/pages.h"

namespace freshet {

using Slot = uint32_t;
inline constexpr Slot kNoSlot = UINT32_MAX;

// Finds the slots that may hold a key. An entry is a slot and 32 bits of hash, and lies in its home
// bucket, one cache line; or if that is full, in the first after it that is not. Keys live with the
// slots, so the caller confirms a match.
class SlotIndex {
  static constexpr size_t kPerBucket = 8;

  // Its entries come first, and the rest of it is zeros.
  struct alignas(64) Bucket {
    using Four = uint32_t __attribute__((vector_size(16)));

    static Four Load(const uint32_t* from) {
      Four four;
      std::memcpy(&four, from, sizeof four);
      return four;
    }

    // With no branch: all the bits of `low` and `high` where the eight `among` equal `wanted`.
    static uint32_t Select(const uint32_t* among, uint32_t wanted, Four low, Four high) {
      Four found = (low & (Load(among) == wanted)) | (high & (Load(among + 4) == wanted));
      found |= __builtin_shufflevector(found, found, 2, 3, 0, 1);
      found |= __builtin_shufflevector(found, found, 1, 0, 3, 2);
      return found[0];
    }

    // The number of the entry that has this tag: 0 if none has, and any other number if several
    // have.
    uint32_t Match(uint32_t tag) const {
      return Select(tags, tag, Load(numbers), Load(numbers + 4));
    }

    // Where the number first is, or kPerBucket.
    size_t PlaceOf(uint32_t number) const {
      return std::countr_zero(Select(numbers, number, Four{1, 2, 4, 8}, Four{16, 32, 64, 128}) |
                              256);
    }

    size_t size() const { return PlaceOf(0); }
    bool full() const { return tags[kPerBucket - 1] != 0; }

    uint32_t tags[kPerBucket];     // Never 0.
    uint32_t numbers[kPerBucket];  // 1 + the slot.
  };

 public:
  // So that a full index is half loaded.
  static constexpr double kBytesPerSlot = sizeof(Bucket) / (0.5 * kPerBucket);

  // An index for up to `slots` slots.
  explicit SlotIndex(size_t slots = 0);

  // The same, holding all that `smaller` does.
  SlotIndex(size_t slots, const SlotIndex& smaller);

  void Swap(SlotIndex& other);

  size_t bytes() const { return size_ * sizeof(Bucket); }

  // Guesses slots, mostly without a branch. Valid until the index is swapped.
  class Guesser {
   public:
    // Guess in stages, for many keys at once. The first starts loading the home bucket.
    struct Probe {
      // It looks only in the home bucket, and has no branch.
      Slot Guess() const { return home->Match(tag) - 1; }

      // Whether the key may be in a later bucket. If so, the next is worth loading.
      bool MayOverflow() const { return home->full(); }
      void PrefetchNext() const { PrefetchLine(home + 1); }

      const Bucket* home;
      uint32_t tag;
    };
    Probe Prefetch(uint64_t key) const {
      const Probe probe{buckets + Home(Tag(key)), Tag(key)};
      PrefetchLine(probe.home);
      return probe;
    }

    // Nearly always the key's slot, if it has one, and else kNoSlot. It may be any number.
    Slot Guess(uint64_t key) const {
      const uint32_t tag = Tag(key);
      size_t at = Home(tag);
      const uint32_t number = buckets[at].Match(tag);
      if (number != 0) [[likely]] {
        return number - 1;
      }
      while (buckets[at].full()) {
        at = Next(at);
        if (const uint32_t later = buckets[at].Match(tag); later != 0) return later - 1;
      }
      return kNoSlot;
    }

    uint32_t Tag(uint64_t key) const { return static_cast<uint32_t>((key * multiplier) >> 32) | 1; }
    size_t Home(uint32_t tag) const { return (tag * size) >> 32; }
    size_t Next(size_t at) const { return at + 1 == size ? 0 : at + 1; }

    const Bucket* buckets;
    size_t size;
    uint64_t multiplier;
  };

  Guesser guesser() const { return {buckets(), size_, multiplier_}; }

  // The first slot listed under the key's hash that `matches(slot)`, or kNoSlot. That may be asked
  // about any number.
  template <typename Matches>
  Slot Find(uint64_t key, Matches matches) const {
    const Guesser guess = guesser();
    if (const Slot slot = guess.Guess(key); slot == kNoSlot || matches(slot)) return slot;
    const uint32_t tag = guess.Tag(key);
    for (size_t at = guess.Home(tag);; at = guess.Next(at)) {
      const Bucket& bucket = buckets()[at];
      for (size_t i = 0; i < kPerBucket; ++i) {
        if (bucket.tags[i] == tag && matches(bucket.numbers[i] - 1)) return bucket.numbers[i] - 1;
      }
      if (!bucket.full()) return kNoSlot;
    }
  }

  void Insert(uint64_t key, Slot slot) { Place(guesser().Tag(key), slot + 1); }

  // The pair must be present.
  void Erase(uint64_t key, Slot slot);

 private:
  Bucket* buckets() const { return pages_.as<Bucket>(); }

  void Place(uint32_t tag, uint32_t number) {
    size_t at = guesser().Home(tag);
    while (buckets()[at].full()) at = guesser().Next(at);
    Bucket& bucket = buckets()[at];
    const size_t place = bucket.size();
    bucket.tags[place] = tag;
    bucket.numbers[place] = number;
  }

  Pages pages_;
  size_t size_;

  // Random, so that nobody can choose feature values that pile up in one place.
  // No result depends on it.
  uint64_t multiplier_;
};

}  // namespace freshet
