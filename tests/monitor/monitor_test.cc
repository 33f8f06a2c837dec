// The figures, segments and saved state of a Monitor and of a Comparison.

#include "core/monitor/monitor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "core/base/hash.h"
#include "core/base/loss.h"
#include "core/monitor/comparison.h"

namespace freshet {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

struct Answer {
  double probability;
  bool label;
  double weight;
};

// Calibrated answers. A `weighted` stream has weights of 1 to 4.
std::vector<Answer> Answers(size_t count, double intercept, bool weighted = false) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> margin(intercept, 1);
  std::vector<Answer> answers(count);
  for (Answer& answer : answers) {
    answer.probability = Probability(margin(random));
    answer.label = std::bernoulli_distribution(answer.probability)(random);
    answer.weight = weighted ? 1.0 + random() % 4 : 1;
  }
  return answers;
}

void Record(Monitor& monitor, const Answer& answer, const std::string& segment = "") {
  monitor.Record(answer.probability, answer.label, answer.weight,
                 {segment.empty() ? 0 : Hash(segment, 0), segment});
}

Monitor Recorded(const std::vector<Answer>& answers, size_t window = 1000) {
  Monitor monitor(window);
  for (const Answer& answer : answers) Record(monitor, answer);
  return monitor;
}

// By the definitions, the slow way.
WindowFigures Expected(std::span<const Answer> answers) {
  const auto loss_of = [](const Answer& a) {
    return -std::log(a.label ? a.probability : 1 - a.probability);
  };
  double weight = 0, loss = 0, yes = 0, predicted = 0, ordered = 0, squares = 0;
  for (const Answer& a : answers) {
    weight += a.weight;
    loss += a.weight * loss_of(a);
    predicted += a.weight * a.probability;
    if (!a.label) continue;
    yes += a.weight;
    for (const Answer& b : answers) {
      if (!b.label && b.probability < a.probability) ordered += a.weight * b.weight;
    }
  }
  for (const Answer& a : answers) squares += std::pow(a.weight * (loss_of(a) - loss / weight), 2);
  WindowFigures figures;
  figures.rolling_log_loss = loss / weight;
  figures.log_loss_standard_error = std::sqrt(squares) / weight;
  figures.auc = ordered / yes / (weight - yes);
  figures.calibration = predicted / yes;
  figures.positive_rate = yes / weight;
  return figures;
}

void ExpectFigures(const WindowFigures& got, std::span<const Answer> answers, double auc_error) {
  const WindowFigures expected = Expected(answers.last(got.window_events));
  EXPECT_NEAR(got.rolling_log_loss, expected.rolling_log_loss, 1e-6);
  EXPECT_NEAR(got.log_loss_standard_error, expected.log_loss_standard_error, 1e-6);
  EXPECT_NEAR(got.calibration, expected.calibration, 1e-5);
  EXPECT_NEAR(got.positive_rate, expected.positive_rate, 1e-6);
  EXPECT_NEAR(got.normalised_entropy, got.rolling_log_loss / got.baseline_log_loss, 1e-9);
  EXPECT_NEAR(got.auc, expected.auc, auc_error);

  ASSERT_THAT(got.reliability, SizeIs(10));
  uint64_t events = 0;
  double previous = 0;
  for (const WindowFigures::Bin& bin : got.reliability) {
    events += bin.events;
    EXPECT_GT(bin.predicted, std::exchange(previous, bin.predicted));
    EXPECT_NEAR(bin.observed, bin.predicted, 4 * std::sqrt(bin.predicted / bin.events));
  }
  EXPECT_EQ(events, got.window_events);
}

TEST(Figures, MatchTheirDefinitionsWithWeights) {
  const std::vector<Answer> answers = Answers(3456, -1, /*weighted=*/true);
  const Metrics metrics = Recorded(answers).Report();
  EXPECT_EQ(metrics.window_events, 1000);
  ExpectFigures(metrics, answers, 0.001);
}

TEST(Figures, TheWindowWidensForRarePositivesButNeverNarrows) {
  const std::vector<Answer> answers = Answers(123'456, -5.8);
  const Metrics metrics = Recorded(answers).Report();
  EXPECT_THAT(metrics.positive_rate * metrics.window_events,
              testing::AllOf(testing::Ge(99.9), testing::Lt(150)));
  ExpectFigures(metrics, answers, 0.015);
  EXPECT_EQ(Recorded(answers, 50'000).Report().window_events, 50'000);
}

TEST(Figures, TheWindowWidensForNoisyLosses) {
  std::vector<Answer> answers = Answers(20'000, 0);
  for (size_t i = 0; i < answers.size(); i += 20) answers[i].probability = 1e-7;
  const Metrics metrics = Recorded(answers).Report();
  EXPECT_GT(metrics.window_events, 1000);
  EXPECT_LE(metrics.log_loss_standard_error, 0.1 * metrics.baseline_log_loss);
}

TEST(Figures, AreZeroWithoutWeight) {
  const Metrics metrics = Recorded(std::vector<Answer>(2500, {0.3, true, 0})).Report();
  EXPECT_EQ(metrics.rolling_log_loss + metrics.auc + metrics.log_loss_standard_error, 0);
  EXPECT_THAT(metrics.advice, HasSubstr("weight of 0"));
}

TEST(Figures, TheCurveHasTheLatestPointsAtTheNearestResolution) {
  const std::vector<Answer> answers = Answers(25'050, -1, /*weighted=*/true);
  const Monitor monitor = Recorded(answers);
  EXPECT_THAT(monitor.Report().curve, SizeIs(0));
  for (const auto [asked, given, points] :
       {std::array<uint32_t, 3>{1, 100, 120}, {800, 1000, 25}, {UINT32_MAX, 100'000, 0}}) {
    const Metrics metrics = monitor.Report({.curve_window = asked});
    EXPECT_EQ(metrics.curve_window, given);
    ASSERT_THAT(metrics.curve, SizeIs(points));
    uint64_t end = 25'000 - given * points;
    for (const Metrics::Point& point : metrics.curve) {
      const auto covered = std::span(answers).subspan(std::exchange(end, end + given), given);
      EXPECT_EQ(point.events, end);
      EXPECT_NEAR(point.log_loss, Expected(covered).rolling_log_loss, 1e-6);
    }
  }
}

Monitor Segmented(size_t window = 1000) {
  Monitor monitor(window);
  monitor.SetSegmentFeature("city");
  return monitor;
}

TEST(Segments, EachValueHasItsOwnFigures) {
  Monitor monitor = Segmented();
  const std::vector<Answer> answers = Answers(3000, -1, /*weighted=*/true);
  std::vector<Answer> in_oslo;
  for (size_t i = 0; i < answers.size(); ++i) {
    Record(monitor, answers[i], std::array{"Oslo", "Rome", "Oslo", ""}[i % 4]);
    if (i % 2 == 0) in_oslo.push_back(answers[i]);
  }
  const Metrics metrics = monitor.Report();
  ASSERT_THAT(metrics.segments, SizeIs(3));
  EXPECT_EQ(metrics.segments[0].value, "Oslo");
  EXPECT_EQ(metrics.segments[0].window_events, 500);
  ExpectFigures(metrics.segments[0], in_oslo, 0.001);
  EXPECT_TRUE(metrics.segments[2].other);
  EXPECT_EQ(metrics.segments[2].window_events, 250);

  monitor.SetSegmentFeature("city");
  EXPECT_THAT(monitor.Report().segments, SizeIs(3));
  monitor.SetSegmentFeature("country");
  EXPECT_THAT(monitor.Report().segments, SizeIs(1));
  monitor.SetSegmentFeature("");
  EXPECT_THAT(monitor.Report().segments, SizeIs(0));
}

TEST(Segments, AreEstimatedOverAWidenedWindow) {
  Monitor monitor = Segmented();
  const std::vector<Answer> answers = Answers(100'000, -5.8);
  for (size_t i = 0; i < answers.size(); ++i) Record(monitor, answers[i], i % 4 ? "Oslo" : "Rome");
  const Metrics metrics = monitor.Report();
  ASSERT_THAT(metrics.segments, SizeIs(2));
  EXPECT_GT(metrics.window_events, 15'000);
  EXPECT_NEAR(1.0 * metrics.segments[0].window_events / metrics.window_events, 0.75, 0.02);
}

TEST(Segments, OneOffsDisplaceNothingButNewFrequentValuesDo) {
  Monitor monitor = Segmented();
  size_t next = 0;
  // One event in `every` has one of 16 values, and the others have their own.
  const auto record = [&](size_t events, const std::string& prefix, size_t every) {
    for (size_t i = 1; i <= events; ++i) {
      const bool frequent = i % every == 0;
      Record(monitor, {0.5, i % 3 == 0, 1},
             frequent ? prefix + std::to_string(i / every % 16) : std::to_string(++next));
    }
  };
  const auto listed = [&](const std::string& prefix) {
    return std::ranges::count_if(monitor.Report().segments, [&](const Metrics::Segment& segment) {
      return segment.value.starts_with(prefix);
    });
  };
  record(20'000, "a", 10);
  EXPECT_EQ(listed("a"), 16);
  record(100'000, "", SIZE_MAX);
  record(32, "a", 1);
  EXPECT_EQ(listed("a"), 16);
  EXPECT_THAT(monitor.Report().segments, SizeIs(17));
  for (const char* prefix : {"b", "c", "d"}) {
    record(20'000, prefix, 1);
    EXPECT_EQ(listed(prefix), 16);
  }
}

TEST(Segments, NamesAreBoundedValidAndDistinct) {
  Monitor monitor = Segmented();
  const std::string start(63, 'x');
  for (const std::string& name : {start + "é1", start + "é2", start + "y", std::string("a\xff")}) {
    Record(monitor, {0.5, true, 1}, name);
  }
  const Metrics metrics = monitor.Report();
  EXPECT_THAT(metrics.segments[0].value, testing::StartsWith(start + "…"));
  EXPECT_NE(metrics.segments[0].value, metrics.segments[1].value);
  EXPECT_EQ(metrics.segments[2].value, start + "y");
  EXPECT_THAT(metrics.segments[3].value, testing::StartsWith("a…"));
}

std::string Written(const auto& state, uint64_t since = 0) {
  static std::string frame(kMaxFrameBytes, '\0');
  struct Writer final : StateWriter {
    Writer() : StateWriter(frame.data()) {}
    absl::Status Emit(std::string_view payload, bool) override {
      bytes += payload;
      return absl::OkStatus();
    }
    std::string bytes;
  } out;
  state.Write(since, out);
  EXPECT_TRUE(out.Finish().ok());
  return out.bytes;
}

// Whether it takes all the bytes, and finds them valid.
bool Read(auto& state, std::string_view bytes) {
  struct Reader final : StateReader {
    absl::StatusOr<std::string_view> NextFrame() override { return std::exchange(bytes, ""); }
    using StateReader::frame_used_up;
    std::string_view bytes;
  } in;
  in.bytes = bytes;
  state.Read(in);
  return in.status().ok() && in.frame_used_up();
}

// One copy follows the records, reading some again, and one starts anew from each whole state.
template <typename State>
void CheckSaving(const std::function<State()>& make,
                 const std::function<void(State&, const Answer&, size_t)>& record) {
  static const std::vector<Answer> answers = Answers(20'000, -3, /*weighted=*/true);
  State original = make(), follower = make(), restarted = make();
  std::vector<std::string> records;
  for (int step = 0; step < 6; ++step) {
    const uint64_t since = original.events();
    const size_t count =
        *rc::gen::resize(100, rc::gen::inRange(0, *rc::gen::element(3, 150, 3000)));
    for (size_t i = since; i < since + count; ++i) {
      record(original, answers[i], i);
      record(restarted, answers[i], i);
    }
    records.push_back(Written(original, since));
    RC_ASSERT(Read(follower, records.back()));
    RC_ASSERT(Read(follower, *rc::gen::elementOf(records)));
    const std::string whole = Written(original);
    RC_ASSERT(Written(follower) == whole);
    RC_ASSERT(Written(restarted) == whole);
    restarted = make();
    RC_ASSERT(Read(restarted, whole));
  }
}

RC_GTEST_PROP(Saving, AMonitorIsRestoredBitForBit, ()) {
  const size_t window = *rc::gen::element(10, 1000);
  CheckSaving<Monitor>([&] { return Segmented(window); },
                       [](Monitor& monitor, const Answer& answer, size_t i) {
                         Record(monitor, answer, std::to_string(i % 3 ? i % 50 + i / 500 : i));
                       });
}

RC_GTEST_PROP(Saving, AComparisonIsRestoredBitForBit, ()) {
  CheckSaving<Comparison>([] { return Comparison(); },
                          [](Comparison& comparison, const Answer& answer, size_t) {
                            comparison.Record(answer.probability, 0.1, answer.label, answer.weight);
                          });
}

TEST(Saving, OneEventMakesASmallRecord) {
  Monitor monitor = Segmented();
  std::vector<size_t> sizes;
  for (const Answer& answer : Answers(20'000, -1)) {
    Record(monitor, answer, std::to_string(sizes.size() % 5));
    sizes.push_back(Written(monitor, sizes.size()).size());
  }
  std::ranges::sort(sizes);
  EXPECT_LT(sizes[sizes.size() * 98 / 100], 250);
  EXPECT_LT(sizes[sizes.size() * 999 / 1000], 800);
}

TEST(Saving, DamageIsRefusedOrHarmless) {
  const std::vector<Answer> answers = Answers(450, -2);
  Monitor monitor = Segmented(10);
  for (const Answer& answer : answers) Record(monitor, answer, answer.label ? "a" : "b");
  const std::string whole = Written(monitor);
  std::mt19937_64 random(1);
  int refused = 0;
  for (int i = 0; i < 500; ++i) {
    std::string damaged = whole;
    // The sample is most of it, so the two ends get more than their share.
    const size_t at = i % 2 ? random() % 2100 : whole.size() - 1 - random() % 2500;
    damaged[at] = static_cast<char>(random());
    Monitor copy = Segmented(10);
    if (!Read(copy, damaged)) {
      ++refused;
      continue;
    }
    for (const Answer& answer : std::span(answers).first(150)) Record(copy, answer, "c");
    EXPECT_TRUE(std::isfinite(copy.Report({.curve_window = 100}).rolling_log_loss));
    Monitor again = Segmented(10);
    EXPECT_TRUE(Read(again, Written(copy))) << at;
  }
  EXPECT_GT(refused, 20);
}

// Each model's log-odds err by a wave that keeps its height for `memory` events or so.
Comparison::Result Compare(uint64_t seed, size_t events, double memory, double shadow_error,
                           double source_error) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  const double kept = 1 - 1 / memory;
  double waves[] = {normal(random), normal(random)};
  Comparison comparison;
  for (size_t i = 0; i < events; ++i) {
    for (double& wave : waves) wave = kept * wave + std::sqrt(1 - kept * kept) * normal(random);
    const double margin = i % 2 == 0 ? -2 : 0.5;
    comparison.Record(Sigmoid(margin + shadow_error * waves[0]),
                      Sigmoid(margin + source_error * waves[1]),
                      std::bernoulli_distribution(Sigmoid(margin))(random), 1 + i % 3);
  }
  return comparison.Report();
}

TEST(Comparison, TheIntervalCoversDespiteAutocorrelation) {
  for (const double memory : {1, 100}) {
    int covered = 0;
    for (uint64_t seed = 0; seed < 200; ++seed) {
      const Comparison::Result result = Compare(seed, 2000 + 20 * seed, memory, 1, 1);
      covered += result.difference_low <= 0 && result.difference_high >= 0;
    }
    EXPECT_GE(covered, 186) << memory;
    EXPECT_LT(covered, 200) << memory;
  }
}

TEST(Comparison, FindsTheBetterModel) {
  const Comparison::Result better = Compare(1, 20'001, 10, 0.1, 0.5);
  EXPECT_EQ(better.verdict, Comparison::Verdict::kShadowIsBetter);
  EXPECT_NEAR(better.events, 10'000, 1500);
  EXPECT_LT(better.shadow_log_loss, better.source_log_loss);
  EXPECT_THAT(better.advice, HasSubstr("Promote it"));
  EXPECT_EQ(Compare(1, 20'001, 10, 0.5, 0.1).verdict, Comparison::Verdict::kShadowIsWorse);
  EXPECT_THAT(Compare(1, 2000, 10, 0, 0).advice, HasSubstr("would change little"));
  for (const size_t events : {0, 1, 7, 50}) {
    EXPECT_THAT(Compare(1, events, 10, 0, 5).advice, HasSubstr("too few"));
  }
}

}  // namespace
}  // namespace freshet
