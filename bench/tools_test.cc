// What the benchmarks' figures rest on: the generator, the conversion for VW, and the statistics.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <set>

#include "bench/click_stream.h"
#include "bench/measure.h"
#include "bench/vw.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet::bench {
namespace {

RC_GTEST_PROP(ClickStream, IsDecidedByItsSeed, (uint64_t seed)) {
  const Click click = ClickStream({}, seed).Next();
  const Click again = ClickStream({}, seed).Next();
  RC_ASSERT(click.label == again.label && click.counts == again.counts &&
            click.categories == again.categories);
  RC_ASSERT(click.categories != ClickStream({}, seed + 1).Next().categories);
}

TEST(ClickStream, NeverRepeatsAnId) {
  constexpr size_t kEvents = 100'000;
  ClickStream stream({.counts = 0, .categories = 1, .ids = 1});
  std::set<std::string> ids;
  for (size_t i = 0; i < kEvents; ++i) ids.emplace(stream.Next().category(1));
  EXPECT_EQ(ids.size(), kEvents);
}

TEST(ClickStream, HasTheSameEventsInEveryFormat) {
  const TempDir folder;
  ASSERT_OK(WriteClickFile(200, TextFormat::kVw, folder.Path("vw")));
  for (const TextFormat format : {TextFormat::kCsv, TextFormat::kJsonLines}) {
    ASSERT_OK(WriteClickFile(200, format, folder.Path("other")));
    ASSERT_OK(ConvertToVw(folder.Path("other"), folder.Path("converted")));
    EXPECT_EQ(ReadFile(folder.Path("converted")), ReadFile(folder.Path("vw")));
  }
}

RC_GTEST_PROP(ClickStream, HasDistinctWordsOfUnitLength, (uint64_t seed)) {
  ClickStream stream({.counts = 0, .categories = 0, .words = 100}, seed);
  stream.Next();
  std::set<std::string> words;
  double squares = 0;
  for (const auto& [word, value] : stream.Next().words) {
    words.insert(word);
    squares += value * value;
  }
  RC_ASSERT(words.size() == 100U);
  RC_ASSERT(std::abs(squares - 1) < 1e-3);
}

TEST(ClickStream, HasOneLongStringForEachValue) {
  ClickStream brief({.counts = 0, .categories = 2});
  ClickStream lengthy({.counts = 0, .categories = 2, .long_strings = true});
  std::set<std::string> values, strings;
  for (int i = 0; i < 2000; ++i) {
    values.emplace(brief.Next().category(1));
    const std::string_view text = lengthy.Next().category(1);
    EXPECT_TRUE(text.size() >= 100 && text.size() <= 300) << text;
    strings.emplace(text);
  }
  EXPECT_EQ(strings.size(), values.size());
}

TEST(ConvertToVw, EscapesWhatVwWouldMisread) {
  const TempDir folder;
  const std::string csv = folder.Write("csv", "label,net kg,to\n1,2.5,a:b|c\n0,,5% off\n");
  ASSERT_OK(ConvertToVw(csv, folder.Path("vw")));
  EXPECT_EQ(ReadFile(folder.Path("vw")), "1 | net%20kg:2.5 to=a%3ab%7cc\n-1 | to=5%25%20off\n");
}

TEST(MeanLoss, ClipsAndNeedsEveryPrediction) {
  const TempDir folder;
  const std::string events = folder.Write("events", "1 | a\n-1 | b\n");
  EXPECT_NEAR(MeanLoss(folder.Write("both", "0.5\n1\n"), events).value(),
              (std::log(2) + std::log(1e6)) / 2, 1e-12);
  EXPECT_FALSE(MeanLoss(folder.Write("one", "0.5\n"), events).ok());
}

TEST(Interleave, AlternatesTrialsAndTakesMedians) {
  double turn = 0;
  const auto round_squared = [&](double factor) {
    return [&turn, factor] { return Figures{{"x", factor * std::pow(std::floor(turn++ / 2), 2)}}; };
  };
  const auto medians = Interleave(3, {{"a", round_squared(1)}, {"b", round_squared(7)}}).value();
  EXPECT_EQ(medians, (std::vector<Figures>{{{"x", 1}}, {{"x", 7}}}));
}

TEST(Quantile, InterpolatesAndPassesOnWhatIsUnmeasured) {
  EXPECT_EQ(Quantile({4, 1, 2, 3}, 0.5), 2.5);
  EXPECT_EQ(Quantile({4, 1, 2, 3}, 1), 4);
  EXPECT_EQ(Cell(Quantile({}, 0.5)), "-");
  EXPECT_EQ(Cell(Quantile({1, kUnmeasured, 2}, 0)), "-");
}

}  // namespace
}  // namespace freshet::bench
