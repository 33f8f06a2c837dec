#include "core/learn/slot_table.h"

#include <mutex>

#include "core/base/flatten.h"
#include "core/base/random_id.h"

namespace freshet {
namespace {

constexpr size_t kMostSlots = size_t{1} << 30;

// How far the hand moves for one new key before giving up.
constexpr int kLongestSweep = 64;

// Large tables leave the last of a shared budget to small ones, so a new model can always start.
constexpr size_t kSmallTableBytes = 1 << 20;
constexpr double kShareOfLargeTables = 0.875;

// What precedes a slot's state when it is saved.
struct SavedSlot {
  Slot slot;
  uint32_t expiry;
  uint64_t key;
};

// Set in a saved slot's number if its state is left out, being that of the slot saved before it.
// The values that an event is the first to have all get the same state.
constexpr Slot kRepeat = Slot{1} << 31;

// How many slots ahead to prefetch when visiting them out of order.
constexpr size_t kAhead = 16;
constexpr int kVictimsAhead = 64;

}  // namespace

SlotTable::SlotTable(size_t state_bytes, MemoryBudget* budget)
    : state_bytes_(state_bytes), charge_(budget) {
  GrowArrays(0);
  header(0).key = RandomId();  // A hint points at slot 0 while the table is empty.
}

double SlotTable::BytesPerSlot(size_t state_bytes) {
  return static_cast<double>(state_bytes + sizeof(Header) + sizeof(Slot)) +
         SlotIndex::kBytesPerSlot;
}

size_t SlotTable::BytesFor(size_t slots) const {
  return static_cast<size_t>(static_cast<double>(slots) * BytesPerSlot(state_bytes_));
}

size_t SlotTable::memory_bytes() const {
  return size_ * (state_bytes_ + sizeof(Header) + sizeof(Slot)) + index_.bytes();
}

void SlotTable::SetCapacity(size_t slots) {
  capacity_ = std::clamp(slots, size_, kMostSlots);
  allocated_ = std::min(allocated_, capacity_);
  charge_.Force(BytesFor(allocated_));
}

void SlotTable::GrowArrays(size_t slots) {
  slots_.Grow((slots / Layout::kGroup + 1) * layout().group_bytes());
  changed_.Grow((slots + 1) * sizeof(Slot));  // Use writes one past the end.
  allocated_ = slots;
  static std::atomic<uint64_t> allocations = 0;
  allocation_ = ++allocations;
}

bool SlotTable::Grow(size_t keys, FairLock& readers) {
  if (!NeedsRoom(keys)) return true;
  size_t slots = std::min(std::max({size_ + keys, allocated_ * 3 / 2, size_t{16}}), capacity_);
  while (!charge_.Try(BytesFor(slots),
                      BytesFor(slots) <= kSmallTableBytes ? 1 : kShareOfLargeTables)) {
    slots = (allocated_ + slots) / 2;
    if (slots <= allocated_ + allocated_ / 32) return false;
  }
  SlotIndex index(slots, index_);
  slots_.FinishWarming();
  const std::lock_guard lock(readers);
  index_.Swap(index);
  GrowArrays(slots);
  return true;
}

Slot SlotTable::Find(uint64_t key) const {
  return index_.Find(key, [&](Slot slot) { return slot < size_ && header(slot).key == key; });
}

void SlotTable::Use(std::span<const Slot> slots) {
  const Layout slots_at = layout();
  const uint32_t lap = clock_.lap;
  const uint32_t stamp = stamp_;
  Slot* changed = changed_.as<Slot>() + changed_count_;
  for (const Slot slot : slots) {
    Header& used = slots_at.header(slot);
    *changed = slot;
    changed += used.stamp != stamp ? 1 : 0;
    used.expiry = std::min(std::max(used.expiry, lap) + 1, lap + kMostCredit);
    used.stamp = stamp;
  }
  changed_count_ = changed - changed_.as<Slot>();
}

// Starts loading what it will take to evict the slots ahead of the hand, many at once.
[[gnu::noinline]] void SlotTable::PrefetchVictims() const {
  if (clock_.hand + 3 * kVictimsAhead > size_) return;
  const Layout slots = layout();
  const SlotIndex::Guesser index = index_.guesser();
  const Slot first = clock_.hand;
  for (Slot slot = first; slot < first + kVictimsAhead; ++slot) {
    if (const auto probe = index.Prefetch(slots.header(slot).key); probe.MayOverflow()) {
      probe.PrefetchNext();
    }
  }
  for (Slot slot = first + kVictimsAhead; slot < first + 2 * kVictimsAhead; ++slot) {
    index.Prefetch(slots.header(slot).key);
    PrefetchLineToWrite(&slots.header(slot + kVictimsAhead));
    PrefetchLineToWrite(slots.state(slot));
  }
}

Slot SlotTable::FindVictim() {
  for (int step = 0; step < kLongestSweep && size_ > 0; ++step) {
    const auto slot = static_cast<Slot>(clock_.hand);
    if (slot % kVictimsAhead == 0 && step < kVictimsAhead / 8) PrefetchVictims();
    if (++clock_.hand == size_) {
      clock_.hand = 0;
      clock_.lap_ended = 1;
    }
    if (header(slot).expiry <= clock_.lap) return slot;
  }
  return kNoSlot;
}

FRESHET_FLATTEN Slot SlotTable::Admit(uint64_t key) {
  Slot slot = size_;
  if (size_ < allocated_) {
    PrefetchLineToWrite(&header(slot + kAhead));
    PrefetchLineToWrite(state(slot + kAhead));
    if (++size_ == capacity_) clock_.lap_ended = 1;
  } else {
    ++clock_.evictions;
    slot = FindVictim();
    if (slot == kNoSlot) return kNoSlot;
    index_.Erase(header(slot).key, slot);
  }
  header(slot).key = key;
  header(slot).expiry = 0;
  index_.Insert(key, slot);
  Use({&slot, 1});
  return slot;
}

void SlotTable::WriteStart(size_t slots, StateWriter& out) const {
  out.Put(clock_);
  out.Put(static_cast<uint32_t>(slots));
}

void SlotTable::WriteSlot(Slot slot, StateWriter& out, bool repeat) const {
  const SavedSlot saved{slot | (repeat ? kRepeat : 0), header(slot).expiry, header(slot).key};
  out.Put(saved);
  if (!repeat) std::memcpy(out.Extend(state_bytes_), state(slot), state_bytes_);
}

void SlotTable::WriteChanges(StateWriter& out) {
  const Slot* changed = changed_.as<Slot>();
  WriteStart(changed_count_, out);
  for (size_t i = 0; i < changed_count_; ++i) {
    if (i + kAhead < changed_count_) {
      PrefetchLine(&header(changed[i + kAhead]));
      PrefetchLine(state(changed[i + kAhead]));
    }
    WriteSlot(changed[i], out,
              i > 0 && std::memcmp(state(changed[i]), state(changed[i - 1]), state_bytes_) == 0);
  }
  changed_count_ = 0;
  if (++stamp_ == 0) {  // Readers never look at stamps.
    for (Slot slot = 0; slot < size_; ++slot) header(slot).stamp = 0;
    stamp_ = 1;
  }
}

Slot SlotTable::WritePiece(Slot first, StateWriter& out) const {
  const size_t most = kPieceBytes / (sizeof(SavedSlot) + state_bytes_) - 2;
  const Slot end = std::max<size_t>(first, std::min(size_, first + most));
  WriteStart(end - first, out);
  for (Slot slot = first; slot < end; ++slot) WriteSlot(slot, out);
  return end >= size_ ? kNoSlot : end;
}

void SlotTable::WriteChangedSince(uint32_t begun, StateWriter& out) const {
  if (begun > stamp_) begun = 0;  // The stamps wrapped, so any slot may have changed.
  size_t count = 0;
  for (Slot slot = 0; slot < size_; ++slot) count += header(slot).stamp >= begun ? 1 : 0;
  WriteStart(count, out);
  for (Slot slot = 0; count > 0; ++slot) {
    if (header(slot).stamp < begun) continue;
    WriteSlot(slot, out);
    --count;
  }
}

void SlotTable::Read(StateReader& in, bool changes) {
  clock_ = in.Get<Clock>();
  Slot previous = kNoSlot;
  for (auto left = in.Get<uint32_t>(); left > 0; --left) {
    auto saved = in.Get<SavedSlot>();
    const bool repeat = changes && previous != kNoSlot && saved.slot >= kRepeat;
    if (repeat) saved.slot -= kRepeat;
    const void* const item = repeat ? nullptr : in.Take(state_bytes_);
    // New slots always come in order, so memory grows only with the bytes read.
    if (!in.Expect(saved.slot <= size_ && saved.slot < kMostSlots, "a slot's number")) return;
    if (saved.slot == size_) {
      if (size_ == allocated_) {
        GrowArrays(std::min(2 * allocated_ + 16, size_ < capacity_ ? capacity_ : kMostSlots));
        outgrown_ = true;
      }
      ++unindexed_;
      ++size_;
      ReadyMemory();
    } else if (saved.slot < size_ - unindexed_ && header(saved.slot).key != saved.key) {
      index_.Erase(header(saved.slot).key, saved.slot);
      index_.Insert(saved.key, saved.slot);
    }
    header(saved.slot) = {saved.key, saved.expiry, 0};
    std::memmove(state(saved.slot), repeat ? state(previous) : item, state_bytes_);
    previous = saved.slot;
  }
}

size_t SlotTable::FinishReading() {
  if (clock_.hand >= size_) clock_.hand = 0;
  if (std::exchange(outgrown_, false)) {
    capacity_ = std::max(capacity_, size_);
    allocated_ = std::min({allocated_, size_ + size_ / 8 + 16, capacity_});
    if (!charge_.Try(BytesFor(allocated_), kShareOfLargeTables)) allocated_ = size_;
    charge_.Force(BytesFor(allocated_));
    SlotIndex index(allocated_, index_);
    index_.Swap(index);
  }
  for (Slot slot = size_ - unindexed_; slot < size_; ++slot) {
    if (slot + 2 * kAhead < size_) index_.guesser().Prefetch(header(slot + 2 * kAhead).key);
    index_.Insert(header(slot).key, slot);
  }
  return std::exchange(unindexed_, 0);
}

}  // namespace freshet
