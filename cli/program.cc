#include "cli/program.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <sstream>

#include "cli/flags.h"
#include "cli/logging.h"
#include "cli/output.h"
#include "core/base/status.h"

namespace freshet::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;

constexpr const char* kFooter = R"(Examples:
  freshet demo shipping
  freshet serve &
  freshet observe orders.csv --label accepted
  freshet predict quotes.csv
  freshet status

`freshet SUBCOMMAND --help` describes each one.)";

struct ReferenceFlags {
  std::string shell;
};

absl::Status PrintCompletion(const ReferenceFlags& flags) {
  return Print(CompletionScript(DescribeProgram(), flags.shell));
}

absl::Status PrintManual(const ReferenceFlags&) {
  return Print(ManualPage(DescribeProgram(), FRESHET_VERSION));
}

void AddReferenceCommands(CLI::App& app, Action& action) {
  const auto [command, flags] =
      AddCommand(app, action, "completion", "Print a script that completes commands in a shell",
                 "freshet completion bash > ~/.local/share/bash-completion/completions/freshet\n"
                 "  freshet completion fish | source",
                 PrintCompletion);
  command.add_option("SHELL", flags.shell, "The shell")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  AddCommand(app, action, "manual", "Print the manual page", "freshet manual | man -l -",
             PrintManual);
}

std::unique_ptr<CLI::App> MakeProgram(Action& action) {
  auto program = std::make_unique<CLI::App>(
      "Freshet keeps logistic-regression models live: they learn from each event.", "freshet");
  CLI::App& app = *program;
  app.set_version_flag("--version", "freshet " FRESHET_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);

  AddServeCommand(app, action);
  AddObserveCommand(app, action);
  AddPredictCommand(app, action);
  AddDecisionCommands(app, action);
  AddStatusCommand(app, action);
  AddModelCommand(app, action);
  AddReplayCommand(app, action);
  AddFitCommands(app, action);
  AddDemoCommand(app, action);
  AddReferenceCommands(app, action);
  app.footer(kFooter);  // Last, or the subcommands would inherit it.
  return program;
}

// CLI11 gives a flag's type and its checks as one text, such as "MODE:{journal,periodic,sync}".
FlagInfo DescribeFlag(const CLI::Option& option) {
  FlagInfo flag;
  for (const std::string& name : option.get_lnames()) flag.names.push_back("--" + name);
  flag.help = option.get_description();
  if (option.get_expected_min() == 0 && option.nonpositional()) return flag;

  const std::string type = option.get_type_name();
  flag.value = option.nonpositional() ? type.substr(0, type.find(':')) : option.get_name();
  flag.default_value = option.get_default_str();
  flag.required = option.get_required();
  if (const size_t brace = type.find('{'); brace != type.npos) {
    flag.choices = absl::StrSplit(type.substr(brace + 1, type.find('}') - brace - 1), ',');
  } else if (type == "true|false") {
    flag.choices = {"true", "false"};
  }
  return flag;
}

CommandInfo DescribeCommand(const CLI::App& app, const std::string& path) {
  CommandInfo command;
  command.name = app.get_name();
  command.path = path + command.name;
  command.summary = app.get_description();
  for (const absl::string_view line : absl::StrSplit(app.get_footer(), '\n')) {
    if (line.substr(0, 2) == "  ") command.examples.emplace_back(line.substr(2));
  }
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    (option->nonpositional() ? command.flags : command.arguments).push_back(DescribeFlag(*option));
  }
  for (const CLI::App* child : app.get_subcommands({})) {
    command.subcommands.push_back(DescribeCommand(*child, command.path + " "));
  }
  return command;
}

}  // namespace

CommandInfo DescribeProgram() {
  Action unused;
  return DescribeCommand(*MakeProgram(unused), "");
}

absl::StatusOr<Action> ParseCommandLine(std::vector<std::string> arguments) {
  Action action;
  const std::unique_ptr<CLI::App> app = MakeProgram(action);
  std::ranges::reverse(arguments);  // As CLI11 wants them.
  try {
    app->parse(arguments);
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    std::ostringstream complaint;
    if (app->exit(error, help, complaint) != 0) return absl::InvalidArgumentError(complaint.str());
    return Action([text = help.str()] { return Print(text); });
  }
  if (!action) return absl::InvalidArgumentError(app->help());
  return action;
}

int Main(int argc, char** argv) {
  const absl::StatusOr<Action> action = ParseCommandLine({argv + std::min(argc, 1), argv + argc});
  if (!action.ok()) {
    Write(Message(action.status()), stderr, "standard error").IgnoreError();
    return kUsage;
  }
  const absl::Status status = (*action)();
  if (!status.ok()) ReportFailure(Message(status));
  return status.ok() ? 0 : kFailure;
}

}  // namespace freshet::cli
