#include "core/monitor/monitor.h"

#include <bit>

#include "core/base/flatten.h"
#include "core/monitor/figures.h"

namespace freshet {
namespace {

// A base rate taken from fewer events is noisy enough to flatter the model.
constexpr size_t kLeastBaseWindow = 1000;

// The base rate moves slowly, so its logarithms are not taken for each event.
constexpr uint64_t kEventsPerBaseRate = 16;

size_t LatestCapacity(size_t window) { return std::max<size_t>(window, kBlockEvents); }
size_t SampleCapacity(bool segments) { return segments ? 4096 : 1024; }

}  // namespace

Monitor::Monitor(size_t window)
    : window_(window), latest_(LatestCapacity(window)), sample_(SampleCapacity(false)) {}

void Monitor::SetWindow(size_t window) {
  window_ = window;
  latest_.SetCapacity(LatestCapacity(window));
}

void Monitor::SetSegmentFeature(std::string_view name) {
  if (name == segment_feature_) return;
  segment_feature_ = name;
  segments_ = name.empty() ? nullptr : std::make_unique<Segments>();
  sample_.SetCapacity(SampleCapacity(!name.empty()));
}

FRESHET_FLATTEN void Monitor::Record(double probability, bool label, double weight,
                                     const SegmentValue& segment) {
  const uint64_t number = events();
  if (number % kEventsPerBaseRate == 0 || number < kBlockEvents) {
    const double rate = std::clamp((base_.yes + 0.5) / (base_.all + 1), 1e-15, 1 - 1e-15);
    base_.losses = {LossOf(rate, false), LossOf(rate, true)};
  }
  const double yes = label;
  const Scored event = {.loss = LossOf(probability, label),
                        .baseline_loss = base_.losses[label],
                        .weight = static_cast<float>(weight),
                        .signed_probability = static_cast<float>(probability * (2 * yes - 1)),
                        .segment = segment.tag()};

  // The tiny term keeps a sum that only fades out of the slow, denormal range.
  base_.yes = base_.yes * base_.kept + (weight * yes + 1e-30);
  base_.all = base_.all * base_.kept + (weight + 1e-30);

  history_.Add(number, event);
  sample_.Offer(number, event);
  if (segments_) segments_->Note(number, segment);
  latest_.Push(event);
  if (events() % kBlockEvents == 0) EndBlock();
}

[[gnu::noinline]] void Monitor::EndBlock() {
  std::array<Scored, kBlockEvents> block;
  const size_t first = latest_.items().size() - block.size();
  Sums sums;
  for (size_t i = 0; i < block.size(); ++i) sums.Add(block[i] = latest_[first + i]);
  blocks_.Push(sums);
  history_.AddBlock(sums);
  diagnosis_.NoteWinners(detector_.Scan(block), events());
  if (!diagnosis_.NeedsReview(events())) return;

  const Evidence evidence(blocks_);
  diagnosis_.Review(evidence, events());
  sample_.Plan(evidence.Window(window_));
  const Sums& precise = evidence.Shortest([](const Sums& sums) { return sums.Rarer() >= 1000; });
  const auto age = static_cast<double>(events() - diagnosis_.changed_at());
  detector_.Tune(evidence.Within(std::min(precise.events, age)));
  const Sums& base = evidence.Window(std::max(window_, kLeastBaseWindow));
  base_.kept = 1 - 1 / std::max<double>(base.events, kLeastBaseWindow);
}

Sums Monitor::SumOfLatest(size_t count) const {
  Sums sums;
  const size_t size = latest_.items().size();
  for (size_t i = size - count; i < size; ++i) sums.Add(latest_[i]);
  return sums;
}

Metrics Monitor::Report(const ReportOptions& options) const {
  const size_t held = latest_.items().size();
  const size_t least = std::min(window_, held);
  const Sums narrow = SumOfLatest(least);
  Sums window = narrow;
  if (least < events() && !IsWideEnough(narrow, window_)) {
    const Evidence evidence(blocks_, SumOfLatest(events() % kBlockEvents));
    const Sums& wide = evidence.Window(window_);
    if (wide.events > narrow.events) window = wide;
  }

  // The latest events are there to be ranked and grouped. The sample stands for any others.
  const size_t exact = std::min<size_t>(held, Count(window.events));
  std::vector<Represented> events;
  events.reserve(exact);
  for (size_t i = held - exact; i < held; ++i) events.push_back({latest_[i], 1});
  if (window.events > static_cast<double>(exact)) {
    sample_.Represent(window.Without(exact == least ? narrow : SumOfLatest(exact)),
                      this->events() - exact, events);
  }

  Metrics metrics;
  metrics.events = this->events();
  SetMeans(window, metrics);
  SetRanking(events, metrics);
  if (segments_) metrics.segments = segments_->Report(events);
  history_.Report(options.curve_window, metrics);
  Advise(diagnosis_, window, options, metrics);
  return metrics;
}

size_t Monitor::BytesFor(uint64_t events, size_t window, bool segments) {
  return std::bit_ceil(std::min<uint64_t>(events, LatestCapacity(window))) * sizeof(Scored) +
         EventSample::BytesFor(std::min<uint64_t>(events, SampleCapacity(segments))) +
         BlockSums::BytesFor(events / kBlockEvents) + History::BytesFor(events) +
         (segments ? Segments::Bytes() : 0);
}

void Monitor::Write(uint64_t since, StateWriter& out) const {
  out.Put(since);
  out.Put(events());
  latest_.Write(since, out);
  sample_.Write(events(), events() - since, out);
  out.Put(base_);
  history_.Write(since, out);
  if (since / kBlockEvents < events() / kBlockEvents) {
    blocks_.Write(since / kBlockEvents, out);
    out.Put(detector_);
    out.Put(diagnosis_);
  }
  if (segments_) segments_->Write(since, events(), out);
}

void Monitor::Read(StateReader& in) {
  const auto since = in.Get<uint64_t>();
  const auto until = in.Get<uint64_t>();
  if (!in.Expect(since <= events() && since <= until && until < uint64_t{1} << 62,
                 "the range of the metrics")) {
    return;
  }
  if (until < events()) {
    Monitor past(window_);
    past.SetSegmentFeature(segment_feature_);
    return past.ReadParts(since, until, in);
  }
  ReadParts(since, until, in);
  in.Expect(latest_.items().size() >= std::min(events(), kBlockEvents), "the window");
}

void Monitor::ReadParts(uint64_t since, uint64_t until, StateReader& in) {
  ReadValid(latest_, in);
  in.Expect(events() == until, "the number of events");
  sample_.Read(in);
  base_ = in.Get<decltype(base_)>();
  in.Expect(AreSums(base_.yes, base_.all, base_.kept, base_.losses[0], base_.losses[1]) &&
                base_.kept <= 1 && std::ranges::max(base_.losses) <= kLargestSavedLoss,
            "the base rate");
  history_.Read(since, until, in);
  if (since / kBlockEvents < until / kBlockEvents) {
    blocks_.Read(since / kBlockEvents, until / kBlockEvents, in);
    detector_ = in.Get<ChangeDetector>();
    diagnosis_ = in.Get<Diagnosis>();
    in.Expect(detector_.valid() && diagnosis_.valid(until), "the diagnosis");
  }
  if (segments_) segments_->Read(in);
}

}  // namespace freshet
