#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.h"
#include "core/formats/text.h"

namespace freshet {

// The positions of a fixed list of names. It is asked about every word of a file, so unlike a
// general hash map it reads padded text by the word, and turns most strangers away by their length.
class NameIndex {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  explicit NameIndex(const std::vector<std::string>& names = {})
      : slots_(std::bit_ceil(8 * names.size() + 2), kAbsent),
        shift_(64 - std::countr_zero(slots_.size())) {
    for (const std::string& name : names) {
      const std::string padded = name + std::string(kWord, '\0');
      const std::string_view text(padded.data(), name.size());
      size_t slot = Home(text);
      while (slots_[slot] != kAbsent) slot = After(slot);
      slots_[slot] = entries_.size();
      entries_.push_back({Word(text, 0), name});
      lengths_ |= uint64_t{1} << name.size() % 64;
    }
  }

  // `name` is padded.
  uint32_t Find(std::string_view name) const {
    if ((lengths_ >> name.size() % 64 & 1) == 0) return kAbsent;
    size_t slot = Home(name);
    for (; slots_[slot] != kAbsent; slot = After(slot)) {
      const Entry& entry = entries_[slots_[slot]];
      if (entry.head == Word(name, 0) && entry.name.size() == name.size() &&
          (name.size() <= kWord || entry.name == name)) {
        break;
      }
    }
    return slots_[slot];
  }

 private:
  static constexpr size_t kWord = sizeof(uint64_t);

  struct Entry {
    uint64_t head;
    std::string name;
  };

  // Up to eight bytes of `name` from `offset`, and none beyond its end.
  static uint64_t Word(std::string_view name, size_t offset) {
    const size_t unused_bits = 8 * (kWord - std::min(kWord, name.size() - offset));
    return name.empty() ? 0 : LoadWord(name.data() + offset) << unused_bits >> unused_bits;
  }

  size_t Home(std::string_view name) const {
    uint64_t hash = Word(name, 0) * kGoldenRatio;
    for (size_t offset = kWord; offset < name.size(); offset += kWord) {
      hash = (std::rotl(hash, 32) ^ Word(name, offset)) * kGoldenRatio;
    }
    return hash >> shift_;
  }

  size_t After(size_t slot) const { return (slot + 1) & (slots_.size() - 1); }

  std::vector<uint32_t> slots_;
  int shift_;
  std::vector<Entry> entries_;
  uint64_t lengths_ = 0;  // A bit for each name's length, modulo 64.
};

}  // namespace freshet
