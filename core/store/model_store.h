#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/store/file_system.h"
#include "core/store/journal.h"
#include "core/store/retention.h"

namespace freshet {

// Where one model is kept: its newest snapshot, a journal of the changes since, and some older
// snapshots to roll back to.
//
// Thread-safe, but one Save at a time, and Load, Replace and Remove are for the model's learner.
class ModelStore {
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

  // The size of the journal that Load would apply, and the snapshot that it would start from.
  struct Backlog {
    uint64_t journal_bytes;
    SnapshotInfo snapshot;
  };

  virtual ~ModelStore() = default;

  // Reads the model and readies the journal. Null if there is no model. DATA_LOSS names what is at
  // fault, and leaves everything as it was.
  virtual absl::StatusOr<std::unique_ptr<Model>> Load(MemoryBudget* budget) = 0;

  // Instead of Load: readies the store for the Replace that gives it a first model.
  virtual absl::Status Create() = 0;

  // Writes a snapshot of the model that is being journaled, and removes what is no longer kept.
  virtual absl::Status Save(const Model& model, int64_t unix_seconds, const Sharing& sharing) = 0;

  // The same for another model, whose changes the journal takes from then on. After a crash the
  // store holds that model or the one before. So it may after a failure that has changed
  // journal(): then Save again before appending.
  virtual absl::Status Replace(const Model& model, int64_t unix_seconds) = 0;

  // Once Remove succeeds the store has no model. Sweep then frees what it took.
  virtual absl::Status Remove() = 0;
  virtual absl::Status Sweep() = 0;

  // The journal to append to; it may be null until a Load or Replace succeeds.
  virtual std::shared_ptr<Journal> journal() const = 0;

  virtual Backlog backlog() const = 0;

  // Newest first.
  virtual absl::StatusOr<std::vector<SnapshotInfo>> Snapshots() const = 0;

  // These give NOT_FOUND for a snapshot that is not kept.
  virtual absl::StatusOr<std::unique_ptr<File>> OpenSnapshot(uint64_t id) const = 0;
  virtual absl::StatusOr<std::unique_ptr<Model>> LoadSnapshot(uint64_t id,
                                                              MemoryBudget* budget) const = 0;

  // What a user can do about failed writes, to end a message with.
  virtual std::string_view advice() const = 0;

 protected:
  static absl::Status NotKept(uint64_t id) {
    return Error(absl::StatusCode::kNotFound,
                 "snapshot {} is not kept; `freshet model show` lists those that are", id);
  }
};

}  // namespace freshet
