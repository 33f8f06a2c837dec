// freshet serve: runs the server until a signal stops it.
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "cli/output.h"
#include "cli/subcommands.h"
#include "core/base/status.h"
#include "server/server.h"

namespace freshet::cli {
namespace {

// The machine's memory, or the container's limit if that is less.
uint64_t AvailableMemory() {
  auto bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (uint64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

// Returns the signals that stop the server, blocked here and in every thread started later.
sigset_t PrepareProcess() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Each arena keeps its own spare memory, and the default is eight a core.
  mallopt(M_ARENA_MAX, static_cast<int>(std::max(2U, std::thread::hardware_concurrency())));
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a full disk like any other.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return stop;
}

// Starting can take long. It has acknowledged nothing, so a signal may end it as a crash would.
absl::StatusOr<std::unique_ptr<Server>> StartUnlessStopped(const ServerOptions& options,
                                                           const sigset_t& stop) {
  auto starting = std::async(std::launch::async, Server::Start, options);
  while (starting.wait_for(std::chrono::milliseconds(500)) != std::future_status::ready) {
    constexpr timespec kNoWait = {};
    if (sigtimedwait(&stop, nullptr, &kNoWait) < 0) continue;
    spdlog::info("stopping before it had started");
    std::_Exit(0);
  }
  return starting.get();
}

}  // namespace

absl::Status Serve(const ServeFlags& flags) {
  ServerOptions options = flags.options;
  const sigset_t stop = PrepareProcess();
  StartLogging(flags.log);
  for (const std::string& origin : flags.origins) spdlog::debug("{}", origin);
  for (const std::string& name : flags.stray_variables) {
    spdlog::warn("the variable {} is not a setting, and is ignored; see `freshet serve --help`",
                 Quoted(name));
  }
  options.models.max_memory_bytes = flags.max_memory_bytes.value_or(AvailableMemory() / 2);
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, StartUnlessStopped(options, stop));
  spdlog::info("models are kept in {}",
               options.cluster.urls.empty()
                   ? std::filesystem::absolute(options.models.data_dir).string()
                   : fmt::format("NATS, as cluster {}", Quoted(options.cluster.name)));
  std::string ready = fmt::format("Freshet is listening on {}\n", server->address());
  if (!server->http_url().empty()) ready += fmt::format("HTTP is at {}\n", server->http_url());
  Print(ready).IgnoreError();

  constexpr timespec kTrimInterval = {.tv_sec = 3, .tv_nsec = 0};
  while (sigtimedwait(&stop, nullptr, &kTrimInterval) < 0) malloc_trim(0);
  spdlog::info("stopping: finishing calls and saving models");
  return server->Stop();
}

}  // namespace freshet::cli
