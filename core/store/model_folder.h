#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/store/file_journal.h"
#include "core/store/model_store.h"

namespace freshet {

// One model's files. Journal n holds the changes after snapshot n, or after journal n - 1 where
// that snapshot was never finished. So the model is its newest snapshot plus the journals from
// that number on, and every other snapshot is a place to roll back to. The decisions that awaited
// feedback at the newest snapshot are in a file beside it, which goes when the journals do.
class ModelFolder final : public ModelStore {
 public:
  // Remove moves the folder to `trash`.
  ModelFolder(FileSystem& files, std::string path, std::string trash = "")
      : files_(files), path_(std::move(path)), trash_(std::move(trash)) {}

  absl::StatusOr<std::unique_ptr<Model>> Load(MemoryBudget* budget) override;
  absl::Status Create() override;
  absl::Status Save(const Model& model, int64_t unix_seconds, const Sharing& sharing) override;
  absl::Status Replace(const Model& model, int64_t unix_seconds) override {
    return Save(model, unix_seconds, {});
  }
  absl::Status Remove() override;
  absl::Status Sweep() override;
  std::shared_ptr<Journal> journal() const override;
  Backlog backlog() const override;
  absl::StatusOr<std::vector<SnapshotInfo>> Snapshots() const override;
  absl::StatusOr<std::unique_ptr<File>> OpenSnapshot(uint64_t id) const override;
  absl::StatusOr<std::unique_ptr<Model>> LoadSnapshot(uint64_t id,
                                                      MemoryBudget* budget) const override;
  std::string_view advice() const override { return "free or mend the server's disk"; }

 private:
  struct JournalInfo {
    uint64_t id, bytes;
  };
  struct Listing {
    std::vector<SnapshotInfo> snapshots;  // Newest first.
    std::vector<JournalInfo> journals;    // Oldest first.
    std::vector<uint64_t> decisions;
  };

  std::string Parent() const { return path_.substr(0, path_.rfind('/')); }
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
  const std::string path_, trash_;

  mutable std::mutex files_mutex_;  // Keeps files from being removed while they are being found.

  mutable std::mutex mutex_;  // For what follows.
  std::shared_ptr<FileJournal> journal_;
  Backlog before_journal_{};
};

}  // namespace freshet
