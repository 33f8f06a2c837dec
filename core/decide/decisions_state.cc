// How Decisions are saved: their State, then the entries that have changed. As with a model, these
// are values rather than differences.

#include <algorithm>

#include "core/decide/decisions.h"

namespace freshet {
namespace {

constexpr uint64_t kLargestCount = uint64_t{1} << 60;

}  // namespace

void Decisions::WriteEntry(uint64_t number, const Entry& entry, bool with_events,
                           StateWriter& out) {
  out.Put(number);
  out.Put(entry.record);
  const bool events = with_events && entry.events != nullptr;
  out.PutBytes(events ? std::as_bytes(std::span(entry.events->bytes()))
                      : std::span<const std::byte>());
}

void Decisions::WriteChanges(StateWriter& out) {
  std::erase_if(rewritten_, [this](uint64_t number) { return number < state_.first; });
  std::ranges::sort(rewritten_);
  rewritten_.erase(std::unique(rewritten_.begin(), rewritten_.end()), rewritten_.end());
  const uint64_t first_new = std::max(written_next_, state_.first);
  out.Put(state_);
  out.Put(uint64_t{rewritten_.size() + state_.next - first_new});
  for (const uint64_t number : rewritten_) WriteEntry(number, entry(number), false, out);
  for (uint64_t number = first_new; number < state_.next; ++number) {
    WriteEntry(number, entry(number), true, out);
  }
  rewritten_.clear();
  written_next_ = state_.next;
  changed_ = false;
}

Decisions::Copy Decisions::MakeCopy() const {
  Copy copy;
  copy.state_ = state_;
  copy.entries_.assign(entries_.begin(), entries_.end());
  return copy;
}

void Decisions::Copy::Write(StateWriter& out) const {
  out.Put(state_);
  out.Put(uint64_t{entries_.size()});
  uint64_t number = state_.first;
  for (const Entry& entry : entries_) WriteEntry(number++, entry, true, out);
}

void Decisions::Read(StateReader& in) {
  constexpr std::string_view kWhat = "a tracked decision, or the file of those before it,";
  const auto state = in.Get<State>();
  if (!in.Expect(state_.first <= state.first && state.first <= state.frontier &&
                     state.frontier <= state.next && state.next < kLargestCount &&
                     static_cast<uint64_t>(state.time) < kLargestCount,
                 "the count of tracked decisions")) {
    return;
  }
  while (state_.first < state.first && !entries_.empty()) DropFirst();
  state_ = state;
  written_next_ = state.next;
  changed_ = false;
  last_now_.reset();
  for (auto left = in.Get<uint64_t>(); left > 0 && in.status().ok(); --left) {
    const uint64_t place = in.Get<uint64_t>() - state_.first;
    const auto record = in.Get<Record>();
    std::string bytes = in.GetBytes();
    if (!in.Expect(place <= entries_.size() && record.stage <= Stage::kClosed &&
                       static_cast<uint64_t>(record.time) < kLargestCount,
                   kWhat)) {
      return;
    }
    if (place < entries_.size()) Tally(state_.first + place, entries_[place], -1);
    Entry& read = place < entries_.size() ? entries_[place] : entries_.emplace_back();
    read.record = record;
    if (std::optional<HeldEvents> events = HeldEvents::FromBytes(std::move(bytes))) {
      read.events = std::make_shared<const HeldEvents>(*std::move(events));
    }
    if (record.stage > Stage::kQueued) {
      read.events = nullptr;
    } else {
      in.Expect(
          read.events != nullptr && record.shown <= read.events->size() &&
              record.yes.count() == (record.yes << (record.yes.size() - record.shown)).count(),
          kWhat);
    }
    Tally(state_.first + place, read, 1);
  }
  in.Expect(state_.first + entries_.size() == state_.next, kWhat);
}

void Decisions::Adopt(const Decisions& other) {
  last_now_ = other.last_now_;
  state_ = other.state_;
  entries_ = other.entries_;
  uint64_t number = state_.first;
  for (const Entry& entry : entries_) Tally(number++, entry, 1);
  written_next_ = state_.next;
}

}  // namespace freshet
