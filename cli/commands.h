// The subcommands of `freshet`, as the command line sees them.
#pragma once

#include <absl/status/status.h>

#include <functional>

namespace CLI {
class App;
}

namespace freshet::cli {

// The work that a command line asks for. An error is printed, and the exit code is 1.
using Action = std::function<absl::Status()>;

// Each adds a subcommand and its flags to `app`. Parsing sets `action` if that one is chosen.
void AddServeCommand(CLI::App& app, Action& action);
void AddObserveCommand(CLI::App& app, Action& action);
void AddPredictCommand(CLI::App& app, Action& action);
void AddStatusCommand(CLI::App& app, Action& action);
void AddDecisionCommands(CLI::App& app, Action& action);  // quote, rank, feedback and explain.
void AddModelCommand(CLI::App& app, Action& action);
void AddReplayCommand(CLI::App& app, Action& action);
void AddFitCommands(CLI::App& app, Action& action);
void AddDemoCommand(CLI::App& app, Action& action);

}  // namespace freshet::cli
