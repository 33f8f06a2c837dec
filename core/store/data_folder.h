#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "core/store/model_store.h"

namespace freshet {

// A server's folder: a lock, a folder for each model, and room for scratch files. Thread-safe.
class DataFolder {
 public:
  // Creates the folder if need be, locks it, and clears what an earlier server left unfinished.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(FileSystem& files,
                                                          const std::string& path);

  // Some may turn out to hold no model.
  absl::StatusOr<std::vector<std::string>> ModelNames() const;
  std::unique_ptr<ModelStore> StoreOf(std::string_view name);

  // An empty file that goes when it is closed.
  absl::StatusOr<std::unique_ptr<File>> OpenScratch();

  // Makes syncing many journals quick.
  void Flush() { files_.FlushVolume(models_path_); }

 private:
  DataFolder(FileSystem& files, const std::string& path)
      : files_(files), models_path_(path + "/models"), scratch_path_(path + "/scratch") {}

  absl::Status Prepare(const std::string& path);
  std::string ScratchPath();

  FileSystem& files_;
  const std::string models_path_, scratch_path_;
  std::unique_ptr<File> lock_file_;
  std::atomic<uint64_t> scratch_count_ = 0;
};

}  // namespace freshet
