// The manual page.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/reference.h"

namespace freshet::cli {
namespace {

constexpr std::string_view kManualStart = R"(.SH NAME
freshet \- keep logistic\-regression models live
.SH SYNOPSIS
.B freshet
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
.B freshet serve
runs a server that learns from each event it is sent, and then discards the event.
Ask it for the probability of yes, the most profitable price or the best order of results.
The other commands call such a server, or work on files.
Results go to standard output; errors, progress and the log go to standard error.
)";

constexpr std::string_view kManualEnd = R"(.SH ENVIRONMENT
Each option of
.B freshet serve
is also a variable:
.B \-\-data\-dir
is
.BR FRESHET_DATA_DIR .
An option beats a variable, which beats the file that
.B \-\-config
names.
.SH FILES
.TP
.I /etc/freshet/freshet.toml
The settings and models of the Debian package's service.
.TP
.I /var/lib/freshet
Where that service keeps its models.
.TP
.I /usr/share/freshet/proto
The gRPC API, whose comments are its reference.
.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for a wrong command line or settings.
)";

// Text that roff shows as it is, a line for a line.
std::string Roff(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", "\n.br\n\\&"}});
}

std::string ManualEntry(const FlagInfo& flag) {
  std::string text = ".TP\n";
  if (!flag.names.empty()) {
    text += fmt::format("\\fB{}\\fR", Roff(fmt::to_string(fmt::join(flag.names, ", "))));
  }
  if (!flag.value.empty()) {
    text += fmt::format(
        "{}\\fI{}\\fR", flag.names.empty() ? "" : " ",
        Roff(flag.choices.empty() ? flag.value : fmt::to_string(fmt::join(flag.choices, "|"))));
  }
  text += "\n\\&" + Roff(flag.help);
  if (!flag.default_value.empty()) text += " (" + Roff(flag.default_value) + ")";
  return text + "\n";
}

// Its flags and examples.
std::string ManualEntries(const CommandInfo& command) {
  std::string text;
  for (const FlagInfo& argument : command.arguments) text += ManualEntry(argument);
  for (const FlagInfo& flag : command.flags) {
    if (flag.names.front() != "--help" || command.path == command.name) text += ManualEntry(flag);
  }
  text += ".PP\nExamples:\n.RS\n.EX\n";
  for (const std::string& line : command.examples) text += "\\&" + Roff(line) + "\n";
  return text + ".EE\n.RE\n";
}

}  // namespace

std::string ManualPage(const CommandInfo& program, std::string_view version) {
  std::string page =
      fmt::format(".TH FRESHET 1 \"\" \"Freshet {}\"\n.nh\n.ad l\n{}{}.SH COMMANDS\n", version,
                  kManualStart, ManualEntries(program));
  for (const CommandInfo* command : AllCommands(program)) {
    if (command == &program) continue;
    page += ".SS " + command->path;
    for (const FlagInfo& argument : command->arguments) {
      page += argument.required ? " " + argument.value : " [" + argument.value + "]";
    }
    page += fmt::format("\n{}.\n{}", Roff(command->summary), ManualEntries(*command));
  }
  return page.append(kManualEnd);
}

}  // namespace freshet::cli
