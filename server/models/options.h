#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "core/store/file_system.h"

namespace freshet {

class Cluster;

// What has happened to a change by the time it is acknowledged.
enum class Durability {
  kSync,      // Synced: nothing acknowledged is ever lost.
  kJournal,   // Written: a crash loses nothing, and a power cut at most one second.
  kPeriodic,  // Only learned. It is written within a minute, and on exit.
};

struct RegistryOptions {
  std::string data_dir;
  Durability durability = Durability::kJournal;

  // Where the models are kept instead of `data_dir`, which then holds only scratch files.
  Cluster* cluster = nullptr;

  // For all models together.
  uint64_t max_memory_bytes = uint64_t{1} << 62;
  size_t max_models = 20'000;

  FileSystem* files = &FileSystem::Real();
  std::function<int64_t()> unix_seconds = [] {
    return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  };

  // For feedback windows. It never goes back, and may start anywhere.
  std::function<int64_t()> steady_milliseconds = [] {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  };

  // False leaves it to the caller to run Registry's rounds of background work.
  bool background = true;
};

}  // namespace freshet
