// Padded text and decomposed accents are the same features through every door.
#include <absl/strings/str_replace.h>

#include "freshet/column_builder.h"
#include "tests/cli/cli_fixture.h"
#include "tests/support/http_socket.h"

namespace freshet {
namespace {

using SameText = CliFixture;

// With "#" for an accented letter, and "_" for padding.
std::string Clean(const std::string& text) {
  return absl::StrReplaceAll(text, {{"#", "\u00e9"}, {"_", ""}});
}
std::string Respelled(const std::string& text) {
  return absl::StrReplaceAll(text, {{"#", "e\u0301"}, {"_", " "}});
}

TEST_F(SameText, IsOneFeatureInFilesAndCalls) {
  Output({"observe", "-"}, {.input = Clean("label,cit#,m#tres\n1,Li#ge,2\n0,Oslo,5\n1,Li#ge,3\n")});
  const Client client = Connect();
  const double expected =
      client.Predict({{"cit\u00e9", "Li\u00e9ge"}, {"m\u00e9tres", 2}})->probability();
  ASSERT_NE(client.Predict({{"m\u00e9tres", 2}})->probability(), expected);
  ASSERT_NE(client.Predict({{"cit\u00e9", "Li\u00e9ge"}})->probability(), expected);

  const std::string name = Respelled("_cit#"), value = Respelled("_Li#ge_");
  const std::string number = Respelled("m#tres_");
  EXPECT_EQ(client.Predict({{name, value}, {number, 2}})->probability(), expected);

  ColumnBuilder columns;
  columns.AddCategory(columns.Intern(name), value);
  columns.AddNumber(columns.Intern(number), 2);
  ASSERT_OK(columns.EndEvent());
  EXPECT_EQ(client.PredictColumns(columns.Take())->probabilities(0), expected);

  const std::string object = R"({"_cit#": "_Li#ge_", "m#tres_": 2})";
  const std::string request = R"({"features": )" + object + "}";
  const std::string coded = R"({"columns": {"features": [{"name": "m#tres_", "numbers": [2]},
      {"name": "_cit#", "strings": ["_Li#ge_"], "codes": [0]}]}})";
  HttpSocket socket(server_->http_address());
  for (const auto& [call, json] : {std::pair("Predict", request), {"PredictBatch", coded}}) {
    EXPECT_THAT(socket.Ask(HttpPost(call, Respelled(json)))->body,
                testing::HasSubstr(fmt::to_string(expected)));
  }
  for (const std::string& file : Words{"cit#,m#tres\n\"_Li#ge_\",2\n", object, request}) {
    EXPECT_EQ(std::stod(Output({"predict", "-"}, {.input = Respelled(file)})), expected) << file;
  }
}

TEST_F(SameText, IsOneNameInFilesFlagsAndLabels) {
  const std::vector<std::pair<std::string, Words>> cases = {
      {"pay#,cod#,w#\nr#gl#,01,2\nnon,1,1\nr#gl#,01,1\n",
       {"--label", "pay#", "--positive", "r#gl#", "--categorical", "cod#", "--weight", "w#"}},
      {R"({"_pay#": 1, "cod#": 4, "w#_": 2})"
       "\n"
       R"({"_pay#": 0, "cod#": 4, "w#_": 1})",
       {"--label", "pay#", "--categorical", "cod#", "--weight", "w#"}},
      {"1 |caf# th# |x y\n0 |caf# th# |x z\n1 |caf# th#\n", {"--ignore", "caf#"}}};
  for (const auto& [file, flags] : cases) {
    const auto replay = [&file = file, &flags = flags](auto in_file, auto in_flags) {
      Words words = {"replay", "-", "--predictions", "-"};
      for (const std::string& flag : flags) words.push_back(in_flags(flag));
      const CommandResult result = RunFreshet(words, {.input = in_file(file)});
      EXPECT_EQ(result.exit_code, 0) << result.err;
      return result.out;
    };
    EXPECT_EQ(replay(Respelled, Clean), replay(Clean, Clean)) << file;
    EXPECT_EQ(replay(Clean, Respelled), replay(Clean, Clean)) << file;
  }
}

}  // namespace
}  // namespace freshet
