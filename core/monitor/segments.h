#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "core/monitor/metrics.h"
#include "core/monitor/sample.h"

namespace freshet {

// An event's value of the segment feature.
struct SegmentValue {
  // What a scored event keeps of it: 0 only for none.
  uint32_t tag() const { return static_cast<uint32_t>(key >> 32 ^ key) | (key != 0) << 31; }

  uint64_t key = 0;  // A hash of the feature and the value; 0 for none.
  std::string_view name;
};

// Keeps the names of the most frequent values of the segment feature.
//
// It is Misra and Gries's summary behind a filter: only a value that recurs may wear down those
// that are held, so values that never repeat displace nothing, however many they are.
class Segments {
 public:
  static constexpr size_t kMostListed = 16;
  static constexpr size_t kLongestName = 64;

  // Events are numbered from 0. After the first few thousand, it looks at one in 16.
  void Note(uint64_t number, const SegmentValue& value) {
    if (value.key != 0 && (counted_ < 4096 || Scatter(number) >> 28 == 15)) Tally(number, value);
  }

  // The figures of the values that are most frequent among these events, and of the rest.
  std::vector<Metrics::Segment> Report(std::span<const Represented> events) const;

  // The most memory used.
  static size_t Bytes() { return sizeof(Segments) + kStrangers * sizeof(uint32_t); }

  // Writes what has changed from when there were `since` events to now, when there are `until`.
  void Write(uint64_t since, uint64_t until, StateWriter& out) const;
  void Read(StateReader& in);

 private:
  static constexpr size_t kSlots = 32;
  static constexpr size_t kStrangers = 256;

  struct Name {
    uint64_t admitted;  // The event's number.
    uint32_t tag;
    uint32_t length;  // One more than kLongestName if it has been cut.
    std::array<char, kLongestName> bytes;
  };

  static std::string Text(const Name& name);
  void Tally(uint64_t number, const SegmentValue& value);
  size_t SlotOf(uint32_t tag) const;  // kSlots if it has none.

  uint64_t counted_ = 0;
  std::array<uint32_t, kSlots> tags_ = {};  // Those of `names_`, together for searching.
  std::array<uint8_t, kSlots> counts_ = {};
  std::array<Name, kSlots> names_ = {};
  Ring<uint32_t> strangers_{kStrangers};  // The latest tags that had no slot.
};

}  // namespace freshet
