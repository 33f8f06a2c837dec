// A file of a model's changes: one record, of one or more frames, per Model::WriteChanges.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/store/file_system.h"
#include "core/store/journal.h"

namespace freshet {

// Applies each whole record in the file to `model`, and returns the offset after the last one.
// What a crash leaves of unfinished or unsynced writes is ignored; other faults are DATA_LOSS.
absl::StatusOr<uint64_t> ReplayJournal(File& file, uint64_t id, Model& model);

// Appends to a journal. The file is open only while it has writes to sync, so that thousands of
// models need few descriptors.
class FileJournal final : public Journal {
 public:
  // The file exists, and its first `size` bytes are whole records, synced.
  FileJournal(FileSystem& files, std::string path, uint64_t id, uint64_t size);

  uint64_t size() const { return size_; }

  absl::Status Append(Model& model) override;
  Undone Undo() override;
  absl::Status Probe() override;  // Whether an Append like the one undone would fit now.
  Clock::duration longest_group() const override { return std::chrono::seconds(1); }
  absl::Status Sync() override;
  absl::Status sync_error() const override;
  std::optional<Clock::time_point> unsynced_since() const override;

 private:
  absl::StatusOr<std::shared_ptr<File>> Open();
  void AwaitSync(std::shared_ptr<File> file, uint64_t size);
  absl::Status CutAt(uint64_t size);

  FileSystem& files_;
  const std::string path_;
  const uint64_t id_;
  std::atomic<uint64_t> size_, synced_;
  uint64_t last_start_, last_bytes_ = 0;

  std::mutex sync_mutex_;  // Held through a sync, since a failure is reported to only one caller.

  mutable std::mutex mutex_;  // For what follows.
  std::shared_ptr<File> file_;
  absl::Status sync_error_;
  std::optional<std::chrono::steady_clock::time_point> waiting_since_, syncing_since_;
};

}  // namespace freshet
