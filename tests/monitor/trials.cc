#include "tests/monitor/trials.h"

namespace freshet {
namespace {

using enum ModelState;

// A number from `low` to `high` that the seed decides. Each `use` gives another.
double Between(double low, double high, uint64_t seed, uint64_t use) {
  std::mt19937_64 random(seed * 16 + use);
  return std::uniform_real_distribution(low, high)(random);
}

double Strength(uint64_t seed) { return Between(1, 2, seed, 0); }

// How many events are sent for this many, or up to twice as many, of "yes".
size_t EventsFor(double positives, const Shape& shape, double rate, uint64_t seed) {
  return static_cast<size_t>(Between(1, 2, seed, 1) * positives *
                             (1 + shape.negatives_sent * (1 - rate) / rate));
}

}  // namespace

Lesson::Lesson(SeededStream stream, const v1::ModelConfig& config)
    : stream_(std::move(stream)), model_(Model::Create(config).value()) {}

void Lesson::Learn(size_t events, const std::function<void(ModelState)>& after_each) {
  std::array<double, 256> probabilities;
  for (size_t count = 0; events > 0; events -= count) {
    count = std::min(events, probabilities.size());
    builder_.Start(model_->spec(), Purpose::kLearn, batch_);
    for (size_t i = 0; i < count; ++i) {
      if (!builder_.EndEvent(stream_.Next(builder_)).ok()) std::abort();
    }
    if (!model_->Learn(batch_, std::span(probabilities).first(count)).ok()) std::abort();
    for (size_t i = 0; i < count; ++i) {
      twin_.Record(probabilities[i], batch_.events[i].label, batch_.events[i].weight);
      if (after_each) after_each(twin_.state());
    }
  }
  if (after_each && twin_.state() != state()) std::abort();
}

ModelState Diagnose(ModelState truth, const Shape& shape, double rate, uint64_t seed) {
  const auto events_for = [&](double positives) { return EventsFor(positives, shape, rate, seed); };
  v1::ModelConfig config;
  if (truth == kDiverging) {
    config.set_rule("sgd");
    config.set_learning_rate(Between(5, 20, seed, 2));
  }
  Lesson lesson(
      {shape, seed, rate, truth == kNoSignal ? 0 : Strength(seed), truth == kImproving ? 1000 : 0},
      config);
  switch (truth) {
    case kWarmingUp:
      lesson.Learn(events_for(8));
      break;
    case kImproving:
    case kNoSignal:
    case kDiverging:
      lesson.Learn(events_for(1500));
      break;
    case kConverged:
      lesson.Learn(events_for(10'000));
      break;
    case kDrift:
      lesson.Learn(events_for(1500));
      lesson.stream().Flip();
      lesson.Learn(static_cast<size_t>(std::max(300.0, 50 * shape.negatives_sent / rate)));
      break;
    case kStalled:
      lesson.Learn(events_for(500));
      lesson.stream().StopPositives();
      lesson.Learn(2000 + events_for(60));
      break;
  }
  return lesson.state();
}

int FalseAlarms(const Shape& shape, double rate, uint64_t seed, size_t events) {
  int alarms = 0;
  ModelState last = kWarmingUp;
  Lesson({shape, seed, rate, Strength(seed)}).Learn(events, [&](ModelState state) {
    alarms += std::exchange(last, state) != state && state > kConverged;
  });
  return alarms;
}

std::optional<size_t> EventsToNoticeAFlip(const Shape& shape, double rate, uint64_t seed,
                                          size_t most) {
  Lesson lesson({shape, seed, rate, Strength(seed)});
  lesson.Learn(EventsFor(1500, shape, rate, seed));
  if (lesson.state() == kDrift) return std::nullopt;
  lesson.stream().Flip();
  size_t events = 0;
  std::optional<size_t> noticed;
  lesson.Learn(most, [&](ModelState state) {
    ++events;
    if (state == kDrift && !noticed) noticed = events;
  });
  return noticed;
}

}  // namespace freshet
