#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>

#include "core/base/state_stream.h"

namespace freshet {

// Holds a T that is large, starts as zeros and changes a little at a time, and saves only the
// 8-byte words that change. It takes no memory until it is opened. Any bytes must make a safe T.
template <typename T>
class TrackedBlock {
  static constexpr size_t kWordBytes = 8, kWords = sizeof(T) / kWordBytes;
  static_assert(sizeof(T) % kWordBytes == 0 && kWords <= UINT16_MAX);

  using Marks = std::array<uint64_t, (kWords + 63) / 64>;  // A bit for each word.

  struct Held {
    T value;
    Marks changed;
  };

 public:
  static constexpr size_t kBytes = sizeof(Held);

  bool is_open() const { return held_ != nullptr; }
  void Open() {
    if (!is_open()) held_ = std::make_unique<Held>();
  }

  // These two need it to be open. `part` lies within the value, in whole words.
  const T* operator->() const { return &held_->value; }
  template <typename Part>
  Part& Edit(const Part& part) {
    static_assert(sizeof(Part) % kWordBytes == 0 && alignof(Part) == kWordBytes);
    const auto first = static_cast<size_t>(reinterpret_cast<const char*>(&part) - word(0));
    for (size_t i = 0; i < sizeof(Part) / kWordBytes; ++i) {
      Mark(first / kWordBytes + i, held_->changed);
    }
    return const_cast<Part&>(part);
  }

  // Since WriteChanges.
  bool changed() const { return is_open() && held_->changed != Marks{}; }

  // Each Write call makes one section, for one call of Read.
  void WriteChanges(StateWriter& out) { Write(std::exchange(held_->changed, {}), out); }

  void WriteAll(StateWriter& out) const {
    Marks used{};
    for (size_t i = 0; is_open() && i < kWords; ++i) {
      if (std::memcmp(word(i), &kZero, kWordBytes) != 0) Mark(i, used);
    }
    Write(used, out);
  }

  void Read(StateReader& in) {
    for (auto left = in.Get<uint32_t>(); left > 0; --left) {
      const auto place = in.Get<uint16_t>();
      const auto value = in.Get<uint64_t>();
      if (!in.Expect(place < kWords, "a word's place")) return;
      Open();
      std::memcpy(word(place), &value, kWordBytes);
    }
  }

 private:
  static constexpr uint64_t kZero = 0;

  static void Mark(size_t place, Marks& marks) { marks[place / 64] |= uint64_t{1} << place % 64; }

  char* word(size_t place) const {
    return reinterpret_cast<char*>(&held_->value) + place * kWordBytes;
  }

  void Write(const Marks& marks, StateWriter& out) const {
    uint32_t count = 0;
    for (const uint64_t bits : marks) count += bits != 0 ? std::popcount(bits) : 0;
    out.Put(count);
    for (size_t i = 0; i < marks.size(); ++i) {
      for (uint64_t bits = marks[i]; bits != 0; bits &= bits - 1) {
        const auto place = static_cast<uint16_t>(64 * i + std::countr_zero(bits));
        out.Put(place);
        std::memcpy(out.Extend(kWordBytes), word(place), kWordBytes);
      }
    }
  }

  std::unique_ptr<Held> held_;
};

}  // namespace freshet
