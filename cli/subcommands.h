// What each subcommand does, given its flags. commands.cc fills these in from the command line.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/logging.h"
#include "core/formats/event_reader.h"
#include "freshet/options.h"
#include "freshet/v1/config.pb.h"
#include "server/server.h"

namespace freshet::cli {

struct ServerFlags {
  ClientOptions options;
  std::string token_file;
};

struct FileFlags {
  std::string path;
  ReaderOptions options;
  bool in_order = false;  // Even if it is sorted by label.
};

struct ServeFlags {
  ServerOptions options;
  std::optional<uint64_t> max_memory_bytes;
  LogOptions log;

  // For the log: where each setting came from, if not a flag; and variables that set nothing.
  std::vector<std::string> origins, stray_variables;
};
absl::Status Serve(const ServeFlags& flags);

struct ObserveFlags {
  ServerFlags server;
  FileFlags file;
  uint64_t skip = 0;
  bool json = false;
};
absl::Status Observe(const ObserveFlags& flags);

struct PredictFlags {
  ServerFlags server;
  std::string model_file;  // If set, no server is asked.
  FileFlags file;
  bool json = false;
};
absl::Status Predict(const PredictFlags& flags);

struct StatusFlags {
  ServerFlags server;
  bool watch = false;
  double interval_seconds = 1;
  uint32_t curve_window = 0;
  bool json = false;
};
absl::Status ShowStatus(const StatusFlags& flags);

// Each of the `model` subcommands reads those that apply to it.
struct ModelFlags {
  ServerFlags server;
  v1::ModelConfig config;
  std::vector<std::string> reset;  // Fields of `config`.
  std::string path;
  bool replace = false;
  std::optional<uint64_t> snapshot;
  bool json = false;
};
absl::Status CreateModel(const ModelFlags& flags);
absl::Status ListModels(const ModelFlags& flags);
absl::Status ShowModel(const ModelFlags& flags);
absl::Status UpdateModel(const ModelFlags& flags);
absl::Status DeleteModel(const ModelFlags& flags);
absl::Status ExportModel(const ModelFlags& flags);
absl::Status ImportModel(const ModelFlags& flags);
absl::Status RollbackModel(const ModelFlags& flags);
absl::Status CompareShadow(const ModelFlags& flags);
absl::Status PromoteShadow(const ModelFlags& flags);
absl::Status ListFeatures(const ModelFlags& flags);

struct ReplayFlags {
  FileFlags file;
  v1::ModelConfig config;
  std::string predictions;
  bool json = false;
};
absl::Status Replay(const ReplayFlags& flags);

}  // namespace freshet::cli
