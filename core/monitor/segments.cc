#include "core/monitor/segments.h"

#include <unicode/utf8.h>

#include <numeric>

#include "core/monitor/figures.h"

namespace freshet {
namespace {

// Counts stop here, so that a value that has gone is soon forgotten.
constexpr uint8_t kMostCount = 64;

// With a fixed length and no early exit, the compiler uses vectors.
template <size_t kCount>
bool Contains(const uint32_t* tags, uint32_t tag) {
  uint32_t matches = 0;
  for (size_t i = 0; i < kCount; ++i) matches += tags[i] == tag;
  return matches > 0;
}

}  // namespace

size_t Segments::SlotOf(uint32_t tag) const {
  uint32_t from_end = 0;
  for (uint32_t i = 0; i < kSlots; ++i) from_end |= tags_[i] == tag ? uint32_t{kSlots} - i : 0;
  return tag == 0 ? kSlots : kSlots - std::min<size_t>(from_end, kSlots);
}

void Segments::Tally(uint64_t number, const SegmentValue& value) {
  ++counted_;
  const uint32_t tag = value.tag();
  if (const size_t held = SlotOf(tag); held < kSlots) {
    counts_[held] += counts_[held] < kMostCount;
    return;
  }

  size_t slot = tags_.back() != 0 ? kSlots : std::ranges::find(tags_, 0U) - tags_.begin();
  if (slot == kSlots) {
    const std::span<const uint32_t> strangers = strangers_.items();
    const bool recurs = strangers_.full() ? Contains<kStrangers>(strangers.data(), tag)
                                          : std::ranges::count(strangers, tag) > 0;
    if (!recurs) return strangers_.Push(tag);
    slot = std::ranges::find(counts_, 0) - counts_.begin();
    if (slot == kSlots) {
      for (uint8_t& count : counts_) --count;
      return;
    }
  }
  counts_[slot] = 1;
  tags_[slot] = tag;
  const auto length = static_cast<uint32_t>(std::min(value.name.size(), kLongestName + 1));
  names_[slot] = {number, tag, length, {}};
  value.name.copy(names_[slot].bytes.data(), kLongestName);
}

// A name that has lost anything ends in its tag, so that it differs from the others.
std::string Segments::Text(const Name& name) {
  const auto size = static_cast<int32_t>(std::min<size_t>(name.length, kLongestName));
  const char* bytes = name.bytes.data();
  int32_t valid = 0;
  for (int32_t next = 0; next < size; valid = next) {
    UChar32 character = 0;
    U8_NEXT(bytes, next, size, character);
    if (character < 0) break;
  }
  const std::string_view text(bytes, valid);
  return text.size() == name.length ? std::string(text) : fmt::format("{}…{:08x}", text, name.tag);
}

std::vector<Metrics::Segment> Segments::Report(std::span<const Represented> events) const {
  std::array<std::vector<Represented>, kSlots + 1> groups;
  std::array<double, kSlots + 1> sizes = {};
  for (const Represented& one : events) {
    const size_t slot = SlotOf(one.event.segment);
    groups[slot].push_back(one);
    sizes[slot] += one.count;
  }
  std::array<size_t, kSlots> order;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t slot) { return sizes[slot]; });

  std::vector<Metrics::Segment> segments;
  std::vector<Represented>& rest = groups[kSlots];
  for (const size_t slot : order) {
    if (groups[slot].empty() || segments.size() == kMostListed) {
      rest.insert(rest.end(), groups[slot].begin(), groups[slot].end());
    } else {
      segments.emplace_back().value = Text(names_[slot]);
      SetFigures(groups[slot], segments.back());
    }
  }
  if (!rest.empty()) {
    segments.emplace_back().other = true;
    SetFigures(rest, segments.back());
  }
  return segments;
}

void Segments::Write(uint64_t since, uint64_t until, StateWriter& out) const {
  out.Put(counted_);
  out.Put(counts_);
  strangers_.Write(strangers_.total() - std::min(strangers_.total(), until - since), out);
  uint32_t changed = 0;
  for (size_t slot = 0; slot < kSlots; ++slot) {
    if (tags_[slot] != 0 && names_[slot].admitted >= since) changed |= 1U << slot;
  }
  out.Put(changed);
  for (size_t slot = 0; slot < kSlots; ++slot) {
    if ((changed >> slot & 1) != 0) out.Put(names_[slot]);
  }
}

void Segments::Read(StateReader& in) {
  counted_ = in.Get<uint64_t>();
  counts_ = in.Get<decltype(counts_)>();
  strangers_.Read(in);
  const auto changed = in.Get<uint32_t>();
  for (size_t slot = 0; slot < kSlots; ++slot) {
    if ((changed >> slot & 1) == 0) continue;
    names_[slot] = in.Get<Name>();
    tags_[slot] = names_[slot].tag;
    in.Expect(tags_[slot] != 0 && names_[slot].length <= kLongestName + 1, "a segment's name");
  }
}

}  // namespace freshet
