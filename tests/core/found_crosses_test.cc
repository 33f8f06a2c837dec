// That a model finds the crosses that matter, and only those, and that they are kept like the rest.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/core/events.h"

namespace freshet {
namespace {

using testing::Contains;
using testing::IsEmpty;

constexpr char kNoSearch[] = R"({"auto_crosses": 0})";

// Flags f0 to f7, and numbers n0 to n3: whole, and from 0 to 99.
struct Visit {
  std::array<bool, 8> flags;
  std::array<double, 4> numbers;
};

// Each feature changes from one visit to the next once in `stay` times.
Events Visits(size_t count, const std::function<double(const Visit&)>& margin, uint64_t seed = 1,
              uint64_t stay = 1) {
  std::mt19937_64 random(seed);
  Events events(count);
  Visit visit{};
  for (v1::Event& event : events) {
    for (size_t i = 0; i < visit.flags.size(); ++i) {
      if (random() % stay == 0) visit.flags[i] = random() % 2 == 0;
      Feature(event, fmt::format("f{}", i)).set_bool_value(visit.flags[i]);
    }
    for (size_t i = 0; i < visit.numbers.size(); ++i) {
      if (random() % stay == 0) visit.numbers[i] = static_cast<double>(random() % 100);
      Feature(event, fmt::format("n{}", i)).set_number_value(visit.numbers[i]);
    }
    event.set_label(std::bernoulli_distribution(Sigmoid(margin(visit)))(random));
  }
  return events;
}

double Differ(const Visit& visit) { return visit.flags[0] != visit.flags[1] ? 2 : -2; }
double Saddle(const Visit& visit) {
  return (visit.numbers[0] - 50) * (visit.numbers[1] - 50) / 400;
}
double OddPrice(const Visit& visit) { return std::fmod(visit.numbers[2], 7) == 0 ? 3 : -1; }
double Mixed(const Visit& visit) { return Differ(visit) + Saddle(visit) + OddPrice(visit); }

double LossOn(Model& model, std::span<const v1::Event> events) {
  const std::vector<double> answers = Teach(model, events).value();
  double loss = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    loss -= std::log(events[i].label() ? answers[i] : 1 - answers[i]);
  }
  return loss / static_cast<double>(events.size());
}

// Over that of a model that does not search.
double RelativeLoss(const Events& events) {
  return LossOn(*NewModel(), events) / LossOn(*NewModel(kNoSearch), events);
}

constexpr char kVisit[] = R"({"features": {"f0": true, "f1": false, "f2": true, "f3": true,
    "f4": true, "f5": true, "f6": true, "f7": true, "n0": 90, "n1": 80, "n2": 14, "n3": 5}})";

std::vector<std::string> CrossesOf(const Model& model) {
  const v1::ExplainResponse explanation = Explain(model, kVisit).value();
  std::vector<std::string> names;
  for (const v1::Share& share : explanation.shares()) {
    if (share.feature().find('*') != std::string::npos) names.push_back(share.feature());
  }
  return names;
}

TEST(FoundCrosses, CoverCategoriesNumbersAndExactValues) {
  EXPECT_LT(RelativeLoss(Visits(4000, Differ)), 0.7);
  EXPECT_LT(RelativeLoss(Visits(4000, Saddle)), 0.85);
  EXPECT_LT(RelativeLoss(Visits(8000, OddPrice)), 0.9);
}

TEST(FoundCrosses, AreFoundAmongRareOutcomes) {
  const auto model = NewModel();
  ASSERT_OK(Teach(*model, Visits(30'000, [](const Visit& visit) { return Differ(visit) - 6.5; })));
  EXPECT_THAT(CrossesOf(*model), Contains(testing::AnyOf("f0*f1", "f1*f0")));
}

TEST(FoundCrosses, AreNoneWhereEffectsAddUp) {
  const auto sum = [](const Visit& visit) {
    return visit.numbers[0] / 30 - (visit.flags[0] ? 2 : 1);
  };
  const Events events = Visits(10'000, sum);
  const auto model = NewModel();
  EXPECT_NEAR(LossOn(*model, events) / LossOn(*NewModel(kNoSearch), events), 1, 0.001);
  EXPECT_THAT(CrossesOf(*model), IsEmpty());
}

TEST(FoundCrosses, DoNoHarmWhenOutcomesComeInRuns) {
  std::mt19937_64 random(1);
  double mood = 6;
  const auto runs = [&](const Visit&) { return mood *= random() % 30 == 0 ? -1 : 1; };
  EXPECT_LT(RelativeLoss(Visits(10'000, runs, 1, 10)), 1.02);
}

TEST(FoundCrosses, GiveWayWhenTheWorldChanges) {
  const auto model = NewModel(R"({"auto_crosses": 1})");
  ASSERT_OK(Teach(*model, Visits(1500, Differ)));
  EXPECT_THAT(CrossesOf(*model), Contains(testing::AnyOf("f0*f1", "f1*f0")));
  const auto other = [](const Visit& visit) { return visit.flags[2] != visit.flags[3] ? 2 : -2; };
  ASSERT_OK(Teach(*model, Visits(8000, other, 2)));
  EXPECT_THAT(CrossesOf(*model), testing::ElementsAre(testing::AnyOf("f2*f3", "f3*f2")));
}

TEST(FoundCrosses, AreTheSameToPredictExplainRankAndObserve) {
  const auto model = NewModel();
  ASSERT_OK(Teach(*model, Visits(5000, Mixed)));
  const std::string before = StateOf(*model);
  const double answer = Ask(*model, kVisit);
  EXPECT_GT(answer, 0.97);

  const v1::ExplainResponse explanation = Explain(*model, kVisit).value();
  double margin = explanation.base_log_odds();
  for (const v1::Share& share : explanation.shares()) {
    margin += share.log_odds();
    EXPECT_THAT(share.feature(), testing::MatchesRegex(R"([fn][0-7](\*[fn][0-7])*)"));
  }
  EXPECT_NEAR(Sigmoid(margin), answer, 1e-6);
  EXPECT_THAT(CrossesOf(*model), Contains(testing::AnyOf("n0*n1", "n1*n0")));

  Batch page;
  BatchBuilder builder;
  builder.Start(model->spec(), Purpose::kPredict, page);
  ASSERT_OK(DecodeCandidates(FromJson<v1::RankRequest>(R"({"context": {"f0": true, "n0": 90},
      "candidates": [{"id": "x", "features": {"f1": true, "n1": 3, "n2": 14}},
                     {"id": "y", "features": {"n1": 80}}]})"),
                             builder));
  Appeal appeals[2];
  ASSERT_OK(model->ScorePage(page, /*explore=*/false, appeals));
  EXPECT_NEAR(Probability(appeals[1].margin),
              Ask(*model, R"({"features": {"f0": true, "n0": 90, "id": "y", "n1": 80}})"), 1e-6);
  EXPECT_EQ(StateOf(*model), before);

  v1::Event event = Event(kVisit);
  event.set_label(true);
  EXPECT_EQ(Teach(*model, {&event, 1}).value()[0], answer);
}

TEST(FoundCrosses, DoNotDependOnUnits) {
  Events events = Visits(4000, Mixed);
  const std::vector<double> expected = Teach(*NewModel(), events).value();
  for (v1::Event& event : events) {
    for (const char* name : {"n0", "n2"}) {
      Feature(event, name).set_number_value(Feature(event, name).number_value() * 1.8 + 32);
    }
  }
  EXPECT_THAT(Teach(*NewModel(), events).value(),
              testing::Pointwise(testing::DoubleNear(1e-4), expected));
}

// One model learns the events whole. The other learns them in pieces, and now and then is replaced
// by what its snapshot and journal hold.
RC_GTEST_PROP(FoundCrosses, SurviveAnySplitAndRestart, (uint64_t seed)) {
  static const Events kEvents = Visits(900, Mixed);
  static const std::string kExpected = [] {
    const auto whole = NewModel();
    EXPECT_OK(Teach(*whole, kEvents));
    EXPECT_THAT(CrossesOf(*whole), testing::Not(IsEmpty()));
    return StateOf(*Restored(StateOf(*whole)));
  }();

  std::mt19937_64 random(seed);
  auto model = NewModel();
  std::string saved = StateOf(*model);
  for (size_t at = 0, count = 0; at < kEvents.size(); at += count) {
    count = std::min<size_t>(1 + random() % (random() % 2 == 0 ? 3 : 200), kEvents.size() - at);
    RC_ASSERT(Teach(*model, {&kEvents[at], count}).ok());
    saved += Written([&](StateWriter& out) { model->WriteChanges(out); });
    if (random() % 6 != 0) continue;
    model = Restored(saved);
    if (random() % 2 == 0) saved = StateOf(*model);
  }
  RC_ASSERT(StateOf(*Restored(StateOf(*model))) == kExpected);
}

TEST(FoundCrosses, AddLittleToAJournalRecord) {
  const Events events = Visits(2000, Mixed);
  const auto journal_bytes = [&](const std::string& config) {
    const auto model = NewModel(config);
    size_t bytes = 0;
    for (const v1::Event& event : events) {
      EXPECT_OK(Teach(*model, {&event, 1}));
      bytes += Written([&](StateWriter& out) { model->WriteChanges(out); }).size();
    }
    return bytes / events.size();
  };
  EXPECT_LT(journal_bytes("{}"), journal_bytes(kNoSearch) + 2000);
}

TEST(FoundCrosses, AreSetAsideByTheSettingAndReturn) {
  const auto model = NewModel();
  EXPECT_EQ(model->Summarise().config.auto_crosses(), 6);
  ASSERT_OK(Teach(*model, Visits(2000, Differ)));
  const double answer = Ask(*model, kVisit);
  ASSERT_OK(model->Update(FromJson<v1::ModelConfig>(kNoSearch), {}));
  EXPECT_THAT(CrossesOf(*model), IsEmpty());
  ASSERT_OK(model->Update({}, {"auto_crosses"}));
  EXPECT_EQ(Ask(*model, kVisit), answer);
}

TEST(FoundCrosses, AreOffUnlessTheRuleIsAdaptiveOrTheyAreAskedFor) {
  for (const char* change : {R"({"rule": "sgd"})", R"({"price_feature": "p"})"}) {
    const auto model = NewModel();
    ASSERT_OK(model->Update(FromJson<v1::ModelConfig>(change), {}));
    EXPECT_EQ(model->Summarise().config.auto_crosses(), 0) << change;
  }
  EXPECT_LT(LossOn(*NewModel(R"({"rule": "ftrl", "auto_crosses": 2})"), Visits(4000, Differ)),
            0.55);
  for (const char* bad :
       {R"({"auto_crosses": 33})", R"({"auto_crosses": 1, "price_feature": "p"})"}) {
    EXPECT_THAT(Model::Create(FromJson<v1::ModelConfig>(bad)),
                IsError(absl::StatusCode::kInvalidArgument, "auto_crosses"));
  }
}

}  // namespace
}  // namespace freshet
