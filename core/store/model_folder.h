#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/learn/model.h"
#include "core/store/file_system.h"
#include "core/store/journal.h"
#include "core/store/retention.h"

namespace freshet {

// One model's files. Journal n holds the changes after snapshot n, or after journal n - 1 where
// that snapshot was never finished. So the model is its newest snapshot plus the journals from
// that number on, and every other snapshot is a place to roll back to. The decisions that awaited
// feedback at the newest snapshot are in a file beside it, which goes when the journals do.
//
// Thread-safe, but one Save at a time, and Load is for the model's learner.
class ModelFolder {
 public:
  // How Save shares a model with its learner.
  struct Sharing {
    // Runs the step while the model is not learning and has no changes left to journal.
    std::function<absl::Status(const std::function<absl::Status()>& step)> as_learner =
        [](const auto& step) { return step(); };

    // Called between pieces of the copy, to slow it down. While it returns true, the copy also
    // goes to the disk a little at a time, and not through the page cache in one burst.
    std::function<bool()> rest = [] { return false; };
  };

  // The folder exists.
  ModelFolder(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  // Reads the model and readies the journal. Null if the folder never held a model. DATA_LOSS
  // names the file at fault, and leaves every file as it was.
  absl::StatusOr<std::unique_ptr<Model>> Load(MemoryBudget* budget);

  // Makes `model` the folder's model: writes it as a snapshot, starts a new journal, and removes
  // what is no longer kept. After a crash the folder holds that model or the one before. So it may
  // after a failure that has changed journal(): if the two differ, Save again before appending.
  absl::Status Save(const Model& model, int64_t unix_seconds, const Sharing& sharing);

  // The journal to append to; null until a Load or Save succeeds.
  std::shared_ptr<Journal> journal() const;

  // The size of the journals that Load would apply, and the snapshot that it would start from.
  struct Backlog {
    uint64_t journal_bytes;
    SnapshotInfo snapshot;
  };
  Backlog backlog() const;

  // Newest first.
  absl::StatusOr<std::vector<SnapshotInfo>> Snapshots() const;

  // These give NOT_FOUND for a snapshot that is not kept.
  absl::StatusOr<std::unique_ptr<File>> OpenSnapshot(uint64_t id) const;
  absl::StatusOr<std::unique_ptr<Model>> LoadSnapshot(uint64_t id, MemoryBudget* budget) const;

 private:
  struct JournalInfo {
    uint64_t id, bytes;
  };
  struct Listing {
    std::vector<SnapshotInfo> snapshots;  // Newest first.
    std::vector<JournalInfo> journals;    // Oldest first.
    std::vector<uint64_t> decisions;
  };

  absl::StatusOr<Listing> List() const;
  absl::StatusOr<SnapshotInfo> FindSnapshot(uint64_t id) const;
  std::string SnapshotPath(const SnapshotInfo& snapshot) const;
  std::string JournalPath(uint64_t id) const;
  absl::StatusOr<std::unique_ptr<Model>> ReadSnapshot(const SnapshotInfo& snapshot,
                                                      MemoryBudget* budget) const;
  std::string DecisionsPath(uint64_t id) const;
  absl::Status ReadDecisions(uint64_t id, Model& model) const;
  absl::Status WriteDecisions(uint64_t id, const Decisions::Copy& decisions) const;
  absl::Status ReplayJournals(uint64_t first, std::vector<JournalInfo> journals, Model& model);
  absl::Status WriteSnapshot(const Model& model, const Sharing& sharing, SnapshotInfo& snapshot);
  absl::Status StartJournal(uint64_t id);
  absl::Status Publish(const SnapshotInfo& snapshot);

  FileSystem& files_;
  const std::string path_;

  mutable std::mutex files_mutex_;  // Keeps files from being removed while they are being found.

  mutable std::mutex mutex_;  // For what follows.
  std::shared_ptr<Journal> journal_;
  Backlog before_journal_{};
};

}  // namespace freshet
