// What a column is taken for: amounts, dates, row ids, and whatever a model has learned.
#include <gmock/gmock.h>

#include <functional>

#include "core/formats/record_reader.h"
#include "tests/formats/transcript.h"
#include "tests/support/memory_source.h"

namespace freshet {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// The events of a column "a" with these cells, which must be the same in CSV and JSON Lines.
std::string ReadCells(const std::vector<std::string>& cells, ReaderOptions options = {}) {
  options.need_labels = false;
  std::string csv = "label,a\n";
  std::string json = "\n";
  for (const std::string& cell : cells) {
    csv += fmt::format("1,\"{}\"\n", cell);
    json += fmt::format("{{\"a\": \"{}\"}}\n", cell);
  }
  std::string transcript = Transcript(csv, options);
  EXPECT_EQ(Transcript(json, options), transcript);
  return transcript;
}

TEST(AmountsTest, FormattedNumbersAreExactlyThePlainOnes) {
  for (const char* cell :
       {"-1234.56", "-1,234.56", "-1.234,56", "-1 234,56", "-1\u202f234,56 €", "-$1,234.56",
        "$-1234.56", "($1,234.56)", "CHF -1'234.56", "\u22121234.56", "1234.56-", "-123456.0%"}) {
    EXPECT_EQ(ReadCells({cell}), "a#-1234.56 ->\n") << cell;
  }
  EXPECT_EQ(ReadCells({"₹12,34,567", "1,234", "950"}), "a#1234567 ->\na#1234 ->\na#950 ->\n");
  EXPECT_EQ(ReadCells({"1,234", "0,5"}), "a#1.234 ->\na#0.5 ->\n");
}

TEST(AmountsTest, ADoubtfulMarkNeedsTheOption) {
  const std::string file = "label;a\n1;1.200\n";
  EXPECT_THAT(Transcript(file), HasSubstr("\"1.200\" in column \"a\" means 1.2 or 1200; name the"));
  ReaderOptions options;
  options.decimal = "comma";
  EXPECT_EQ(Transcript(file, options), "a#1200 -> yes\n");
  options.decimal = "point";
  EXPECT_EQ(Transcript(file, options), "a#1.2 -> yes\n");
}

TEST(AmountsTest, MarksAndCurrenciesMayNotBeMixed) {
  EXPECT_THAT(ReadCells({"1.5", "2,5"}), HasSubstr("\"2,5\" has the other decimal mark"));
  EXPECT_THAT(ReadCells({"$1.5", "2 €"}), HasSubstr("holds amounts in $, but \"2 €\" is not"));
}

TEST(DatesTest, SpellingsOfADayAgree) {
  for (const char* cell :
       {"2024-03-15", "2024/3/15", "2024.03.15", "15/03/2024", "3/15/2024", "3/15/24", "15.03.24",
        "15. 3. 2024", "15-03-2024", "15 Mar 2024", "15-MAR-24", "15Mar2024", "March 15th, 2024",
        "Friday, 15 March 2024", "2024-03-15 00:00:00", "3/15/2024 12:00 AM"}) {
    EXPECT_EQ(ReadCells({cell}), "a.year#2024 a.month=Mar a.weekday=Fri ->\n") << cell;
  }
}

TEST(DatesTest, SpellingsOfAMomentAgree) {
  for (const char* cell :
       {"2024-03-15T14:30", "2024-03-15 14:30:00.123456", "2024-03-15T14:30:00Z",
        "2024-03-15T14:30:00-05:00", "2024-03-15 14:30:00,5 +0100", "3/15/2024, 2:30:00 PM",
        "Mar 15, 2024 at 2pm", "Fri, 15 Mar 2024 14:30:00 GMT", "Fri Mar 15 14:30:00 CET 2024",
        "15/Mar/2024:14:30:00 +0000"}) {
    EXPECT_EQ(ReadCells({cell}), "a.year#2024 a.month=Mar a.weekday=Fri a.hour=14 ->\n") << cell;
  }
  EXPECT_EQ(ReadCells({"2PM", "9:05", "00:00:00", "NaT"}),
            "a.hour=14 ->\na.hour=9 ->\na.hour=0 ->\n->\n");
}

TEST(DatesTest, LookalikesStayCategories) {
  for (const char* cell : {"1.2.10", "16:9", "25:30", "2024-03", "555-12-3456", "May", "5 km", "am",
                           "1-2-10", "2024-02-30", "10:30 meeting"}) {
    EXPECT_EQ(ReadCells({cell}), fmt::format("a={} ->\n", cell));
  }
  const std::string compact = "label,a\n" + Repeated("1,20240315\n", 5);
  EXPECT_THAT(Transcript(compact), StartsWith("a.year#2024 a.month=Mar a.weekday=Fri ->"));
  EXPECT_THAT(Transcript(compact + "0,20241399\n"), StartsWith("a#20240315"));
}

TEST(DatesTest, TheOrderComesFromOtherDatesOrTheOption) {
  EXPECT_THAT(ReadCells({"01/02/2024"}), AllOf(HasSubstr("line 2"), HasSubstr("--date-order")));
  EXPECT_THAT(ReadCells({"15-03-24"}), HasSubstr("--date-order"));
  EXPECT_THAT(ReadCells({"01/02/2024", "13/02/2024"}), StartsWith("a.year#2024 a.month=Feb"));
  EXPECT_THAT(ReadCells({"01/02/2024", "02/13/2024"}), StartsWith("a.year#2024 a.month=Jan"));
  EXPECT_THAT(ReadCells({"01.02.2024"}), HasSubstr("month=Feb"));
  EXPECT_THAT(Transcript("label,a,b\n1,01/02/2024,02/13/2024\n"), HasSubstr("a.month=Jan"));
  for (const auto& [order, start] :
       {std::pair("dmy", "a.year#2003 a.month=Feb"), std::pair("mdy", "a.year#2003 a.month=Jan"),
        std::pair("ymd", "a.year#2001 a.month=Feb")}) {
    ReaderOptions options;
    options.date_order = order;
    EXPECT_THAT(ReadCells({"01/02/03"}, options), StartsWith(start));
  }
}

TEST(DatesTest, ACellThatDoesNotFitIsAnError) {
  EXPECT_THAT(ReadCells({"13/02/2024", "02/13/2024"}), HasSubstr("in another order"));
  EXPECT_THAT(ReadCells({"2024-02-28", "9999-12-31", "2024-02-30"}),
              HasSubstr("Wed ->\n->\nerror: f, line 4: column \"a\" holds dates or times, but"));
}

TEST(DatesTest, RequestsAndNamedCategoriesAreLeftAlone) {
  EXPECT_EQ(Transcript(R"({"label":1,"features":{"a":"2024-03-15","id":7}})"),
            "a=2024-03-15 id#7 -> yes\n");
  ReaderOptions options;
  options.categorical = {"a"};
  EXPECT_EQ(ReadCells({"2024-03-15"}, options), "a=2024-03-15 ->\n");
}

// What a column of this name, with `cell(row)` in each of `rows`, is taken for.
std::string TypeOf(const std::string& name, const std::function<std::string(int)>& cell,
                   int rows = 50, const ReaderOptions& options = {}) {
  std::string file = "label," + name + "\n";
  for (int row = 0; row < rows; ++row) file += fmt::format("{},{}\n", row % 2, cell(row));
  return (*EventReader::Open(MemorySource(file), "f", options))->Columns().back().type;
}

std::string Uuid(int row) { return fmt::format("{:08x}-1b2c-4d3e-8f40-5a6b7c8d9e0f", row * 7919); }

TEST(RowIdsTest, AreLeftOut) {
  EXPECT_EQ(TypeOf("n", [](int row) { return std::to_string(900 - row); }), "row id");
  EXPECT_EQ(TypeOf("n", [](int row) { return std::to_string(row * 7 % 50); }), "row id");
  EXPECT_EQ(TypeOf("n", [](int row) { return fmt::format("A-{:04}", row + row / 9); }), "row id");
  EXPECT_EQ(TypeOf("orderId", [](int row) { return std::to_string(row * 37); }), "row id");
  EXPECT_EQ(TypeOf("ref", Uuid), "row id");
  EXPECT_EQ(Transcript("Unnamed: 0,label,a\n0,1,5\n1,0,6\n"), "a#5 -> yes\na#6 -> no\n");
}

TEST(RowIdsTest, OtherColumnsAreKept) {
  EXPECT_EQ(TypeOf("paid", [](int row) { return std::to_string(row * 37); }), "number");
  EXPECT_EQ(TypeOf("id", [](int row) { return Uuid(row % 49); }), "category");
  EXPECT_EQ(TypeOf("user_id", Uuid, kSampleBytes / 30), "category");
  const auto count = [](int row) { return std::to_string(row); };
  EXPECT_EQ(TypeOf("n", count, 19), "number");
  ReaderOptions options;
  options.numeric = {"N"};
  EXPECT_EQ(TypeOf("n", count, 50, options), "number");
}

TEST(AmountsTest, MeasurementsWithAUnitAreNotCategories) {
  EXPECT_EQ(TypeOf("kg", [](int row) { return fmt::format("{}.5 kg", row); }), "number");
  EXPECT_EQ(TypeOf("power", [](int row) { return fmt::format("{} kW", row % 9); }), "category");
}

TEST(ModelTest, ItsTypesOverruleTheSample) {
  const ReaderOptions options = Knowing({{"age", LearnedAs::kCategory},
                                         {"kg", LearnedAs::kNumber},
                                         {"day.weekday", LearnedAs::kCategory}});
  EXPECT_EQ(Transcript("age,kg\n21,5\nNA,6\n", options), "age=21 kg#5 ->\nkg#6 ->\n");
  EXPECT_EQ(Transcript(R"({"age":21,"kg":"5"})", options), "age=21 kg#5 ->\n");
  EXPECT_THAT(Transcript("kg\nheavy\n", options), HasSubstr("line 2: column \"kg\" must hold num"));
  EXPECT_THAT(Transcript("day\n45366\n", options), HasSubstr("must hold dates"));
  EXPECT_EQ(Transcript("| kg size:3\n| a\n| b size:4\n", options),
            "kg#1 size:3 ->\na:1 ->\nb:1 size:4 ->\n");
}

TEST(ModelTest, MeasurementsAreNotTaughtAsItsCategories) {
  ReaderOptions options = Knowing({{"a", LearnedAs::kCategory}});
  options.need_labels = true;
  EXPECT_EQ(Transcript("label,a\n1,21\n", options), "a=21 -> yes\n");
  EXPECT_EQ(Transcript("label,a\n1,2.5\n", options), "a#2.5 -> yes\n");
}

TEST(ModelTest, NamesTakeItsSpelling) {
  ReaderOptions options = Knowing({{"toCoupon_GEQ5min", LearnedAs::kNumber},
                                   {"RestaurantLessThan20", LearnedAs::kNumber},
                                   {"Seen.hour", LearnedAs::kCategory},
                                   {"x", LearnedAs::kNumber}});
  options.model_names = {"price"};
  EXPECT_EQ(
      Transcript("TOCOUPON_GEQ5MIN,restaurantlessthan20,SEEN,Price,X,x\n1,2,3pm,4,5,6", options),
      "toCoupon_GEQ5min#1 RestaurantLessThan20#2 Seen.hour=15 price#4 x#6 ->\n");
  EXPECT_THAT(Transcript(Repeated("{}\n", 2000) + R"({"X":1})", options), EndsWith("x#1 ->\n"));
}

TEST(ModelTest, ATableWithNoHeaderMustLineUp) {
  const ReaderOptions options =
      Knowing({{"column2", LearnedAs::kNumber}, {"column3", LearnedAs::kNumber}});
  EXPECT_EQ(Transcript("1,5,9\n", options), "column2#5 column3#9 ->\n");
  EXPECT_THAT(Transcript("5,9\n", options), HasSubstr("from more columns than these"));
  EXPECT_THAT(Transcript("5,9\n", Knowing({{"kg", LearnedAs::kNumber}})), HasSubstr("by name"));
}

TEST(ModelTest, AFailedQuestionIsAnError) {
  ReaderOptions options;
  options.ask_model = [](auto) { return absl::UnavailableError("away"); };
  for (const char* file : {"label,a\n1,2\n", R"({"label":1,"a":2})", "1 | a:2"}) {
    EXPECT_EQ(Transcript(file, options), "error: f: away");
  }
}

TEST(JsonKeysTest, QuotesMakeCategoriesOfWholeNumbersOnly) {
  EXPECT_EQ(Transcript(R"({"label":1,"zip":"7","kg":"2.5","n":1})"), "zip=7 kg#2.5 n#1 -> yes\n");
  EXPECT_EQ(Transcript(R"({"label":1,"n":"7","kg":"2.5"})"), "n#7 kg#2.5 -> yes\n");
}

TEST(JsonKeysTest, ATypeNeverChanges) {
  EXPECT_THAT(Transcript("{\"a\":1}\n{\"a\":\"\"}\n{\"a\":\"x\"}", ToPredict()),
              StartsWith("a#1 ->\n->\nerror: f, line 3: column \"a\" holds numbers"));
  EXPECT_THAT(Transcript(Repeated("{\"a\":\"x\"}\n", 2000) + "{\"a\":1}", ToPredict()),
              HasSubstr("line 2001: \"a\" holds strings"));
  EXPECT_THAT(Transcript(Repeated("{}\n", 2000) + R"({"a":"2pm","b":"x"})", ToPredict()),
              EndsWith("a.hour=14 b=x ->\n"));
}

}  // namespace
}  // namespace freshet
