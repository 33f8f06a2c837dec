// Text, ignored features, crosses and explanations.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/features/words.h"
#include "tests/core/events.h"

namespace freshet {
namespace {

using testing::ElementsAre;
using Code = absl::StatusCode;

std::vector<std::string> Words(std::string_view text) {
  WordSplitter splitter;
  const auto words = splitter.Split(text, WordSplitter::Singles::kIfAlone);
  return {words.begin(), words.end()};
}

TEST(Words, IgnoreCaseAndFormInAnyScript) {
  EXPECT_THAT(Words(" Wi-Fi, 5G! "), ElementsAre("wi", "fi", "5g"));
  EXPECT_EQ(Words("ТЕЛЕФОН ΟΔΌΣ STRASSE ＰＲＯ ILIK İZ"), Words("телефон οδός straße pro ılık iz"));
  EXPECT_EQ(Words("cafe\u0301"), Words("CAFÉ"));
  EXPECT_THAT(Words("सस्ता फ़ोन"), testing::SizeIs(2));
  EXPECT_THAT(Words("华为P50手机壳 大"), ElementsAre("华为", "p50", "手机", "机壳", "大"));
  EXPECT_THAT(Words("a\xff\xfez"), ElementsAre("a", "z"));
}

RC_GTEST_PROP(Words, OfAsciiAreTheSameBesideOtherText, (std::string text)) {
  for (char& letter : text) letter &= 0x7F;
  std::vector<std::string> expected = Words(text);
  expected.emplace_back("é");
  RC_ASSERT(Words(text + " É") == expected);
}

// Each event has "a" and "b", and is a yes when they differ.
Events Exclusive(int count) {
  Events events;
  for (int i = 0; i < count; ++i) {
    const bool a = i % 2 == 0;
    const bool b = i / 2 % 2 == 0;
    events.push_back(
        Event(fmt::format(R"({{"features": {{"a": {}, "b": {}}}, "label": {}}})", a, b, a != b)));
  }
  return events;
}

TEST(Crosses, LearnWhatNoSumCan) {
  const std::string none = R"({"auto_crosses": 0})";
  for (const std::string config :
       {R"({"crosses": ["b * a"], "auto_crosses": 0})", R"({"context": ["a"]})", none.c_str()}) {
    const auto model = NewModel(config);
    ASSERT_OK(Teach(*model, Exclusive(2000)));
    const double gap = Ask(*model, R"({"features": {"a": true, "b": false}})") -
                       Ask(*model, R"({"features": {"a": true, "b": true}})");
    EXPECT_EQ(gap > 0.8, config != none) << config << gap;
  }
}

TEST(Crosses, GiveEachCategoryItsOwnSlope) {
  const auto model = NewModel(R"({"crosses": ["kind*size"], "auto_crosses": 0})");
  std::mt19937_64 random(1);
  const auto json = [](bool kind, int size) {
    return fmt::format(R"({{"features": {{"kind": {}, "size": {}}}, "label": {}}})", kind, size,
                       kind == (size > 50));
  };
  for (int i = 0; i < 2000; ++i) ASSERT_OK(Teach(*model, json(random() % 2 == 0, random() % 100)));
  EXPECT_GT(Ask(*model, json(true, 90)), 0.9);
  EXPECT_LT(Ask(*model, json(false, 90)), 0.1);
}

TEST(Crosses, AreBoundedInNumber) {
  const auto model = NewModel(R"({"crosses": ["a*b"], "context": ["a"]})");
  v1::Event event = Event(R"({"label": true})");
  for (int i = 0; i < 1000; ++i) {
    Feature(event, "a").mutable_list_value()->add_values()->set_string_value(std::to_string(i));
    Feature(event, "b").mutable_list_value()->add_values()->set_string_value(std::to_string(i));
  }
  ASSERT_OK(Teach(*model, Events{event, event}));
  EXPECT_EQ(model->Summarise().features, 2000 + 256 + 32 * 32);
}

RC_GTEST_PROP(Crosses, DoNotDependOnBatches, (uint8_t seed)) {
  const char* config = R"({"crosses": ["city*price"], "context": ["member"], "text": ["city"]})";
  const Events events = Shop(seed).Next(200);
  const size_t split = *rc::gen::inRange(0, 200);
  const auto whole = NewModel(config);
  const auto parts = NewModel(config);
  RC_ASSERT(Teach(*whole, events).ok());
  RC_ASSERT(Teach(*parts, std::span(events).first(split)).ok());
  RC_ASSERT(Teach(*parts, std::span(events).subspan(split)).ok());
  RC_ASSERT(StateOf(*whole) == StateOf(*parts));
}

TEST(Text, CarriesOverToNewSentences) {
  const auto model = NewModel(R"({"text": ["note"]})");
  for (int i = 0; i < 400; ++i) {
    ASSERT_OK(
        Teach(*model, fmt::format(R"({{"features": {{"note": "{} parcel {}"}}, "label": {}}})",
                                  i % 2 == 0 ? "Urgent" : "slow", i, i % 2 == 0)));
  }
  EXPECT_GT(Ask(*model, R"({"features": {"note": "very URGENT"}})"), 0.8);
  EXPECT_LT(Ask(*model, R"({"features": {"note": "Slow, please"}})"), 0.2);
}

TEST(Ignore, DropsNamesAndWhatIsNestedInThem) {
  const auto model = NewModel(R"({"ignore": ["row", "user"]})");
  ASSERT_OK(Teach(*model, R"({"features": {"row": 1e300, "user": {"age": 3}}, "label": true})"));
  ASSERT_OK(Teach(*model, R"({"features": {"row": "x", "user_kind": "new"}, "label": true})"));
  EXPECT_EQ(model->Summarise().features, 1);
}

TEST(Segments, HaveTheirOwnFiguresEvenIfIgnored) {
  const auto model = NewModel(R"({"segmentFeature": "city", "ignore": ["city"]})");
  ASSERT_OK(Teach(*model, Shop(1).Next(2000)));
  EXPECT_GE(model->Report().segments.size(), 5);
  EXPECT_THAT(Teach(*model, R"({"features": {"city": ["a", "b"]}, "label": true})"),
              IsError(Code::kInvalidArgument, "is the segment"));
}

TEST(FeatureSettings, ThatCannotWorkAreRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"crosses": ["a"]})", "join 2 to 4 different names"},
      {R"({"crosses": ["a*a"]})", "join 2 to 4 different names"},
      {R"({"crosses": ["a*"]})", "join 2 to 4 different names"},
      {R"({"crosses": ["a*u.b"], "ignore": ["u"]})", "also ignored"},
      {R"({"crosses": ["a*p"], "priceFeature": "p"})", "cannot be crossed"},
      {R"({"categorical": ["p"], "priceFeature": "p"})", "is the price but also"},
      {R"({"rule": "sgd", "priceFeature": "p"})", "its own rule"},
      {R"({"feedbackWindowSeconds": 0})", "feedback_window_seconds is 0"}};
  for (const auto& [config, message] : cases) {
    EXPECT_THAT(Model::Create(FromJson<v1::ModelConfig>(config)),
                IsError(Code::kInvalidArgument, message));
  }
}

TEST(Explain, SharesAddUpAndHaveNames) {
  for (const char* settings :
       {R"("window": 99)", R"("rule": "sgd")", R"("priceFeature": "price")"}) {
    const auto model = NewModel(fmt::format(R"({{"crosses": ["city*member"], {}}})", settings));
    ASSERT_OK(Teach(*model, Shop(1).Next(3000)));
    const char* json = R"({"features": {"city": "city0", "member": true, "price": 75, "new": "x"},
                           "sparse": {"w": 2}})";
    ASSERT_OK_AND_ASSIGN(const auto explanation, Explain(*model, json));
    EXPECT_EQ(explanation.probability(), Ask(*model, json));
    double margin = explanation.base_log_odds();
    std::map<std::string, v1::Share> shares;
    for (const v1::Share& share : explanation.shares()) {
      margin += share.log_odds();
      shares[share.feature() + "=" + share.value()] = share;
    }
    EXPECT_NEAR(Sigmoid(margin), explanation.probability(), 1e-9);
    EXPECT_THAT(shares,
                ElementsAre(testing::Key("city*member=city0*true"), testing::Key("city=city0"),
                            testing::Key("member=true"), testing::Key("new=x"),
                            testing::Key("price=75"), testing::Key("w=")));
    EXPECT_EQ(explanation.shares(0).feature(), "price") << settings;
    EXPECT_LT(shares["price=75"].log_odds(), -1);
    EXPECT_TRUE(shares["new=x"].unknown());
    EXPECT_EQ(shares["new=x"].log_odds(), 0);
    EXPECT_FALSE(shares["city=city0"].unknown());
  }
}

TEST(Explain, IsSurerWithMoreEventsAndOfKnownValues) {
  const auto model = NewModel();
  const auto width = [&](const std::string& city) {
    const auto answer =
        Explain(*model, R"({"features": {"price": 50, "member": true, "city": ")" + city + "\"}}");
    return answer->probability_high() - answer->probability_low();
  };
  Shop shop(1);
  ASSERT_OK(Teach(*model, shop.Next(100)));
  const double early = width("city2");
  ASSERT_OK(Teach(*model, shop.Next(10'000)));
  EXPECT_LT(width("city2"), early / 3);
  EXPECT_GT(width("Atlantis"), 2 * width("city2"));
  EXPECT_FALSE(Explain(*NewModel(R"({"rule": "sgd"})"), "{}")->has_probability_low());
}

}  // namespace
}  // namespace freshet
