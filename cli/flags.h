// The flags that several subcommands share, and the checks on their values.
#pragma once

#include <CLI/CLI.hpp>

#include <map>
#include <memory>
#include <string>

#include "cli/commands.h"
#include "cli/subcommands.h"

namespace freshet::cli {

// Adds a subcommand that runs `run`, and returns it with the flags that `run` will be given.
template <typename Flags>
std::pair<CLI::App&, Flags&> AddCommand(CLI::App& parent, Action& action, const std::string& name,
                                        const std::string& summary, const std::string& examples,
                                        absl::Status (*run)(const Flags&)) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *parent.add_subcommand(name, summary);
  command.footer("Examples:\n  " + examples);
  command.callback([&action, flags, run] { action = [flags, run] { return run(*flags); }; });
  if constexpr (requires { flags->json; }) {
    command.add_flag("--json", flags->json, "Print the result as JSON");
  }
  return {command, *flags};
}

// Refuses an empty value, which is more likely an unset shell variable than a wish for the default.
CLI::Validator NotEmpty();

// Refuses a minus sign, which CLI11 would wrap around, and drops zeros that it would read as octal.
CLI::Validator Count();

// A number of bytes, like 256MiB.
CLI::Validator Size();

CLI::Option* AddSeconds(CLI::App& command, const std::string& name, absl::Duration& duration,
                        const std::string& help);

void AddServerFlags(CLI::App& command, ServerFlags& flags);
void AddFileFlags(CLI::App& command, FileFlags& flags);

// For the commands that learn from a file's events one at a time.
void AddOrderFlags(CLI::App& command, FileFlags& flags);

// For the commands that read a file for a server, whose model has its own `categorical`.
void AddRemoteFileFlags(CLI::App& command, FileFlags& file, ServerFlags& server);

// The flags that say how raw values become features. These two return the field of ModelConfig
// that each flag sets, by the flag's name without dashes.
std::map<std::string, std::string> AddFeatureFlags(CLI::App& command, v1::ModelConfig& config);

// Those, and all of a model's other settings.
std::map<std::string, std::string> AddConfigFlags(CLI::App& command, v1::ModelConfig& config);

}  // namespace freshet::cli
