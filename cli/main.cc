#include <CLI/CLI.hpp>

#include <iostream>
#include <sstream>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/base/status.h"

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

int ExitCodeOf(const absl::Status& status) {
  if (status.ok()) return 0;
  std::cerr << "freshet: " << freshet::Message(status) << "\n";
  return kFailure;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Freshet keeps logistic-regression models live: they learn from each event.",
               "freshet");
  app.set_version_flag("--version", "freshet " FRESHET_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);

  freshet::cli::Action action;
  freshet::cli::AddServeCommand(app, action);
  freshet::cli::AddObserveCommand(app, action);
  freshet::cli::AddPredictCommand(app, action);
  freshet::cli::AddDecisionCommands(app, action);
  freshet::cli::AddStatusCommand(app, action);
  freshet::cli::AddModelCommand(app, action);
  freshet::cli::AddReplayCommand(app, action);
  freshet::cli::AddFitCommands(app, action);
  freshet::cli::AddDemoCommand(app, action);
  app.footer(kFooter);  // Last, or the subcommands would inherit it.

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    if (app.exit(error, help) != 0) return kUsage;
    return ExitCodeOf(freshet::cli::Print(help.str()));
  }
  if (!action) {
    std::cerr << app.help();
    return kUsage;
  }
  return ExitCodeOf(action());
}
