#include "core/monitor/monitor.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace freshet {
namespace {

constexpr uint64_t kShortestSpan = 8;

double Ratio(double above, double below) { return below > 0 ? above / below : 0; }

double LogLoss(double probability, bool label) {
  return -std::log(static_cast<float>(label ? probability : 1 - probability));
}

size_t SpanOf(uint64_t event, uint64_t length) { return event >> std::countr_zero(length); }

}  // namespace

void Monitor::Sums::Add(const Sums& other) {
  weight += other.weight;
  loss += other.loss;
  baseline_loss += other.baseline_loss;
}

uint64_t Monitor::SpanLength(uint64_t events) {
  return std::max(kShortestSpan, std::bit_ceil((events + kMaxHistory - 1) / kMaxHistory));
}

void Monitor::Record(double probability, bool label, double weight) {
  const double base_rate = (recent_.positives + 0.5) / (recent_.all + 1);
  const double loss = LogLoss(probability, label);
  const double baseline_loss = LogLoss(base_rate, label);

  // The tiny term keeps a sum that only fades out of the slow, denormal range.
  const double kept = 1 - 1 / static_cast<double>(window_.capacity());
  recent_.positives = recent_.positives * kept + (label ? weight : 0) + 1e-30;
  recent_.all = recent_.all * kept + weight + 1e-30;

  if (SpanOf(events(), SpanLength(events())) == kMaxHistory) {
    for (size_t i = 0; i < kMaxHistory / 2; ++i) {
      history_[i] = history_[2 * i];
      history_[i].Add(history_[2 * i + 1]);
    }
    history_.resize(kMaxHistory / 2);
  }
  if (SpanOf(events(), SpanLength(events() + 1)) == history_.size()) history_.emplace_back();
  history_.back().Add({weight, weight * loss, weight * baseline_loss});

  window_.Push({static_cast<float>(loss), static_cast<float>(baseline_loss),
                static_cast<float>(weight),
                static_cast<float>(label ? probability : -probability)});
}

Metrics Monitor::Report(const ReportOptions&) const {
  Metrics metrics;
  metrics.events = events();
  metrics.window_events = window_.items().size();

  Sums rolling{};
  double predicted = 0;
  double observed = 0;
  for (size_t i = 0; i < metrics.window_events; ++i) {
    const Scored& event = window_[i];
    const double weight = event.weight;
    rolling.Add({weight, weight * event.loss, weight * event.baseline_loss});
    predicted += weight * std::abs(event.signed_probability);
    observed += event.signed_probability > 0 ? weight : 0;
  }
  metrics.rolling_log_loss = Ratio(rolling.loss, rolling.weight);
  metrics.baseline_log_loss = Ratio(rolling.baseline_loss, rolling.weight);
  metrics.calibration = Ratio(predicted, observed);
  metrics.positive_rate = Ratio(observed, rolling.weight);

  Sums life{};
  uint64_t end = 0;
  for (const Sums& span : history_) {
    life.Add(span);
    end = std::min(end + SpanLength(events()), events());
    if (span.weight == 0) continue;
    metrics.history.push_back({end, span.loss / span.weight, span.baseline_loss / span.weight});
  }
  metrics.lifetime_log_loss = Ratio(life.loss, life.weight);
  return metrics;
}

size_t Monitor::BytesFor(size_t window_events) {
  return std::bit_ceil(window_events) * sizeof(Scored) + kMaxHistory * sizeof(Sums);
}

void Monitor::Write(uint64_t since, StateWriter& out) const {
  window_.Write(since, out);
  out.Put(recent_);
  const uint64_t length = SpanLength(events());
  const size_t first = SpanLength(since) == length ? SpanOf(since, length) : 0;
  out.Put(static_cast<uint32_t>(first));
  for (size_t i = first; i < history_.size(); ++i) out.Put(history_[i]);
}

void Monitor::Read(StateReader& in) {
  window_.Read(in);
  recent_ = in.Get<decltype(recent_)>();
  const auto first = in.Get<uint32_t>();
  if (!in.Expect(events() < (uint64_t{1} << 62) && first <= history_.size(), "the history")) return;
  history_.resize(events() == 0 ? 0 : SpanOf(events() - 1, SpanLength(events())) + 1);
  for (size_t i = first; i < history_.size(); ++i) history_[i] = in.Get<Sums>();
}

}  // namespace freshet
