// Quote, Rank and Feedback, through the client to a real server.

#include "sim/trials.h"
#include "tests/client/server_fixture.h"

namespace freshet {
namespace {

using Code = absl::StatusCode;
using Response = v1::FeedbackResponse;
using DecisionsTest = ServerFixture;

TEST_F(DecisionsTest, QuotesApproachTheOracle) {
  const Client client = NewModel("prices", sim::PricingConfig());
  sim::Shipping site(1);
  ASSERT_OK(Sell(client, site, 5000));
  ASSERT_OK_AND_ASSIGN(const sim::Takings takings, Sell(client, site, 1000));
  EXPECT_GT(takings.share(), 0.93);
  EXPECT_EQ(Version(client), 6000);
}

TEST_F(DecisionsTest, ASearchThatFoundNothingRanksNothing) {
  const Client client = Connect();
  for (const bool track : {false, true}) {
    ASSERT_OK_AND_ASSIGN(
        const auto page,
        client.Rank({},
                    {.context = {{"user", "ann"}, {"age", 31}}, .query = "red", .track = track}));
    EXPECT_EQ(page.results_size(), 0);
    ASSERT_OK(client.ObservePage({}, {}, {.context = {{"user", "ann"}}}));
  }
  EXPECT_OK(client.PredictBatch({}, {{"user", "ann"}}));
}

TEST_F(DecisionsTest, PlainEventsTeachQuote) {
  EXPECT_THAT(Connect().Quote({}, {.max_price = 9}),
              IsError(Code::kFailedPrecondition, "--price-feature"));
  const Client client = NewModel("prices", sim::PricingConfig());
  for (int i = 0; i < 600; ++i) ASSERT_OK(client.Observe({{"price", 10 + i % 30}}, i % 30 < 15));
  ASSERT_OK_AND_ASSIGN(
      const auto quote,
      client.Quote({{"price", 999}}, {.max_price = 100, .explore = false, .price_step = 1}));
  EXPECT_THAT(quote.price(), testing::AllOf(testing::Ge(17), testing::Le(24)));
  EXPECT_EQ(quote.probability(), client.Predict({{"price", quote.price()}})->probability());
  EXPECT_EQ(quote.probability(), client.Explain({{"price", quote.price()}})->probability());
  EXPECT_EQ(quote.decision_id(), "");
}

TEST_F(DecisionsTest, RankingsApproachTheOracle) {
  sim::PhoneShop shop(1);
  ASSERT_OK(Search(Connect(), shop, 2000));
  ASSERT_OK_AND_ASSIGN(const sim::Takings takings, Search(Connect(), shop, 300, /*track=*/false));
  EXPECT_GT(takings.share(), 0.9);
  EXPECT_EQ(Version(Connect()), 20'000);
}

TEST_F(DecisionsTest, ABiasedLogTeachesTheTrueOrder) {
  sim::PhoneShop shop(1);
  ASSERT_OK(TeachBiasedLog(Connect(), shop, 4000, /*ranked=*/true));
  EXPECT_GT(PairsInOrder(Connect(), shop, 50).value(), 0.82);
}

TEST_F(DecisionsTest, ALoggedPageTeachesWhatATrackedOneDoes) {
  const std::vector<Candidate> phones = {{"a", {{"title", "Red phone"}, {"price", 100}}},
                                         {"b", {{"title", "Blue phone"}, {"price", 300}}},
                                         {"c", {{"tags", {"red", "case"}}}}};
  RankOptions options = {.context = {{"user", "ann"}}, .query = "RED", .top_k = 2, .track = true};
  const Client logged = NewModel("logged");
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK_AND_ASSIGN(const auto page, Connect().Rank(phones, options));
    std::vector<Candidate> shown;
    for (const auto& result : page.results()) shown.push_back(phones[result.id()[0] - 'a']);
    EXPECT_EQ(Connect().Clicked(page.decision_id(), {shown[i % 2].id}, true)->status(),
              Response::LEARNED);
    ASSERT_OK(logged.ObservePage(shown, {shown[i % 2].id}, options));
  }
  options.track = false;
  EXPECT_EQ(logged.Rank(phones, options)->DebugString(),
            Connect().Rank(phones, options)->DebugString());
}

TEST_F(DecisionsTest, TheServersOwnClockClosesWindowsAfterAKill) {
  const Client client = Connect();
  const std::string clicked = client.PredictAndTrack({{"a", 1}})->decision_id();
  const std::string cancelled = client.PredictAndTrack({{"a", 2}})->decision_id();
  ASSERT_OK(client.PredictAndTrack({{"a", 3}}));
  ASSERT_OK(server_->Restart());
  EXPECT_EQ(client.Accepted(clicked, true, /*final=*/false)->status(), Response::RECORDED);
  EXPECT_EQ(client.Cancel(cancelled)->status(), Response::CANCELLED);
  EXPECT_THAT(client.Cancel("nonsense"),
              IsError(Code::kNotFound, "knows no decision \"nonsense\""));

  v1::ModelConfig brief;
  brief.set_feedback_window_seconds(0.3);
  ASSERT_OK(client.UpdateModel(brief));
  AwaitVersion(client, 2);
  EXPECT_EQ(client.Accepted(clicked, true)->status(), Response::LATE);
  const v1::DecisionCounts counts = client.GetModel()->decisions();
  EXPECT_EQ(counts.pending(), 0);
  EXPECT_EQ(counts.learned(), 2);
  EXPECT_EQ(counts.unknown_feedback(), 1);
  EXPECT_NEAR(client.GetConvergence()->positive_rate(), 0.5, 1e-6);
}

}  // namespace
}  // namespace freshet
