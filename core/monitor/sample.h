#pragma once

#include <array>
#include <vector>

#include "core/base/ring.h"
#include "core/monitor/scored.h"

namespace freshet {

// An event, and how many it stands for. Its weight is that of them all.
struct Represented {
  Scored event;
  float count;
};

// A fixed number of past events that stand for a window of any width. Each outcome is thinned by
// itself, so a rare one is kept whole.
class EventSample {
 public:
  explicit EventSample(size_t capacity) : kept_(capacity) {}

  void SetCapacity(size_t capacity) { kept_.SetCapacity(capacity); }

  // Events are numbered from 0.
  void Offer(uint64_t number, const Scored& event) {
    const uint32_t stride = strides_[event.label()];
    if (uint64_t{Scatter(number)} * stride >> 32 == 0) {
      kept_.Push({event, stride, static_cast<uint32_t>(number)});
    }
  }

  // Thins later events so that the sample covers a window like this one.
  void Plan(const Sums& window);

  // Appends events that stand for the `part` of the stream that ends before event number `end`.
  void Represent(const Sums& part, uint64_t end, std::vector<Represented>& events) const;

  static size_t BytesFor(size_t events);

  // Writes what has changed over the latest `recent` of `events` events.
  void Write(uint64_t events, uint64_t recent, StateWriter& out) const;
  void Read(StateReader& in);

 private:
  struct Kept {
    bool valid() const { return event.valid() && stride > 0; }

    Scored event;
    uint32_t stride;  // One in this many was being kept.
    uint32_t number;  // Its low bits.
  };

  Ring<Kept> kept_;
  std::array<uint32_t, 2> strides_ = {1, 1};  // By label.
};

// Reads into a ring, and fails the stream unless each new item is valid().
template <typename T>
void ReadValid(Ring<T>& ring, StateReader& in) {
  const uint64_t before = ring.total();
  ring.Read(in);
  const size_t size = ring.items().size();
  for (size_t i = size - std::min<uint64_t>(size, ring.total() - before); i < size; ++i) {
    in.Expect(ring[i].valid(), "a scored event");
  }
}

}  // namespace freshet
