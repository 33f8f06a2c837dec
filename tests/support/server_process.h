// Runs the built `freshet` program, for tests and benchmarks. A process started here is killed
// when the thread that started it ends, so none outlives a crashed test.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

namespace freshet {

struct CommandOptions {
  std::string input = {};                     // Standard input.
  std::string output_path = {};               // Standard output goes here instead, if set.
  std::vector<std::string> environment = {};  // NAME=VALUE settings to add.
};

struct CommandResult {
  int exit_code = 0;  // 128 plus the signal's number if one killed it; 127 if it did not start.
  std::string out;
  std::string err;
};

// Runs a program, found through PATH, to its end. `command` starts with its name.
CommandResult RunProgram(const std::vector<std::string>& command,
                         const CommandOptions& options = {});

// Runs `freshet ARGUMENTS...` to its end.
CommandResult RunFreshet(std::vector<std::string> arguments, const CommandOptions& options = {});

// A program in the background. For one thread at a time.
class Daemon {
 public:
  explicit Daemon(std::vector<std::string> command);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();  // Kills it.

  // Kills it if it is running, and starts it again.
  void Restart();

  // Sends the signal, and waits for it to exit.
  void Stop(int signal);

  pid_t pid() const { return pid_; }
  std::string log() const;  // Its stdout and stderr.

 private:
  const std::vector<std::string> command_;
  const int log_;
  pid_t pid_ = 0;
};

// `freshet serve` on free loopback ports. For one thread at a time.
class ServerProcess {
 public:
  // Returns once the server is listening. If it exits instead, the error holds its log.
  // `launcher` is a command that goes before the program, and `host` is where it listens for gRPC.
  static absl::StatusOr<std::unique_ptr<ServerProcess>> Start(
      const std::string& data_dir, const std::vector<std::string>& extra_arguments = {},
      const std::vector<std::string>& launcher = {}, const std::string& host = "127.0.0.1");

  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  // Kills the server.
  ~ServerProcess();

  // Sends SIGTERM, waits, and returns the exit code as in CommandResult.
  int Terminate();

  // Sends SIGKILL and waits.
  void Kill();

  // Kills the server if it is running, and starts it again on the same ports and folder.
  absl::Status Restart();

  // "127.0.0.1:PORT".
  const std::string& address() const { return address_; }

  // The same for HTTP, and with its scheme: "http://127.0.0.1:PORT". That is empty if HTTP is off.
  const std::string& http_address() const { return http_address_; }
  const std::string& http_url() const { return http_url_; }

  // 0 while the server is stopped.
  pid_t pid() const { return pid_; }

  // All that the server has written to stderr, over all its runs.
  std::string log() const;

 private:
  ServerProcess(std::vector<std::string> launcher, std::vector<std::string> arguments);
  int Stop(int signal);

  const std::vector<std::string> launcher_, arguments_;
  const int log_;
  std::string address_;
  std::string http_address_ = "127.0.0.1:0";
  std::string http_url_;
  pid_t pid_ = 0;
  int exit_code_ = 0;
};

}  // namespace freshet
