#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/fair_lock.h"
#include "core/base/memory_budget.h"
#include "core/base/state_stream.h"
#include "core/learn/slot_index.h"

namespace freshet {

// Gives each 64-bit key a slot of its own, holding a fixed number of bytes of state, and tracks
// which slots have changed.
//
// When the table is full, a hand goes round looking for a slot to evict. Each use buys a slot one
// more lap of the hand, so a key seen once lasts a lap, and one seen more than once a lap stays.
// If the hand finds nothing nearby, the new key is not admitted. All of this depends only on the
// order of calls, so it repeats exactly after a restart.
//
// Const methods may run together. The others are for one thread, the learner, which must keep
// readers out unless a comment says otherwise.
class SlotTable {
  struct Header {
    uint64_t key;
    uint32_t expiry;  // The lap from which the slot may be evicted.
    uint32_t stamp;   // The table's stamp_ when it last changed.
  };

  // Slots lie in groups of four: a cache line of headers, then their states. A slot's two parts are
  // then nearly always on one page, which spares a TLB miss.
  struct Layout {
    static constexpr size_t kGroup = 4;

    size_t group_bytes() const { return kGroup * (sizeof(Header) + state_bytes); }

    std::byte* group(Slot slot) const { return base + slot / kGroup * group_bytes(); }

    Header& header(Slot slot) const {
      return reinterpret_cast<Header*>(group(slot))[slot % kGroup];
    }
    std::byte* state(Slot slot) const {
      return group(slot) + kGroup * sizeof(Header) + slot % kGroup * state_bytes;
    }

    std::byte* base;
    size_t state_bytes;
  };

 public:
  SlotTable(size_t state_bytes, MemoryBudget* budget);

  static double BytesPerSlot(size_t state_bytes);

  size_t size() const { return size_; }
  uint64_t evictions() const { return clock_.evictions; }
  size_t memory_bytes() const;

  // While this is the same, it is the same table, and each key that it held is where it was.
  using Arrangement = std::pair<uint64_t, uint64_t>;
  Arrangement arrangement() const { return {allocation_, evictions()}; }

  // It is never less than size().
  void SetCapacity(size_t slots);

  std::byte* state(Slot slot) const { return layout().state(slot); }
  size_t state_bytes() const { return state_bytes_; }
  uint64_t key(Slot slot) const { return header(slot).key; }

  Slot Find(uint64_t key) const;

  // How often a slot has been used, up to kMostCredit, less the laps that the hand has made since.
  uint32_t Uses(Slot slot) const { return std::max(header(slot).expiry, clock_.lap) - clock_.lap; }

  // Finds keys from hints, with all that it needs in registers. Valid until the table grows.
  class Finder {
   public:
    explicit Finder(const SlotTable& table)
        : index_(table.index_.guesser()),
          layout_(table.layout()),
          last_(std::max<size_t>(table.size_, 1) - 1) {}

    // Where a key probably is. It stays safe to use until the table grows, however stale.
    class Place {
     public:
      bool Holds(uint64_t key) const { return header_->key == key; }
      Slot slot() const { return slot_; }
      std::byte* state() const { return state_; }

      void Prefetch() const {
        PrefetchLine(header_);
        PrefetchLine(state_);
      }

      // For the learner, given settled_mark(): whether Use would do nothing. Such a slot stays so,
      // and stays put, for as long as the mark is the same. Most slots in use are settled.
      bool IsSettled(uint64_t mark) const {
        return std::memcmp(&header_->expiry, &mark, sizeof mark) == 0;
      }

     private:
      friend class Finder;

      const Header* header_;
      std::byte* state_;
      Slot slot_;
    };

    Place At(Slot slot) const {
      Place place;
      place.header_ = &layout_.header(slot);
      place.state_ = layout_.state(slot);
      place.slot_ = slot;
      return place;
    }

    // A guess may be any number.
    Place Near(Slot guess) const { return At(std::min(guess, last_)); }

    SlotIndex::Guesser::Probe Prefetch(uint64_t key) const { return index_.Prefetch(key); }

    // It starts loading the slot.
    Place Hint(uint64_t key) const {
      const Place place = Near(index_.Guess(key));
      place.Prefetch();
      return place;
    }

   private:
    SlotIndex::Guesser index_;
    Layout layout_;
    Slot last_;
  };

  uint64_t settled_mark() const { return uint64_t{stamp_} << 32 | (clock_.lap + kMostCredit); }

  // Whether to call Grow before an event that may add this many keys.
  bool NeedsRoom(size_t keys) const { return size_ + keys > allocated_ && allocated_ < capacity_; }

  // Makes room for `keys` more as far as the capacity allows; false if the budget refused.
  // Call it without `readers` held: it takes the lock only to switch to the new memory.
  bool Grow(size_t keys, FairLock& readers);

  // Has the memory for the next slots supplied. Call it often, without `readers` held: it may wait.
  void ReadyMemory() { slots_.Filling(size_ * (sizeof(Header) + state_bytes_)); }

  // Slots used or admitted after this call are not evicted until the next one.
  void StartEvent() {
    clock_.lap += clock_.lap_ended;
    clock_.lap_ended = 0;
  }

  // Counts a use of each slot, and notes that its state is about to change.
  void Use(std::span<const Slot> slots);

  // Gives an absent key a slot, used once, whose state the caller must set; or returns kNoSlot.
  Slot Admit(uint64_t key);

  // Saving. Each Write call makes one section, for one call of Read. None needs readers kept out.

  // The slots changed since the last call.
  void WriteChanges(StateWriter& out);

  // A snapshot is: BeginCopy by the learner; WritePiece by any reader, from slot 0 until it returns
  // kNoSlot, while learning goes on; then WriteChangedSince by the learner.
  uint32_t BeginCopy() const { return stamp_; }
  Slot WritePiece(Slot first, StateWriter& out) const;
  void WriteChangedSince(uint32_t begun, StateWriter& out) const;

  // WritePiece writes at most this many bytes.
  static constexpr size_t kPieceBytes = 64 << 10;

  // Takes sections, after which FinishReading makes the table usable and returns how many slots
  // they added. Both keep readers out. The table must have no changes of its own to write.
  // Only `changes`, from WriteChanges, may hold repeats, so a model file's size bounds its memory.
  // Slots past the capacity are kept, since the release that saved them may have fitted more.
  void Read(StateReader& in, bool changes);
  size_t FinishReading();

 private:
  // The most laps that a slot can outlive its last use by.
  static constexpr uint32_t kMostCredit = 1024;

  struct Clock {
    uint64_t evictions;
    uint32_t lap;
    uint32_t lap_ended;  // 1 if the next event starts a new lap.
    uint64_t hand;
  };

  Layout layout() const { return {slots_.as<std::byte>(), state_bytes_}; }
  Header& header(Slot slot) const { return layout().header(slot); }
  size_t BytesFor(size_t slots) const;
  void GrowArrays(size_t slots);
  void PrefetchVictims() const;
  Slot FindVictim();
  void WriteStart(size_t slots, StateWriter& out) const;
  void WriteSlot(Slot slot, StateWriter& out, bool repeat = false) const;

  const size_t state_bytes_;
  size_t size_ = 0, allocated_ = 0, capacity_ = 0;
  Charge charge_;
  SlotIndex index_;
  Pages slots_;
  uint64_t allocation_ = 0;  // Of `slots_`, and unlike any other table's.
  Clock clock_{};

  // While reading: how many of the last slots the index lacks, and whether it has no room for them.
  size_t unindexed_ = 0;
  bool outgrown_ = false;

  Pages changed_;  // Slots whose stamp is stamp_, in order of first change.
  size_t changed_count_ = 0;
  uint32_t stamp_ = 1;
};

}  // namespace freshet
