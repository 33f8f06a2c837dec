#include "tests/cli/cli_fixture.h"

namespace freshet {
namespace {

using DecideCommands = CliFixture;
using testing::ContainsRegex;
using testing::HasSubstr;

TEST_F(DecideCommands, QuoteAndFeedback) {
  EXPECT_THAT(Run({"quote", "--max-price", "9"}), Fails(1, "--price-feature"));
  Output({"model", "update", "--price-feature", "price"});
  std::string log = "city,price,label\n";
  for (int i = 0; i < 900; ++i) log += fmt::format("Oslo,{},{}\n", 10 + i % 30, i % 30 < 15);
  Output({"observe", "-"}, {.input = log});

  EXPECT_THAT(Output({"quote", "city=Oslo", "--prices", "5,20,40", "--no-explore", "--curve", "1"}),
              ContainsRegex("^price +20\n(.*\n)+PRICE.*\n5 .*\n20 .*\n40 "));
  auto quote =
      Json(Output({"quote", R"({"city": "Oslo"})", "--max-price", "50", "--track", "--json"}));
  const std::string id = quote["decision_id"].string_value();
  EXPECT_THAT(Output({"feedback", id, "--declined"}), HasSubstr("Recorded"));
  EXPECT_EQ(Output({"feedback", id, "--accepted", "--final"}), "Learned.\n");
  EXPECT_THAT(Output({"feedback", id, "--cancel"}), HasSubstr("Nothing changed"));
  EXPECT_THAT(Run({"quote", "Oslo", "--max-price", "9"}), Fails(1, "NAME=VALUE"));
  EXPECT_THAT(
      Output({"explain", "city=Atlan\ttis", "price=35"}),
      ContainsRegex("95% interval(.*\n)+-.* price +35\n.* city +\"Atlan.ttis\" +never seen"));
}

TEST_F(DecideCommands, RankAndFeedback) {
  const std::string phones = "id,title,price\n1,Aster Pro,700\n2,Dune Mini,300\n3,Dune Max,500\n";
  for (int i = 0; i < 8; ++i) {
    auto page =
        Json(Output({"rank", "-", "--query", "mini", "--context", "user=ann", "--track", "--json"},
                    {.input = phones}));
    Output({"feedback", page["decision_id"].string_value(), "--clicked", "2", "--final"});
  }
  EXPECT_THAT(Output({"rank", "-", "--query", "MINI", "--top-k", "1"}, {.input = phones}),
              ContainsRegex("^ID +CLICK\n2 .*%\n$"));
  EXPECT_THAT(
      Output({"explain", "id=2", "title=Dune Mini", "--query", "mini", "--context", "user=ann"}),
      testing::AllOf(HasSubstr("title matches query"), HasSubstr("user")));
  EXPECT_THAT(Run({"rank", "-"}, {.input = "name,price\nx,1\n"}), Fails(1, "\"id\""));
}

}  // namespace
}  // namespace freshet
