// Shadow models, and the names of influential features, on a real server.

#include "freshet/batch_writer.h"
#include "sim/trials.h"
#include "tests/client/server_fixture.h"
#include "tests/support/json_message.h"

namespace freshet {
namespace {

using Code = absl::StatusCode;

v1::ModelConfig Config(const std::string& json) { return FromJson<v1::ModelConfig>(json); }

// Mostly a yes when "a" and "b" differ, and more so in Oslo and for heavy parcels.
void TeachParcels(const Client& client, int events, uint64_t seed = 1) {
  sim::Dice dice(seed);
  ColumnBuilder builder;
  for (int i = 0; i < events; ++i) {
    const bool a = dice.Below(2) == 0;
    const bool b = dice.Below(2) == 0;
    const bool oslo = dice.Below(2) == 0;
    const double kg = dice.Normal();
    const double margin = (a != b ? 1 : -1) + (oslo ? 1 : -1) + kg / 2;
    ASSERT_OK(builder.Add({{"a", a},
                           {"b", b},
                           {"city", oslo ? "Oslo" : "Rome"},
                           {"kg", 5 + kg},
                           {"zip", 1000 + dice.Below(3)},
                           {"order", fmt::format("order-{}", i)}},
                          dice.Uniform() < 1 / (1 + std::exp(-margin))));
    if (builder.size() < 500 && i + 1 < events) continue;
    v1::ObserveBatchRequest request;
    *request.mutable_columns() = builder.Take();
    ASSERT_OK(client.Send(std::move(request)));
  }
}

using ShadowTest = ServerFixture;

TEST_F(ShadowTest, LearnsWhatAModelWithItsSettingsWould) {
  const char* settings = R"("crosses": ["a*b"], "ignore": ["order"], "categorical": ["zip"])";
  const Client shadow =
      NewModel("trial", Config(fmt::format(R"({{"shadowOf": "default", {}}})", settings)));
  const Client twin = NewModel("twin", Config(fmt::format("{{{}}}", settings)));
  for (const Client& client : {Connect(), twin}) {
    TeachParcels(client, 3000);
    const auto page = client.Rank({{"x", {{"zip", 1001}}}, {"y"}},
                                  {.context = {{"a", true}}, .track = true, .explore = false});
    ASSERT_OK(client.Clicked(page->decision_id(), {"x", "y"}, /*final=*/true));
  }
  AwaitVersion(shadow, 3002);
  const Features features = {
      {"a", true}, {"b", false}, {"zip", 1001}, {"kg", 4}, {"order", "order-1"}};
  EXPECT_NEAR(shadow.Predict(features)->probability(), twin.Predict(features)->probability(), 1e-3);
  EXPECT_EQ(shadow.GetModel()->features(), twin.GetModel()->features());
  EXPECT_THAT(shadow.Observe(features, true), IsError(Code::kFailedPrecondition, "is a shadow"));
}

TEST_F(ShadowTest, ABetterOneIsFoundAndPromotedWithNothingLost) {
  const Client source = NewModel("clicks", Config(R"({"autoCrosses": 0})"));
  TeachParcels(source, 1000);
  const Client better = NewModel("better", Config(R"({"shadowOf": "clicks", "crosses": ["a*b"]})"));
  const Client worse = NewModel("worse", Config(R"({"shadowOf": "clicks", "ignore": ["city"]})"));
  EXPECT_EQ(better.CompareShadow()->verdict(), v1::Comparison::TOO_CLOSE_TO_TELL);
  TeachParcels(source, 3000, 2);
  ASSERT_EQ(server_->Terminate(), 0);
  ASSERT_OK(server_->Restart());
  TeachParcels(source, 3000, 3);
  AwaitVersion(worse, 6000);
  AwaitVersion(better, 6000);
  EXPECT_EQ(worse.CompareShadow()->verdict(), v1::Comparison::SHADOW_IS_WORSE);
  ASSERT_OK_AND_ASSIGN(const v1::Comparison comparison, better.CompareShadow());
  EXPECT_EQ(comparison.verdict(), v1::Comparison::SHADOW_IS_BETTER);
  EXPECT_LT(comparison.difference_high(), 0);

  ASSERT_OK(source.UpdateModel(Config(R"({"feedbackWindowSeconds": 999})")));
  const std::string id = source.PredictAndTrack({{"a", true}})->decision_id();
  ASSERT_OK(source.Observe({{"a", true}}, true, {.id = "last"}));
  ASSERT_OK_AND_ASSIGN(const v1::Model promoted, better.PromoteShadow());
  EXPECT_EQ(promoted.name(), "clicks");
  EXPECT_EQ(promoted.version(), 6001);
  EXPECT_EQ(promoted.config().feedback_window_seconds(), 999);
  EXPECT_THAT(better.GetModel(), IsError(Code::kNotFound, "better"));

  ASSERT_OK(server_->Restart());
  EXPECT_TRUE(source.Observe({{"a", true}}, true, {.id = "last"})->duplicate());
  EXPECT_EQ(source.Accepted(id, true)->status(), v1::FeedbackResponse::LEARNED);
  EXPECT_THAT(source.GetModel()->config().crosses(), testing::ElementsAre("a*b"));
  EXPECT_EQ(source.RollbackModel(promoted.snapshots(1).id())->version(), 7001);
}

TEST_F(ShadowTest, IgnoresNestedNamesAndMatchesInTrackedDecisions) {
  const Client shadow =
      NewModel("trial", Config(R"({"shadowOf": "default", "ignore": ["a", "title"]})"));
  const auto page = Connect().Rank({{"x", {{"a", {{"b", "c"}}}, {"title", "red"}}}},
                                   {.query = "red", .track = true});
  ASSERT_OK(Connect().Clicked(page->decision_id(), {"x"}, /*final=*/true));
  AwaitVersion(shadow, 1);
  EXPECT_EQ(shadow.GetModel()->features(), 3) << "the id, the query's word, and their cross";
}

TEST_F(ShadowTest, ThatCouldNotWorkIsRefused) {
  const auto create = [&](const char* json) {
    return Connect({.model = "new"}).CreateModel(Config(json));
  };
  NewModel("trial", Config(R"({"shadowOf": "default"})"));
  EXPECT_THAT(create(R"({"shadowOf": "absent"})"), IsError(Code::kNotFound, "absent"));
  EXPECT_THAT(create(R"({"shadowOf": "trial"})"),
              IsError(Code::kInvalidArgument, "itself a shadow"));
  EXPECT_THAT(create(R"({"shadowOf": "default", "text": ["a"]})"),
              IsError(Code::kInvalidArgument, "cannot differ"));
  EXPECT_THAT(Connect().UpdateModel(Config(R"({"shadowOf": "trial"})")),
              IsError(Code::kFailedPrecondition, "only a new model"));
  EXPECT_THAT(Connect().PromoteShadow(), IsError(Code::kFailedPrecondition, "not a shadow"));
  ASSERT_OK(Connect().UpdateModel(sim::PricingConfig()));
  EXPECT_THAT(Connect({.model = "trial"}).PromoteShadow(),
              IsError(Code::kFailedPrecondition, "price_feature"));
}

using InfluenceTest = ServerFixture;

TEST_F(InfluenceTest, NamesTheFrequentFeaturesThatMatter) {
  const Client client = Connect();
  TeachParcels(client, 20'000);
  ASSERT_OK_AND_ASSIGN(const auto list, client.ListFeatures(1000));
  ASSERT_EQ(list.features_size(), 8) << list.DebugString();
  for (const int i : {0, 1}) {
    EXPECT_EQ(list.features(i).feature(), "city");
    EXPECT_NEAR(list.features(i).log_odds(), list.features(i).value() == "Oslo" ? 0.9 : -0.9, 0.25);
    EXPECT_NEAR(list.features(i).frequency(), 0.5, 0.06);
  }
  EXPECT_EQ(list.features(2).feature(), "kg");
  EXPECT_NEAR(list.features(2).log_odds(), 0.4, 0.15);

  ASSERT_OK(client.UpdateModel(Config(R"({"keepNames": false})")));
  TeachParcels(client, 1000);
  EXPECT_EQ(client.ListFeatures()->features_size(), 0);
}

TEST_F(InfluenceTest, CountsThePrice) {
  const Client client = NewModel("prices", sim::PricingConfig());
  sim::Shipping site(1);
  ASSERT_OK(Sell(client, site, 1500));
  ASSERT_OK_AND_ASSIGN(const auto list, client.ListFeatures(3));
  EXPECT_THAT(list.features(),
              testing::Contains(
                  testing::AllOf(testing::Property(&v1::Influence::feature, "price"),
                                 testing::Property(&v1::Influence::log_odds, testing::Lt(-0.5)))));
}

}  // namespace
}  // namespace freshet
