// The `freshet` program as a whole: from its command line to its exit code.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/reference.h"

namespace freshet::cli {

// The work that `arguments`, without the program's name, ask for. That may be to print help. An
// error means that they are wrong, or that the settings they lead to are.
absl::StatusOr<Action> ParseCommandLine(std::vector<std::string> arguments);

// Every command and flag.
CommandInfo DescribeProgram();

// Returns 0 for success, 1 for a failure, and 2 for a wrong command line or settings.
int Main(int argc, char** argv);

}  // namespace freshet::cli
