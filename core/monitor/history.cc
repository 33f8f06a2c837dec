#include "core/monitor/history.h"

#include <bit>

namespace freshet {
namespace {

// Events per span, after this many events.
uint64_t SpanLength(uint64_t events) {
  constexpr uint64_t kShortest = 8;
  return std::max(kShortest, std::bit_ceil((events + History::kMaxSpans - 1) / History::kMaxSpans));
}

size_t SpanCount(uint64_t events) { return (events + SpanLength(events) - 1) / SpanLength(events); }

}  // namespace

void History::Losses::AppendTo(std::vector<Metrics::Point>& points, uint64_t end) const {
  if (weight > 0) points.push_back({end, loss / weight, baseline_loss / weight});
}

void History::StartSpan(uint64_t before) {
  if (spans_.size() == kMaxSpans) {
    for (size_t i = 0; i < kMaxSpans / 2; ++i) {
      spans_[i] = spans_[2 * i];
      spans_[i].Add(spans_[2 * i + 1]);
    }
    spans_.resize(kMaxSpans / 2);
  }
  span_length_ = SpanLength(before + 1);
  spans_.emplace_back();
}

void History::Report(uint32_t curve_window, Metrics& metrics) const {
  Losses life{};
  uint64_t end = 0;
  for (const Losses& span : spans_) {
    life.Add(span);
    end = std::min(end + span_length_, metrics.events);
    span.AppendTo(metrics.history, end);
  }
  metrics.lifetime_log_loss = Ratio(life.loss, life.weight);

  if (curve_window == 0) return;
  int level = 0;
  while (level < Curves::kTop && curve_window > 3 * kBlockEvents * Curves::Span(level)) ++level;
  metrics.curve_window = kBlockEvents * Curves::Span(level);
  for (uint64_t number = curves_.begin(level); number < curves_.end(level); ++number) {
    curves_.at(level, number).AppendTo(metrics.curve, (number + 1) * metrics.curve_window);
  }
}

size_t History::BytesFor(uint64_t events) {
  const size_t spans = std::min<uint64_t>(kMaxSpans, events / SpanLength(0) + 1);
  return std::bit_ceil(spans) * sizeof(Losses) + Curves::BytesFor(events / kBlockEvents);
}

size_t History::FirstChanged(uint64_t since) const {
  return SpanLength(since) == span_length_ ? since / span_length_ : 0;
}

void History::Write(uint64_t since, StateWriter& out) const {
  for (size_t i = FirstChanged(since); i < spans_.size(); ++i) out.Put(spans_[i]);
  curves_.Write(since / kBlockEvents, out);
}

void History::Read(uint64_t since, uint64_t until, StateReader& in) {
  span_length_ = SpanLength(until);
  spans_.reserve(std::bit_ceil(SpanCount(until)));
  spans_.resize(SpanCount(until));
  for (size_t i = FirstChanged(since); i < spans_.size(); ++i) {
    spans_[i] = in.Get<Losses>();
    in.Expect(spans_[i].valid(), "the history");
  }
  curves_.Read(since / kBlockEvents, until / kBlockEvents, in);
}

}  // namespace freshet
