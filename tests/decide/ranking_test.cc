#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "sim/phone_shop.h"
#include "tests/core/events.h"

namespace freshet {
namespace {

using sim::PhoneShop;
using Code = absl::StatusCode;

// A model that ranks, called without a server.
class Ranker {
 public:
  explicit Ranker(const std::string& config = "{}") : model(NewModel(config)) {}

  absl::StatusOr<std::vector<Appeal>> Score(const v1::RankRequest& request) {
    builder_.Start(model->spec(), Purpose::kPredict, page_);
    RETURN_IF_ERROR(DecodeCandidates(request, builder_));
    std::vector<Appeal> appeals(page_.size());
    RETURN_IF_ERROR(model->ScorePage(page_, /*explore=*/true, appeals).status());
    return appeals;
  }

  std::vector<uint32_t> Top(const v1::RankRequest& request, bool explore = false) {
    return ChooseTop(Score(request).value(), request.top_k(), explore ? &random_ : nullptr);
  }

  // Shows a page, and learns `clicks(candidate, place)`.
  template <typename Clicks>
  std::vector<uint32_t> Serve(const v1::RankRequest& request, Clicks clicks) {
    std::vector<uint32_t> top = Top(request, /*explore=*/true);
    std::vector<uint64_t> ids;
    v1::FeedbackRequest feedback;
    for (const uint32_t index : top) {
      const std::string& id = IdOf(request, static_cast<int>(index));
      if (clicks(index, static_cast<int>(ids.size()))) feedback.add_clicked(id);
      ids.push_back(Hash(id));
    }
    feedback.set_decision_id(model->Track(std::make_shared<HeldEvents>(page_, top, ids), 0));
    feedback.set_final(true);
    EXPECT_OK(model->Hear(feedback, 0));
    return top;
  }

  void Serve(PhoneShop& shop, int searches) {
    for (int i = 0; i < searches; ++i) {
      const PhoneShop::Search search = shop.Next();
      Serve(shop.Request(search),
            [&](int phone, int place) { return PhoneShop::Clicks(search, phone, place); });
    }
  }

  const std::unique_ptr<Model> model;
  sim::Dice dice{1};

 private:
  std::mt19937_64 random_{1};
  BatchBuilder builder_;
  Batch page_;
};

v1::RankRequest Request(const std::string& json) { return FromJson<v1::RankRequest>(json); }

v1::RankRequest Numbered(int count, int top_k) {
  v1::RankRequest request;
  for (int i = 0; i < count; ++i) request.add_ids(std::to_string(i));
  request.set_top_k(top_k);
  return request;
}

RC_GTEST_PROP(ChooseTop, IsAStableSort, (const std::vector<int8_t>& margins, uint8_t count)) {
  std::vector<Appeal> appeals;
  appeals.reserve(margins.size());
  for (const int8_t margin : margins) appeals.push_back({static_cast<float>(margin) / 8, 1});
  std::vector<uint32_t> expected(margins.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, std::greater(), [&](uint32_t i) { return margins[i]; });
  expected.resize(std::min<size_t>(count, margins.size()));
  RC_ASSERT(ChooseTop(appeals, count, nullptr) == expected);
}

TEST(Rank, ScoresEachCandidateAsItWouldAlone) {
  for (const char* config :
       {"{}", R"({"rule": "sgd", "text": ["title"], "crosses": ["device*price*brand"]})"}) {
    Ranker ranker(config);
    PhoneShop shop(1);
    ranker.Serve(shop, 300);
    for (int phone = 0; phone < 20; ++phone) {
      const v1::RankRequest request = shop.Request(shop.Next());
      google::protobuf::RepeatedPtrField<v1::Event> row;
      shop.AddRows({&phone, 1}, row);
      v1::ExplainRequest alone;
      *alone.mutable_features() = row[0].features();
      *alone.mutable_context() = request.context();
      alone.set_query(request.query());
      std::string json;
      ASSERT_TRUE(google::protobuf::util::MessageToJsonString(alone, &json).ok());
      EXPECT_NEAR(Probability(ranker.Score(request).value()[phone].margin),
                  Explain(*ranker.model, json).value().probability(), 1e-5);
    }
  }
}

TEST(Rank, AgreesWithPredictOnAModelTaughtByPlainEvents) {
  Ranker ranker;
  ASSERT_OK(Teach(*ranker.model, Shop(1).Next(1000)));
  const auto appeals = ranker.Score(Request(
      R"({"context": {"member": true}, "candidates": [{"id": "x", "features": {"price": 40}}]})"));
  EXPECT_NEAR(Probability(appeals.value()[0].margin),
              Ask(*ranker.model, R"({"features": {"member": true, "price": 40, "id": "x"}})"),
              1e-6);
}

TEST(Rank, OrderDependsOnTheContext) {
  Ranker ranker;
  v1::RankRequest requests[] = {Numbered(8, 3), Numbered(8, 3)};
  for (const int user : {0, 1}) {
    (*requests[user].mutable_context()->mutable_fields())["user"].set_bool_value(user == 1);
  }
  for (int i = 0; i < 400; ++i) {
    ranker.Serve(requests[i % 2], [&](int item, int) {
      return ranker.dice.Uniform() < (item == 5 + i % 2 ? 0.5 : 0.1);
    });
  }
  EXPECT_EQ(ranker.Top(requests[0])[0], 5);
  EXPECT_EQ(ranker.Top(requests[1])[0], 6);
}

TEST(Rank, FindsQueryWordsInAnyScript) {
  Ranker ranker;
  const auto request = [](const std::string& query, const std::string& match, int place) {
    v1::RankRequest page = Numbered(3, 3);
    page.set_query(query);
    v1::Column& titles = *page.mutable_columns()->add_features();
    titles.set_name("title");
    for (int i = 0; i < 3; ++i) titles.add_strings(i == place ? match : "other thing");
    return page;
  };
  for (int i = 0; i < 300; ++i) {
    const std::string word = fmt::format("word{}", i);
    ranker.Serve(request(word, "a " + word, i % 3), [&](int item, int) { return item == i % 3; });
  }
  const std::pair<const char*, const char*> cases[] = {
      {"PHONE", "A phone case"}, {"чехол", "Красный ЧЕХОЛ"}, {"手机", "华为手机壳"},
      {"壳", "华为手机壳"},      {"ケース", "スマホケース"}, {"โทรศัพท์", "เคสโทรศัพท์มือถือ"}};
  for (const auto& [query, title] : cases) {
    EXPECT_GT(ranker.Score(request(query, title, 2)).value()[2].margin, 0) << query;
  }
  EXPECT_LT(ranker.Score(request("phone", "headphones", 2)).value()[2].margin, 0);
}

TEST(Rank, DoesNotRewardAnItemForHavingBeenFirst) {
  Ranker ranker;
  const v1::RankRequest request = Numbered(5, 5);  // At first in the order of least appeal.
  for (int i = 0; i < 6000; ++i) {
    ranker.Serve(request, [&](int item, int place) {
      return ranker.dice.Uniform() < (0.2 + 0.1 * item) / std::pow(place + 1, 1.3);
    });
  }
  EXPECT_THAT(ranker.Top(request), testing::ElementsAre(4, 3, 2, 1, 0));
  EXPECT_NEAR(Probability(ranker.Score(request).value()[0].margin), 0.2, 0.07);
}

TEST(Rank, GivesANewItemAChance) {
  for (const int top_k : {1, 3, 10}) {
    Ranker ranker;
    const auto clicks = [&](int item, int place) {
      return ranker.dice.Uniform() <
             (item == 20 ? 0.6 : 0.02 + 0.008 * item) / std::sqrt(place + 1);
    };
    for (int i = 0; i < 8000; ++i) ranker.Serve(Numbered(20, top_k), clicks);
    for (int i = 0; i < 2000; ++i) ranker.Serve(Numbered(21, top_k), clicks);
    EXPECT_EQ(ranker.Top(Numbered(21, top_k))[0], 20) << top_k;
  }
}

TEST(Rank, RefusesCandidatesThatItCouldNotTellApart) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"candidates": [{"id": "a"}, {}]})", "candidate 1: its id has 0 bytes"},
      {R"({"ids": ["a", "b", "a"]})", "candidate 2: an earlier one has the id \"a\""},
      {R"({"ids": ["a"], "candidates": [{"id": "b"}]})", "this has both"},
      {R"({"columns": {"features": [{"name": "x", "numbers": [1]}]}})", "there are 0 `ids`"},
      {R"({"ids": ["a"], "context": {"id": 7}})", "rename this one"},
      {R"({"context": {"x": 1}, "candidates": [{"id": "a", "features": {"x": 2}}]})",
       "candidate 0: feature \"x\" is also in the context"}};
  for (const auto& [json, message] : cases) {
    EXPECT_THAT(Ranker().Score(Request(json)), IsError(Code::kInvalidArgument, message));
  }
  EXPECT_OK(Ranker().Score(Numbered(10'000, 1)));
  EXPECT_THAT(Ranker().Score(Numbered(10'001, 1)),
              IsError(Code::kInvalidArgument, "limit is 10000"));
  EXPECT_THAT(Ranker(R"({"priceFeature": "p"})").Score(Numbered(1, 1)),
              IsError(Code::kFailedPrecondition, "cannot rank"));
}

}  // namespace
}  // namespace freshet
