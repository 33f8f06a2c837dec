// Settings for `freshet serve` from the environment and from a TOML file.
#pragma once

#include "cli/commands.h"
#include "cli/subcommands.h"

namespace freshet::cli {

// Adds --config, and must come before the command's other flags. Each of those, such as --data-dir,
// that the command line leaves out is then taken from FRESHET_DATA_DIR, or else from the file's key
// `data-dir`, and checked as the flag would be. The file's models go into `flags`.
void AddSettings(CLI::App& command, ServeFlags& flags);

}  // namespace freshet::cli
