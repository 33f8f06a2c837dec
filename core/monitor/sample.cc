#include "core/monitor/sample.h"

#include <bit>

namespace freshet {

void EventSample::Plan(const Sums& window) {
  if (!kept_.full()) return;
  // A narrow window needs no sample, but one must be ready in case it widens.
  const double scale = std::max(1.0, Ratio(4096, window.events));
  const double room = 0.4 * static_cast<double>(kept_.capacity());
  const double counts[] = {window.events - window.yes_events, window.yes_events};
  for (const bool label : {false, true}) {
    strides_[label] = std::max(1U, Count(scale * counts[label] / room + 0.5));
  }
}

void EventSample::Represent(const Sums& part, uint64_t end,
                            std::vector<Represented>& events) const {
  const size_t first = events.size();
  double counts[2] = {};
  double weights[2] = {};
  for (size_t i = 0; i < kept_.items().size(); ++i) {
    const Kept& kept = kept_[i];
    if (static_cast<uint32_t>(end - 1 - kept.number) >= part.events) continue;
    Represented& added = events.emplace_back(Represented{kept.event, 1.0F * kept.stride});
    added.event.weight *= added.count;
    counts[kept.event.label()] += added.count;
    weights[kept.event.label()] += added.event.weight;
  }

  // Each outcome's totals are known exactly, so the sample is scaled to them.
  for (Represented& added : std::span(events).subspan(first)) {
    const bool label = added.event.label();
    added.count *= Ratio(label ? part.yes_events : part.events - part.yes_events, counts[label]);
    added.event.weight *= Ratio(std::max(0.0, part.WeightOf(label)), weights[label]);
  }
}

size_t EventSample::BytesFor(size_t events) { return std::bit_ceil(events) * sizeof(Kept); }

void EventSample::Write(uint64_t events, uint64_t recent, StateWriter& out) const {
  const size_t size = kept_.items().size();
  size_t count = 0;
  while (count < size &&
         static_cast<uint32_t>(events - 1 - kept_[size - 1 - count].number) < recent) {
    ++count;
  }
  kept_.Write(recent == events ? 0 : kept_.total() - count, out);
  out.Put(strides_);
}

void EventSample::Read(StateReader& in) {
  ReadValid(kept_, in);
  strides_ = in.Get<decltype(strides_)>();
  in.Expect(strides_[0] > 0 && strides_[1] > 0, "the sample's thinning");
}

}  // namespace freshet
