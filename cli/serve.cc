#include <CLI/CLI.hpp>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "cli/commands.h"
#include "cli/output.h"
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
  spdlog::set_default_logger(spdlog::stderr_logger_mt("freshet"));
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a full disk like any other.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return stop;
}

absl::Status Serve(ServerOptions options) {
  const sigset_t stop = PrepareProcess();
  if (options.models.max_memory_bytes == 0) options.models.max_memory_bytes = AvailableMemory() / 2;
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  spdlog::info("models are kept in {}",
               std::filesystem::absolute(options.models.data_dir).string());
  Print(fmt::format("Freshet is listening on {}\n", server->address())).IgnoreError();

  int signal = 0;
  sigwait(&stop, &signal);
  spdlog::info("stopping: finishing calls and saving models");
  return server->Stop();
}

}  // namespace

void AddServeCommand(CLI::App& app, Action& action) {
  const auto options = std::make_shared<ServerOptions>();
  options->models.data_dir = "freshet-data";
  options->models.max_memory_bytes = 0;
  CLI::App& command = *app.add_subcommand("serve", "Run the server");
  command.callback([&action, options] { action = [options] { return Serve(*options); }; });
  command.add_option("--listen", options->listen);
  command.add_option("--data-dir", options->models.data_dir);
  command.add_option("--durability", options->models.durability)
      ->transform(CLI::CheckedTransformer(
          std::map<std::string, Durability>{{"sync", Durability::kSync},
                                            {"journal", Durability::kJournal},
                                            {"periodic", Durability::kPeriodic}}));
  command.add_option("--max-memory", options->models.max_memory_bytes)
      ->transform(CLI::AsSizeValue(true));
  command.add_option("--max-pending", options->max_pending_bytes)
      ->transform(CLI::AsSizeValue(true));
  command.add_option("--max-models", options->models.max_models);
  command.add_option("--max-streams", options->max_streams);
  command.add_option("--tls-cert", options->tls_cert);
  command.add_option("--tls-key", options->tls_key);
  command.add_option("--tls-client-ca", options->tls_client_ca);
  command.add_option("--token-file", options->token_file);
  command.add_flag("--allow-unauthenticated", options->allow_unauthenticated);
}

}  // namespace freshet::cli
