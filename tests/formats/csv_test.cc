#include <gmock/gmock.h>

#include "core/formats/record_reader.h"
#include "tests/formats/transcript.h"

namespace freshet {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;

// A table of `row`s that outlasts the sample, then `tail`. Returns the end of its transcript.
std::string AfterSample(const std::string& header, const std::string& row,
                        const std::string& tail) {
  const std::string padded = row + std::string(1000, ' ') + "\n";
  const std::string text = Transcript(header + Repeated(padded, kSampleBytes / 1000) + tail);
  return text.substr(text.size() - std::min<size_t>(text.size(), 300));
}

TEST(CsvTest, WaysOfSavingATableGiveTheSameEvents) {
  for (const char* file : {
           "label,kg,city\n1,2.5,Oslo\n0,,Rome\n",
           "label,kg,city\n1,2.5,Oslo\n0,NA,Rome",
           "\xef\xbb\xbf\"Label\",kg,city\r\nYes,2.5,Oslo\r\nNO,n/a,Rome\r\n",
           "label,kg,city\r1.0,+2.5,Oslo\r-1,null,Rome\r",
           "label,kg,city\r\r\n1,2.5,Oslo\r\r\n0,-,Rome\r\r\n",
           "label\tkg\tcity\nTRUE\t25e-1\tOslo\nfalse\t\tRome\n",
           "label|kg|city\n1|2.5|Oslo\n0|?|Rome\n",
           "label | kg | city\n1 | 2.5 | Oslo\n0 | NaN | Rome\n",
           "sep=;\nlabel;kg;city\n1,0;2,5;Oslo\n0,0;;Rome\n",
           " label , kg , city \n 1 , \"2.5\" , Oslo\t\n0, ,\" Rome\"\n",
           "\n,,\nlabel,kg,city\n\n1,2.5,Oslo\n,,\n \n,\n0,,Rome\n\n",
           "Parcels\nSaved 12:30\nby Ann, in sales\n\nlabel,kg,city\n1,2.5,Oslo\n0,,Rome\n",
           "Parcels,,\nlabel,kg,city\n1,2.5,Oslo\n0,,Rome\n",
           ",label,kg,city\n0,1,2.5,Oslo\n1,0,,Rome\n",
           "label,kg,city,\n1,2.5,Oslo,\n0,,Rome,\n",
           "label,kg,city\n1,2.5,Oslo\nlabel,kg,city\n0,,Rome\n",
       }) {
    EXPECT_EQ(Transcript(file), "kg#2.5 city=Oslo -> yes\ncity=Rome -> no\n") << file;
    EXPECT_EQ(Transcript(file, ToPredict()), "kg#2.5 city=Oslo ->\ncity=Rome ->\n") << file;
  }
}

TEST(CsvTest, QuotesHoldSeparatorsQuotesAndLineEnds) {
  EXPECT_EQ(Transcript("label,a,b\r\n1,\"x,\"\"y\"\"\r\nz\",5\" nail\r\n0,x\r\n"),
            "a=x,\"y\"\nz b=5\" nail -> yes\nerror: f, line 4: the row ends before column \"b\", "
            "with 2 of the header's 3 cells; complete or remove it");
}

TEST(CsvTest, TextColumnsKeepWordsThatCouldBeValues) {
  EXPECT_EQ(
      Transcript("label,a,b,c\n1,NA,NA,TRUE\n1,None,NO,False\n1,?,N/A,NULL\n1,inf,SE,\n1,x,,\n"),
      "b=NA c=true -> yes\na=None b=NO c=false -> yes\n-> yes\na=inf b=SE -> yes\na=x -> yes\n");
}

TEST(CsvTest, CodesMixedWithWordsAreCategories) {
  EXPECT_EQ(Transcript("label,age\n1,21\n0,26\n1,50plus\n"),
            "age=21 -> yes\nage=26 -> no\nage=50plus -> yes\n");
}

TEST(CsvTest, OneColumnSettlesTheDecimalMarkForAnother) {
  EXPECT_EQ(Transcript("label;a;b\n1;1,234;0,5\n"), "a#1.234 b#0.5 -> yes\n");
  EXPECT_EQ(Transcript("label;a;b\n1;1.234;0.5\n0;7;1\n"), "a#1.234 b#0.5 -> yes\na#7 b#1 -> no\n");
}

TEST(CsvTest, TypesStayAsTheSampleDecided) {
  EXPECT_THAT(AfterSample("label,a\n", "1,x", "0,5\n"), EndsWith("a=5 -> no\n"));
  EXPECT_THAT(AfterSample("label,a\n", "1,5", "0,x\n"),
              AllOf(HasSubstr("line 1050: column \"a\""), HasSubstr("--categorical \"a\"")));
}

TEST(CsvTest, AColumnEmptyInTheSampleFollowsItsFirstValue) {
  EXPECT_THAT(AfterSample("label,a,b\n", "1,,NA", "0,5,x\n0,6,7\n0,y,8\n"),
              HasSubstr("a#5 b=x -> no\na#6 b=7 -> no\nerror: f, line 1052: column \"a\""));
}

TEST(CsvTest, OptionsNameColumnsInAnyCase) {
  ReaderOptions options;
  options.label = "y";
  options.weight = "w";
  options.id = "key";
  options.categorical = {"zip"};
  const std::string file = "Y,W,Key,ZIP\n1,2.5,a,0150\n0,,NA,7\n";
  EXPECT_EQ(Transcript(file, options), "ZIP=0150 -> yes weight=2.5 id=a\nZIP=7 -> no\n");
  EXPECT_THAT(Transcript("y,w,key,zip\n1,much,a,1\n", options), HasSubstr("weight \"much\""));
  EXPECT_THAT(Transcript("y,key,zip\n1,a,1\n", options), HasSubstr("give --weight one of"));
  EXPECT_THAT(Transcript("y,w,key\n1,1,a\n", options), HasSubstr("give --categorical one of"));
  options.id = "y";
  EXPECT_THAT(Transcript(file, options), HasSubstr("another use"));
}

TEST(CsvTest, PredictingNeedsNoLabel) {
  EXPECT_EQ(Transcript("label,a\nmaybe,1\n,2\nx,\n", ToPredict()), "a#1 ->\na#2 ->\n->\n");
  EXPECT_EQ(Transcript("Report\na;b\n1,5;x\n2,5;label\n", ToPredict()),
            "a#1.5 b=x ->\na#2.5 b=label ->\n");
  EXPECT_EQ(Transcript("a\n1\n2\n", ToPredict()), "a#1 ->\na#2 ->\n");
  EXPECT_EQ(Transcript("0,1,2\n5,6,8\n", ToPredict()), "0#5 1#6 2#8 ->\n");
  EXPECT_EQ(Transcript("x,a\ny,a\n", ToPredict()),
            "column1=x column2=a ->\ncolumn1=y column2=a ->\n");
}

TEST(CsvTest, WithNoHeaderColumnsAreNumberedOrNamed) {
  const std::string file = "Parcels\n2.5,,,\n3,Oslo,x,1\n";
  EXPECT_THAT(Transcript("5,a,0\n6,b,1\n"), HasSubstr("likely ones: \"column3\", \"column2\""));
  ReaderOptions options;
  options.label = "Column2";
  EXPECT_EQ(Transcript("Parcels\nOslo,yes\nRome,no\n", options),
            "column1=Oslo -> yes\ncolumn1=Rome -> no\n");
  EXPECT_THAT(Transcript("5,1\n6,0,x\n7,1,y\n", options), HasSubstr("line 1: the row ends before"));
  EXPECT_EQ(Transcript(file, ToPredict()),
            "column1#2.5 ->\ncolumn1#3 column2=Oslo column3=x column4#1 ->\n");
  options = {};
  options.columns = {"kg", "label"};
  for (const char* top : {"", "kg,label\n", "weight,won\n"}) {
    EXPECT_EQ(Transcript(top + std::string("5,1\n"), options), "kg#5 -> yes\n") << top;
  }
  EXPECT_THAT(Transcript(file, options), HasSubstr("--columns has 2 names but the table has 4"));
}

TEST(CsvTest, RefusesWhatWouldBeMisread) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"label;a\n1;1,234\n", "--decimal"},
      {"label\ta\n1\t1,234\n", "--decimal"},
      {"label;a\n1;950\n0;1.200\n", "--decimal"},
      {"label,a\n1,1.5\n1,2.5\n0,abc\n", "line 4: column \"a\" holds numbers, but \"abc\" is not"},
      {"label,a\n1,1\n0,-Infinity\n", "is infinite"},
      {"label,a\n1,1e999\n", "is infinite"},
      {"1,39,Oslo\n0,50,Rome\n", "no header"},
      {"1|39|Oslo\n0|50|Rome\n", "no header"},
      {"label,a,a\n1,2,3\n", "two columns are named \"a\""},
      {"label,,a\n1,2,3\n", "column 2 holds \"2\" but has no name"},
      {"label,a\n1,2\n0,2,3\n", "line 3: the row has 3 cells but the header has 2"},
      {"label,a\n1,\"x\n0,y\n", "line 2: the quote that opens column 2 is never closed"},
      {"label,a\n1,\"x\"y\n", "text after its closing quote"},
      {"kg,sex,won\n1,f,yes\n2,m,no\n3,m,no\n", "likely ones: \"won\", \"sex\")"},
  };
  for (const auto& [file, message] : cases) EXPECT_THAT(Transcript(file), HasSubstr(message));
}

}  // namespace
}  // namespace freshet
