// Completion scripts. Each finds the deepest command among the words so far, then offers its
// subcommands, its flags, a flag's choices, or files.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/reference.h"

namespace freshet::cli {
namespace {

using ShellWords = std::vector<std::string>;

std::string Spaced(const ShellWords& words) { return fmt::to_string(fmt::join(words, " ")); }

// One word, in any of the three shells.
std::string ShellQuoted(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

std::string FirstLine(const std::string& text) { return text.substr(0, text.find('\n')); }

bool TakesPath(const FlagInfo& flag) {
  return flag.value == "FILE" || flag.value == "DIR" || flag.value == "OUT";
}

bool TakesPath(const CommandInfo& command) {
  return std::ranges::any_of(command.arguments, [](auto& each) { return TakesPath(each); });
}

ShellWords ArgumentChoices(const CommandInfo& command) {
  return command.arguments.empty() ? ShellWords() : command.arguments.front().choices;
}

// The quoted paths of all subcommands.
ShellWords CommandPaths(const CommandInfo& program) {
  ShellWords paths;
  for (const CommandInfo* command : AllCommands(program)) {
    if (command != &program) paths.push_back(ShellQuoted(command->path));
  }
  return paths;
}

// `offer` is the words to choose from, "/" for files, or empty for free text.
constexpr std::string_view kBash = R"(_freshet() {{
  local current=$2 previous=$3 command=freshet word flags offer
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in {}) command+=" $word" ;; esac
  done
  case $command in
{}  esac
  [[ $current == -* ]] && offer=$flags
  if [[ $offer == / ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  else
    mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current")
  fi
}}
complete -F _freshet freshet
)";

std::string BashCase(const CommandInfo& command) {
  ShellWords flags;
  std::string values;
  for (const FlagInfo& flag : command.flags) {
    flags.insert(flags.end(), flag.names.begin(), flag.names.end());
    if (flag.value.empty()) continue;
    values += fmt::format("        {}) offer='{}' ;;\n", fmt::join(flag.names, "|"),
                          TakesPath(flag) ? "/" : Spaced(flag.choices));
  }
  ShellWords words = ArgumentChoices(command);
  for (const CommandInfo& child : command.subcommands) words.push_back(child.name);
  return fmt::format(
      "    '{}')\n      flags='{}'\n      case $previous in\n{}        *) offer='{}' ;;\n"
      "      esac ;;\n",
      command.path, Spaced(flags), values, TakesPath(command) ? "/" : Spaced(words));
}

// It works both from a folder in $fpath and when sourced.
constexpr std::string_view kZsh = R"(#compdef freshet
_freshet() {{
  local command=freshet
  while ((CURRENT > 2)); do
    case "$command $words[2]" in
      {}) command+=" $words[2]"; shift words; ((CURRENT--)) ;;
      *) break ;;
    esac
  done
  case $command in
{}  esac
}}
if [[ $funcstack[1] == _freshet ]]; then _freshet "$@"; else compdef _freshet freshet; fi
)";

std::string ZshAction(const FlagInfo& flag) {
  if (TakesPath(flag)) return fmt::format(":{}:_files", flag.value);
  return fmt::format(":{}:({})", flag.value, Spaced(flag.choices));
}

std::string ZshCase(const CommandInfo& command) {
  const auto escaped = [](const std::string& help) {
    return absl::StrReplaceAll(FirstLine(help), {{"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
  };
  ShellWords specs;
  for (const FlagInfo& flag : command.flags) {
    for (const std::string& name : flag.names) {
      specs.push_back(flag.value.empty()
                          ? fmt::format("{}[{}]", name, escaped(flag.help))
                          : fmt::format("*{}=[{}]{}", name, escaped(flag.help), ZshAction(flag)));
    }
  }
  if (!command.arguments.empty()) {
    specs.push_back(TakesPath(command) ? "*:FILE:_files" : "*" + ZshAction(command.arguments[0]));
  }
  ShellWords children;
  for (const CommandInfo& child : command.subcommands) {
    children.push_back(fmt::format(R"({}\:"{}")", child.name, escaped(child.summary)));
  }
  if (!children.empty()) specs.push_back(fmt::format(":command:(({}))", Spaced(children)));
  std::ranges::transform(specs, specs.begin(), ShellQuoted);
  return fmt::format("    '{}')\n      _arguments {} ;;\n", command.path,
                     fmt::join(specs, " \\\n        "));
}

constexpr std::string_view kFish = R"(function __freshet_is
  set -l command freshet
  for word in (commandline -opc)[2..-1]
    contains -- "$command $word" {}; and set command "$command $word"
  end
  test "$command" = "$argv"
end
complete -c freshet -f
{})";

std::string FishCase(const CommandInfo& command) {
  std::string text;
  const auto add = [&](const std::string& offer, const std::string& help) {
    text += fmt::format("complete -c freshet -n '__freshet_is {}' {} -d {}\n", command.path, offer,
                        ShellQuoted(FirstLine(help)));
  };
  for (const FlagInfo& flag : command.flags) {
    const std::string value = flag.value.empty() ? ""
                              : TakesPath(flag)  ? " -rF"
                                                 : " -xa '" + Spaced(flag.choices) + "'";
    for (const std::string& name : flag.names) add("-l " + name.substr(2) + value, flag.help);
  }
  for (const CommandInfo& child : command.subcommands) add("-a " + child.name, child.summary);
  for (const std::string& choice : ArgumentChoices(command)) add("-a " + choice, "");
  if (TakesPath(command)) add("-F", "");
  return text;
}

}  // namespace

std::string CompletionScript(const CommandInfo& program, std::string_view shell) {
  const auto cases = [&](std::string (*write)(const CommandInfo&)) {
    std::string text;
    for (const CommandInfo* command : AllCommands(program)) text += write(*command);
    return text;
  };
  const ShellWords paths = CommandPaths(program);
  if (shell == "bash") return fmt::format(kBash, fmt::join(paths, "|"), cases(BashCase));
  if (shell == "zsh") return fmt::format(kZsh, fmt::join(paths, "|"), cases(ZshCase));
  return fmt::format(kFish, Spaced(paths), cases(FishCase));
}

}  // namespace freshet::cli
