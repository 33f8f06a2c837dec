// Neighbouring events are alike, and so are a model's errors on them, so the spread of single
// events would give too narrow an interval. It comes instead from the means of 8 to 32 long batches
// (the method of batch means), and is widened for
// any correlation that is left between them.

#include "core/monitor/comparison.h"

#include <span>
#include <vector>

#include "core/monitor/scored.h"

namespace freshet {
namespace {

// With fewer, differences are too skewed for the interval to bear a verdict.
constexpr double kLeastOfEachOutcome = 30;
constexpr uint64_t kLeastCompared = 200;

// The interval while there are too few events to have a spread: no model's loss is larger.
constexpr double kLargestLoss = 16;

// The 97.5th percentile of Student's t, to within 1% from 3 degrees of freedom.
double StudentQuantile(double freedom) {
  return 1.96 + (2.372 + (2.823 + 2.556 / freedom) / freedom) / freedom;
}

// Half the width of the 95% interval of a sum, from each batch's deviation from its share.
double Margin(std::span<const double> deviations) {
  const auto count = static_cast<double>(deviations.size());
  double squares = 0;
  double products = 0;
  double previous = 0;
  for (const double deviation : deviations) {
    squares += deviation * deviation;
    products += deviation * std::exchange(previous, deviation);
  }
  // A sample's correlation r is too low by about (1 + 3r) / count.
  const double measured = Ratio(products, squares);
  const double correlation = std::clamp(measured + (1 + 3 * measured) / count, 0.0, 0.8);
  const double inflation = (1 + correlation) / (1 - correlation);
  return StudentQuantile(count - 1) * std::sqrt(squares * inflation * count / (count - 1));
}

std::string AdviceOn(const Comparison::Result& result, bool enough) {
  const auto percent = [&](double loss) { return 100 * Ratio(loss, result.source_log_loss); };
  if (result.verdict == Comparison::Verdict::kShadowIsBetter) {
    return fmt::format("The shadow's loss is {:.2f}% lower, which is more than chance. Promote it.",
                       percent(-result.difference));
  }
  if (result.verdict == Comparison::Verdict::kShadowIsWorse) {
    return fmt::format(
        "The shadow's loss is {:.2f}% higher, which is more than chance. If it is still catching "
        "up, wait; otherwise delete it and try other settings.",
        percent(result.difference));
  }
  if (!enough) return "There are too few events of each outcome to compare. Keep sending events.";
  if (percent(std::max(-result.difference_low, result.difference_high)) < 0.5) {
    return "The two losses are within 0.5% of each other, so promoting the shadow would change "
           "little.";
  }
  return "The difference could be chance. Keep sending events, and compare again.";
}

}  // namespace

void Comparison::Batch::Add(const Batch& other) {
  weight += other.weight;
  shadow_loss += other.shadow_loss;
  source_loss += other.source_loss;
  yes_events += other.yes_events;
  no_events += other.no_events;
}

bool Comparison::Batch::valid() const {
  return AreSums(weight, shadow_loss, source_loss, yes_events, no_events);
}

void Comparison::Record(double shadow_probability, double source_probability, bool label,
                        double weight) {
  const double counted = weight > 0;
  batches_.Push({weight, weight * LossOf(shadow_probability, label),
                 weight * LossOf(source_probability, label), counted * label, counted * !label});
}

Comparison::Result Comparison::Report() const {
  const auto first_of = [&](int level) { return batches_.end(level) / 2; };
  int level = 0;
  while (level < Batches::kTop && first_of(level) < batches_.begin(level)) ++level;
  const uint64_t first = std::max(first_of(level), batches_.begin(level));
  std::vector<Batch> batches;
  for (uint64_t number = first; number < batches_.end(level); ++number) {
    batches.push_back(batches_.at(level, number));
  }
  // The events since the last whole batch join it.
  for (int finer = level - 1; finer >= 0; --finer) {
    for (uint64_t number = batches_.end(finer + 1) * Batches::Span(1); number < batches_.end(finer);
         ++number) {
      batches.back().Add(batches_.at(finer, number));
    }
  }
  std::erase_if(batches, [](const Batch& batch) { return batch.weight == 0; });
  Batch all{};
  for (const Batch& batch : batches) all.Add(batch);

  Result result;
  result.events = events() - first * Batches::Span(level);
  result.shadow_log_loss = Ratio(all.shadow_loss, all.weight);
  result.source_log_loss = Ratio(all.source_loss, all.weight);
  result.difference = result.shadow_log_loss - result.source_log_loss;
  std::vector<double> deviations;
  deviations.reserve(batches.size());
  for (const Batch& batch : batches) {
    deviations.push_back(batch.shadow_loss - batch.source_loss - result.difference * batch.weight);
  }
  const double margin = batches.size() < 4 ? kLargestLoss : Margin(deviations) / all.weight;
  if (events() > 0) {
    result.difference_low = result.difference - margin;
    result.difference_high = result.difference + margin;
  }

  const bool enough = result.events >= kLeastCompared &&
                      std::min(all.yes_events, all.no_events) >= kLeastOfEachOutcome;
  if (enough && result.difference_high < 0) result.verdict = Verdict::kShadowIsBetter;
  if (enough && result.difference_low > 0) result.verdict = Verdict::kShadowIsWorse;
  result.advice = AdviceOn(result, enough);
  return result;
}

void Comparison::Write(uint64_t since, StateWriter& out) const {
  out.Put(since);
  out.Put(events());
  batches_.Write(since, out);
}

void Comparison::Read(StateReader& in) {
  const auto since = in.Get<uint64_t>();
  const auto until = in.Get<uint64_t>();
  if (!in.Expect(since <= events() && since <= until && until < uint64_t{1} << 62,
                 "the range of a comparison")) {
    return;
  }
  Batches past;
  (until < events() ? past : batches_).Read(since, until, in);
}

}  // namespace freshet
