#include "core/learn/slot_index.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/random_id.h"

namespace freshet {
namespace {

uint64_t Multiplier() {
  static const uint64_t multiplier = RandomId();
  return multiplier;
}

}  // namespace

SlotIndex::SlotIndex(size_t slots)
    : size_(static_cast<size_t>(static_cast<double>(slots) * kBytesPerSlot / sizeof(Bucket)) + 1),
      multiplier_(Multiplier()) {
  pages_.Grow(bytes());
}

// Buckets lie in order of tag in both, so this runs through memory in order. It keeps its own count
// of each bucket's entries, since reading a bucket just after writing part of it would stall.
SlotIndex::SlotIndex(size_t slots, const SlotIndex& smaller) : SlotIndex(slots) {
  const Guesser guess = guesser();
  std::vector<uint8_t> sizes(size_);
  constexpr size_t kChunk = 32;
  for (size_t first = 0; first < smaller.size_; first += kChunk) {
    uint32_t tags[kChunk * kPerBucket], numbers[kChunk * kPerBucket];
    size_t count = 0;  // Gathered without a branch, since how many a bucket has is unpredictable.
    for (size_t at = first; at < std::min(first + kChunk, smaller.size_); ++at) {
      const Bucket& bucket = smaller.buckets()[at];
      std::memcpy(tags + count, bucket.tags, sizeof bucket.tags);
      std::memcpy(numbers + count, bucket.numbers, sizeof bucket.numbers);
      count += bucket.size();
    }
    for (size_t i = 0; i < count; ++i) {
      size_t at = guess.Home(tags[i]);
      while (sizes[at] == kPerBucket) at = guess.Next(at);
      const size_t place = sizes[at]++;
      buckets()[at].tags[place] = tags[i];
      buckets()[at].numbers[place] = numbers[i];
    }
  }
}

void SlotIndex::Swap(SlotIndex& other) {
  pages_.Swap(other.pages_);
  std::swap(size_, other.size_);
}

void SlotIndex::Erase(uint64_t key, Slot slot) {
  const Guesser guess = guesser();
  size_t at = guess.Home(guess.Tag(key));
  size_t place = 0;
  while ((place = buckets()[at].PlaceOf(slot + 1)) == kPerBucket) at = guess.Next(at);

  // While the gap is in a full bucket, a later entry whose search passes through it moves up.
  const auto steps = [&](size_t from, size_t to) { return to - from + (to < from ? size_ : 0); };
  for (size_t later = at; buckets()[later].full();) {
    later = guess.Next(later);
    const Bucket& bucket = buckets()[later];
    for (size_t i = 0; i < kPerBucket && bucket.tags[i] != 0; ++i) {
      if (steps(guess.Home(bucket.tags[i]), later) < steps(at, later)) continue;
      buckets()[at].tags[place] = bucket.tags[i];
      buckets()[at].numbers[place] = bucket.numbers[i];
      at = later;
      place = i;
      break;
    }
  }
  Bucket& bucket = buckets()[at];
  const size_t last = bucket.size() - 1;
  bucket.tags[place] = bucket.tags[last];
  bucket.numbers[place] = bucket.numbers[last];
  bucket.tags[last] = bucket.numbers[last] = 0;
}

}  // namespace freshet
