#include "tests/support/server_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/base/status.h"

namespace freshet {
namespace {

constexpr std::string_view kReady = "Freshet is listening on ";
constexpr std::string_view kHttpReady = "HTTP is at ";
constexpr auto kLongestStart = std::chrono::minutes(2);

// A test cannot go on without its processes and files.
template <typename T>
T OrDie(T result, const char* call) {
  if (result < 0) {
    std::perror(call);
    std::abort();
  }
  return result;
}

// Unlike a pipe, a file in memory never makes its writer wait.
int MemoryFile(std::string_view content = "") {
  const int file = OrDie(memfd_create("freshet", MFD_CLOEXEC), "memfd_create");
  OrDie(pwrite(file, content.data(), content.size(), 0), "pwrite");
  return file;
}

std::string Content(int file) {
  struct stat info = {};
  OrDie(fstat(file, &info), "fstat");
  std::string content(info.st_size, '\0');
  content.resize(OrDie(pread(file, content.data(), content.size(), 0), "pread"));
  return content;
}

pid_t Spawn(std::vector<std::string> command, int in, int out, int err) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t child = OrDie(fork(), "fork");
  if (child != 0) return child;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && dup2(in, STDIN_FILENO) >= 0 &&
      dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0) {
    closefrom(STDERR_FILENO + 1);  // Or the child would hold the test's pipes open.
    execvp(argv[0], argv.data());
  }
  _exit(127);
}

int Wait(pid_t pid) {
  int status = 0;
  OrDie(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "waitpid");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// Leaves the process to be waited for.
bool HasExited(pid_t pid) {
  siginfo_t info = {};
  OrDie(waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT), "waitid");
  return info.si_pid != 0;
}

}  // namespace

CommandResult RunProgram(const std::vector<std::string>& command, const CommandOptions& options) {
  std::vector<std::string> words = options.environment;
  if (!words.empty()) words.insert(words.begin(), "env");
  words.insert(words.end(), command.begin(), command.end());

  const bool capture = options.output_path.empty();
  const int in = MemoryFile(options.input);
  const int out =
      capture
          ? MemoryFile()
          : OrDie(open(options.output_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                  "open");
  const int err = MemoryFile();
  CommandResult result;
  result.exit_code = Wait(Spawn(std::move(words), in, out, err));
  if (capture) result.out = Content(out);
  result.err = Content(err);
  for (const int file : {in, out, err}) close(file);
  return result;
}

CommandResult RunFreshet(std::vector<std::string> arguments, const CommandOptions& options) {
  arguments.insert(arguments.begin(), FRESHET_PROGRAM);
  return RunProgram(arguments, options);
}

Daemon::Daemon(std::vector<std::string> command)
    : command_(std::move(command)), log_(MemoryFile()) {
  OrDie(fcntl(log_, F_SETFL, O_APPEND), "fcntl");
  Restart();
}

Daemon::~Daemon() {
  Stop(SIGKILL);
  close(log_);
}

void Daemon::Restart() {
  Stop(SIGKILL);
  const int in = MemoryFile();
  pid_ = Spawn(command_, in, log_, log_);
  close(in);
}

void Daemon::Stop(int signal) {
  if (pid_ == 0) return;
  kill(pid_, signal);
  Wait(std::exchange(pid_, 0));
}

std::string Daemon::log() const { return Content(log_); }

absl::StatusOr<std::unique_ptr<ServerProcess>> ServerProcess::Start(
    const std::string& data_dir, const std::vector<std::string>& extra_arguments,
    const std::vector<std::string>& launcher, const std::string& host) {
  std::vector<std::string> arguments = {"--data-dir", data_dir};
  arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
  std::unique_ptr<ServerProcess> server(new ServerProcess(launcher, std::move(arguments)));
  server->address_ = host + ":0";
  RETURN_IF_ERROR(server->Restart());
  return server;
}

ServerProcess::ServerProcess(std::vector<std::string> launcher, std::vector<std::string> arguments)
    : launcher_(std::move(launcher)), arguments_(std::move(arguments)), log_(MemoryFile()) {
  OrDie(fcntl(log_, F_SETFL, O_APPEND), "fcntl");
}

ServerProcess::~ServerProcess() {
  Kill();
  close(log_);
}

int ServerProcess::Terminate() { return Stop(SIGTERM); }

void ServerProcess::Kill() { Stop(SIGKILL); }

int ServerProcess::Stop(int signal) {
  if (pid_ != 0) {
    kill(pid_, signal);
    exit_code_ = Wait(std::exchange(pid_, 0));
  }
  return exit_code_;
}

absl::Status ServerProcess::Restart() {
  Kill();
  std::vector<std::string> command = launcher_;
  command.insert(command.end(), {FRESHET_PROGRAM, "serve", "--listen", address_});
  command.insert(command.end(), arguments_.begin(), arguments_.end());
  if (std::ranges::count(arguments_, "--http") == 0) {
    command.insert(command.end(), {"--http", http_address_});
  }
  const int in = MemoryFile();
  const int out = MemoryFile();
  pid_ = Spawn(std::move(command), in, out, log_);

  const auto deadline = std::chrono::steady_clock::now() + kLongestStart;
  std::string said;
  while (said.find('\n') == std::string::npos && !HasExited(pid_) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    said = Content(out);
  }
  close(in);
  close(out);
  if (!said.starts_with(kReady)) {
    const int exit_code = Stop(SIGKILL);
    return Error(absl::StatusCode::kUnavailable, "the server did not start (exit code {}): {}{}",
                 exit_code, said, log());
  }
  address_ = said.substr(kReady.size(), said.find('\n') - kReady.size());
  if (const size_t line = said.find(kHttpReady); line != std::string::npos) {
    const size_t start = line + kHttpReady.size();
    http_url_ = said.substr(start, said.find('\n', start) - start);
    http_address_ = http_url_.substr(http_url_.rfind('/') + 1);
  }
  return absl::OkStatus();
}

std::string ServerProcess::log() const { return Content(log_); }

}  // namespace freshet
