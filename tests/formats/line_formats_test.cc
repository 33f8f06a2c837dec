// JSON Lines, LIBSVM and VW text.
#include <gmock/gmock.h>

#include "core/features/limits.h"
#include "tests/formats/transcript.h"

namespace freshet {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// Each pair is a line that follows the good line `first`, and part of the message that it earns.
void ExpectRefusals(const std::string& first,
                    const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [line, message] : cases) {
    const std::string transcript = Transcript(fmt::format("{}\n{}\n", first, line));
    EXPECT_THAT(transcript, HasSubstr("yes\nerror: f, line 2: ")) << line;
    EXPECT_THAT(transcript, HasSubstr(message));
  }
}

TEST(JsonLinesTest, FlatObjectsAndRequestsMeanTheSame) {
  const std::string features =
      R"("kg":2.5,"user":{"age":31,"vip":true},"zip":"7","tags":["a",false,3.0,0.5,null],"x":null)";
  const std::string event =
      "kg#2.5 user.age#31 user.vip=true zip=7 tags=a tags=false tags=3 tags=0.5 -> yes\n";
  EXPECT_EQ(Transcript("{\"Label\":1," + features + "}\r\n\n"), event);
  EXPECT_EQ(Transcript("{\"features\":{" + features + "},\"label\":true}"), event);
}

TEST(JsonLinesTest, RequestsCarryWeightIdAndSparse) {
  EXPECT_EQ(Transcript(R"({"sparse":{"a":0.5},"label":true,"weight":2,"event_id":"x","model":"m"}
                          {"label":false,"weight":3,"eventId":"y"})"),
            "a:0.5 -> yes weight=2 id=x\n-> no weight=3 id=y\n");
}

TEST(JsonLinesTest, FlatKeysAreFeaturesUnlessAnOptionNamesThem) {
  const std::string line = R"({"label":"no","weight":2,"id":9007199254740993,"a":{"zip":150}})";
  EXPECT_EQ(Transcript(line), "weight#2 a.zip#150 -> no\n");
  ReaderOptions options;
  options.weight = "weight";
  options.id = "id";
  options.categorical = {"A.zip"};
  EXPECT_EQ(Transcript(line, options), "a.zip=150 -> no weight=2 id=9007199254740993\n");
  options.weight = "wieght";
  EXPECT_THAT(Transcript(line, options), HasSubstr("no key \"wieght\""));
}

TEST(JsonLinesTest, KeysMayChangePlaces) {
  EXPECT_EQ(Transcript("{\"a\":1,\"b\":2}\n{\"b\":3,\"label\":[],\"a\":4}\n{}", ToPredict()),
            "a#1 b#2 ->\nb#3 a#4 ->\n->\n");
}

TEST(JsonLinesTest, NestsUpToTheLimit) {
  const auto nested = [](int depth) {
    return Transcript(Repeated("{\"a\":", depth + 1) + "1" + Repeated("}", depth + 1), ToPredict());
  };
  EXPECT_THAT(nested(kMaxNesting), EndsWith("a.a#1 ->\n"));
  EXPECT_THAT(nested(kMaxNesting + 1), HasSubstr("objects nest more than"));
}

TEST(JsonLinesTest, RefusesBadLines) {
  ExpectRefusals(R"({"label":1})",
                 {{R"({"label":1,"a":[[1]]})", "the list \"a\" holds"},
                  {R"({"label":1,"a":[{}]})", "the list \"a\" holds"},
                  {R"({"label":1,"a":NaN})", "JSON has no NaN"},
                  {R"({"label":1,)", "one whole object on each line"},
                  {R"({"label":null})", "label is missing"},
                  {R"({"label":1,"label":0})", "given once"},
                  {R"({"won":true,"kg":7})", "likely ones: \"won\")"},
                  {R"({"label":1,"features":{},"kg":7})", "\"kg\" does not fit"},
                  {R"({"label":1,"sparse":{"a":"b"}})", "must be a number"},
                  {R"({"label":1,"features":{},"weight":"2"})", "weight must be a number"}});
  EXPECT_THAT(Transcript("// x\n{\"a\":1}\n{\"a\":2}"),
              HasSubstr("line 1: \"// x\" is not a JSON"));
  EXPECT_THAT(Transcript("[\n{\"label\":1}\n]"), HasSubstr("one whole object on each line"));
}

TEST(LibsvmTest, ReadsEntriesAsSparse) {
  EXPECT_EQ(Transcript("# made today\n-1\n+1 qid:3 1:0.5  20:-2\t7:1 # a:b\r\n\n-1 3:1e3 \n"),
            "-> no\n1:0.5 20:-2 7:1 -> yes\n3:1000 -> no\n");
}

TEST(LibsvmTest, PredictingNeedsNoLabel) {
  EXPECT_EQ(Transcript("1:2 3:4\n7 5:6\n0\n", ToPredict()), "1:2 3:4 ->\n5:6 ->\n->\n");
}

TEST(LibsvmTest, RefusesBadLines) {
  ExpectRefusals("1 1:1", {{"1 2:x 3:1", "\"2:x\" is not"},
                           {"1 2", "\"2\" is not"},
                           {"1 2:", "\"2:\" is not"},
                           {"1 :2", "\":2\" is not"},
                           {"1 2:3:4", "\"2:3:4\" is not"},
                           {"1 2:inf", "finite"},
                           {"2:1", "label is missing"}});
}

TEST(VwTest, FrequentNamesWithValuesAreNumbers) {
  EXPECT_EQ(Transcript("1 |n x:2 rare:3 |c c3=abc x\n-1 |n x:-0.5 |c c3=abc\n-1 |c c3=abc |n x\n"),
            "n^x#2 n^rare:3 c^c3=abc:1 c^x:1 -> yes\nn^x#-0.5 c^c3=abc:1 -> no\n"
            "n^x#1 c^c3=abc:1 -> no\n");
}

TEST(VwTest, ACommonWordOfWeightedTextIsNotANumber) {
  EXPECT_EQ(
      Transcript("1 | the:.5 age:31 a:1 b:1 c:1 d:1 e:1\n0 | the:.25 age:40 f:1 g:1 h:1 i:1 j:1\n"),
      "age#31 the:0.5 a:1 b:1 c:1 d:1 e:1 -> yes\nage#40 the:0.25 f:1 g:1 h:1 i:1 j:1 -> no\n");
}

TEST(VwTest, RepeatsAddUpAndScalesMultiply) {
  EXPECT_EQ(Transcript("1 |n x:1 x:2 |n:10 x:3 w | y:4 w ||"), "n^x#33 y#4 n^w:10 w:1 -> yes\n");
}

TEST(VwTest, RepeatsInOneRowDoNotMakeANameFrequent) {
  EXPECT_EQ(Transcript("1 | a:1 a:2 a:3\n0 | b\n0 | c\n"),
            "a:1 a:2 a:3 -> yes\nb:1 -> no\nc:1 -> no\n");
}

TEST(VwTest, LongNamesThatStartAlikeStayApart) {
  const std::string space(40, 's');
  EXPECT_EQ(Transcript("1 |" + space + " long_name_of_a_column_1:1 long_name_of_a_column_2"),
            space + "^long_name_of_a_column_1#1 " + space + "^long_name_of_a_column_2:1 -> yes\n");
}

TEST(VwTest, WideLinesKeepEveryEntry) {
  EXPECT_EQ(Transcript("1 |n" + Repeated(" w", 5000) + " |" + Repeated(" w", 5000)),
            Repeated("n^w:1 ", 5000) + Repeated("w:1 ", 5000) + "-> yes\n");
}

TEST(VwTest, TheTagIsAnIdOnlyOnRequest) {
  const std::string file = "1 2.5 'a |f x\n0 b|f x\n1|f x\n";
  EXPECT_EQ(Transcript(file), "f^x:1 -> yes weight=2.5\nf^x:1 -> no\nf^x:1 -> yes\n");
  ReaderOptions options;
  options.id = "tag";
  EXPECT_THAT(Transcript(file, options),
              StartsWith("f^x:1 -> yes weight=2.5 id=a\nf^x:1 -> no id=b"));
}

TEST(VwTest, AWordAfterAColonIsACategory) {
  EXPECT_EQ(Transcript("1 |a:2 color:red url:http://x:80|b c:d"),
            "a^color:red:2 a^url:http://x:80:2 b^c:d:1 -> yes\n");
}

TEST(VwTest, SettingsCanNameANamespace) {
  ReaderOptions options;
  options.model_names = {"u", "x"};
  options.model_ignored = {"x"};
  EXPECT_EQ(Transcript("1 |u a b age:3 |x c n:2 |i d\n0 |u e:2 age:4 |x n:3", options, 9, 1),
            "u^age#3 u=a u=b i^d:1 -> yes\nu^age#4 u^e:2 -> no\n");
}

TEST(VwTest, PredictingNeedsNoLabel) {
  EXPECT_EQ(Transcript("|f x\n'tag|f y\n0.3 2 |\n", ToPredict()), "f^x:1 ->\nf^y:1 ->\n->\n");
}

TEST(VwTest, RefusesBadLines) {
  ExpectRefusals("1 |f x:1", {{"1 |f x:abc y", "cannot read \"x:abc\""},
                              {"1 |f x:nan", "finite"},
                              {"1 |f y:1,5", "cannot read \"y:1,5\""},
                              {"1 |f y:None", "cannot read"},
                              {"1 2 0.5 |f x", "initial prediction"},
                              {"1 |f x:", "cannot read \"x:\""},
                              {"1 |f x:1:2", "cannot read \"x:1:2\""},
                              {"1 |f :2", "cannot read \":2\""},
                              {"1 |f:x y", "cannot read \"f:x\""},
                              {"1 |f " + std::string(2000, 'x'), "too long"},
                              {"1 |" + std::string(2000, 'f') + " x", "too long"},
                              {"1 x:1", "there is no \"|\""},
                              {"1 heavy |f x", "not a weight"},
                              {"|f x", "label is missing"}});
}

}  // namespace
}  // namespace freshet
