// Help, examples and exit codes, for every command that the program has.
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <wordexp.h>

#include "cli/program.h"
#include "tests/cli/cli_fixture.h"

namespace freshet {
namespace {

// The arguments that a shell would give `freshet` in one example.
Words ArgumentsIn(std::string example) {
  example.erase(0, example.find("freshet "));
  for (const char* end : {" > ", " | ", " &"}) example = example.substr(0, example.find(end));
  wordexp_t split;
  if (wordexp(example.c_str(), &split, WRDE_NOCMD) != 0) return {"unreadable"};
  Words words(split.we_wordv + 1, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

TEST(Help, EveryCommandShowsExamplesOfItselfThatParse) {
  const cli::CommandInfo program = cli::DescribeProgram();
  ASSERT_GE(cli::AllCommands(program).size(), 25);
  for (const cli::CommandInfo* command : cli::AllCommands(program)) {
    SCOPED_TRACE(command->path);
    const CommandResult help = RunFreshet(ArgumentsIn(command->path + " --help"));
    EXPECT_EQ(help.exit_code, 0);
    EXPECT_EQ(help.err, "");
    ASSERT_FALSE(command->examples.empty());
    EXPECT_THAT(help.out, testing::HasSubstr(command->examples.front()));
    EXPECT_THAT(help.out, testing::HasSubstr("Examples:"));

    const std::string examples = absl::StrReplaceAll(
        fmt::to_string(fmt::join(command->examples, "\n")),
        {{"\\\n", ""},
         {"/etc/freshet/freshet.toml", FRESHET_SOURCE_DIR "/packaging/freshet.toml"}});
    for (const absl::string_view line : absl::StrSplit(examples, '\n')) {
      const std::string example(line);
      ASSERT_THAT(example, testing::HasSubstr(command->path));
      EXPECT_OK(cli::ParseCommandLine(ArgumentsIn(example))) << example;
    }
  }
}

TEST(Help, ExitCodesAreConventional) {
  const CommandResult version = RunFreshet({"--version"});
  EXPECT_EQ(version.exit_code, 0);
  EXPECT_THAT(version.out, testing::ContainsRegex("^freshet [0-9]+\\.[0-9]+"));
  for (const Words& wrong : std::vector<Words>{{}, {"model"}, {"srve"}, {"serve", "--lisen"}}) {
    const CommandResult result = RunFreshet(wrong);
    EXPECT_THAT(result, Fails(2, "--help"));
    EXPECT_EQ(result.out, "");
  }
  EXPECT_THAT(RunFreshet({"replay", "/nonexistent"}), Fails(1, "/nonexistent"));
  EXPECT_THAT(RunFreshet({"--help"}, {.output_path = "/dev/full"}), Fails(1, "cannot write"));
}

}  // namespace
}  // namespace freshet
