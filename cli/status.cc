// freshet status: a model's convergence, once or as it changes.
#include "core/base/status.h"

#include <absl/strings/str_replace.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <thread>

#include "cli/output.h"
#include "cli/remote.h"
#include "cli/status_text.h"
#include "cli/subcommands.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

absl::StatusOr<std::string> Fetch(const Client& client, const StatusFlags& flags,
                                  size_t lines = SIZE_MAX) {
  ASSIGN_OR_RETURN(const v1::Convergence convergence, client.GetConvergence(flags.curve_window));
  if (flags.json) return ToJson(convergence) + "\n";
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  return StatusText(model, convergence, lines);
}

// How many lines can be drawn without scrolling.
size_t TerminalLines() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_row > 0 ? size.ws_row - 1 : SIZE_MAX;
}

// Draws over the last screen, without the flicker of clearing it first. Lines that are too long
// are cut, since wrapping them would scroll it.
std::string Redrawn(const std::string& text) {
  return "\033[?7l\033[H\033[K" + absl::StrReplaceAll(text, {{"\n", "\n\033[K"}}) +
         "\033[J\033[?7h";
}

// Makes Ctrl-C end the program at once, even during a call, but not while `printing` is held.
// Call it before any other thread starts.
void ExitOnSignal(std::timed_mutex& printing) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::thread([stop, &printing] {
    int signal = 0;
    sigwait(&stop, &signal);
    // The wait is bounded, in case nobody is reading.
    const std::unique_lock lock(printing, std::chrono::seconds(1));
    _exit(0);
  }).detach();
}

// It polls, and does not use WatchConvergence: decisions, problems and the terminal's size change
// when the convergence does not, and a poll waits out a restart of the server.
absl::Status Watch(const StatusFlags& flags) {
  static std::timed_mutex printing;
  ExitOnSignal(printing);
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  const bool redraws = !flags.json && isatty(STDOUT_FILENO) == 1;
  for (std::string shown;; absl::SleepFor(absl::Seconds(flags.interval_seconds))) {
    ASSIGN_OR_RETURN(std::string text, Fetch(client, flags, redraws ? TerminalLines() : SIZE_MAX));
    if (text == shown) continue;
    const std::lock_guard lock(printing);
    RETURN_IF_ERROR(Print(redraws                       ? Redrawn(text)
                          : flags.json || shown.empty() ? text
                                                        : "\n" + text));
    shown = std::move(text);
  }
}

}  // namespace

absl::Status ShowStatus(const StatusFlags& flags) {
  if (flags.watch) return Watch(flags);
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const std::string text, Fetch(client, flags));
  return Print(text);
}

}  // namespace freshet::cli
