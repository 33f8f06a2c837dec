// The command line as data, and the texts that are made from it so that they cannot go stale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace freshet::cli {

struct FlagInfo {
  std::vector<std::string> names;  // With their dashes. An argument has none.
  std::string value;               // What follows, such as "FILE". Empty for a switch.
  std::vector<std::string> choices;
  std::string default_value;
  std::string help;  // It may have several lines.
  bool required = false;
};

struct CommandInfo {
  std::string name;  // "create"
  std::string path;  // "freshet model create"
  std::string summary;
  std::vector<std::string> examples;  // By line.
  std::vector<FlagInfo> arguments, flags;
  std::vector<CommandInfo> subcommands;
};

// `command` and all below it, each before its subcommands.
inline std::vector<const CommandInfo*> AllCommands(const CommandInfo& command) {
  std::vector<const CommandInfo*> all = {&command};
  for (const CommandInfo& child : command.subcommands) {
    for (const CommandInfo* below : AllCommands(child)) all.push_back(below);
  }
  return all;
}

// freshet(1), in roff.
std::string ManualPage(const CommandInfo& program, std::string_view version);

// `shell` is "bash", "zsh" or "fish".
std::string CompletionScript(const CommandInfo& program, std::string_view shell);

}  // namespace freshet::cli
