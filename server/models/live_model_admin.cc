// What a LiveModel does apart from learning: loading, snapshots, replacing and recovering.

#include <spdlog/spdlog.h>

#include <thread>

#include "core/base/courtesy.h"
#include "core/store/model_file.h"
#include "server/models/live_model.h"

namespace freshet {
namespace {

// A snapshot is due once the journal is this many times its size, so that snapshots add only a
// fraction to what is written. Small ones wait for more journal, or some time.
constexpr uint64_t kJournalPerSnapshot = 4;
constexpr uint64_t kSmallJournal = 1 << 20, kLargeJournal = 256 << 20;
constexpr int64_t kSmallJournalSeconds = 30;

// One is also due after this long, so that there is a recent place to roll back to.
constexpr int64_t kLongestSecondsUnsaved = 600;

constexpr int64_t kSecondsAfterFailedSnapshot = 30;
constexpr int64_t kPeriodicSeconds = 55;

constexpr int kRestPerWork = 10;
constexpr auto kLongestRest = std::chrono::milliseconds(1);

uint64_t JournalLimit(const SnapshotInfo& snapshot, uint64_t least) {
  return std::max(least, kJournalPerSnapshot * snapshot.bytes);
}

}  // namespace

absl::Status LiveModel::Home::CheckRoom(uint64_t added, uint64_t freed) const {
  if (budget.used() + added < budget.limit() + freed) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "the models would pass the server's memory cap of {} bytes; delete one, or raise "
               "--max-memory",
               budget.limit());
}

std::unique_lock<std::mutex> LiveModel::LockAdmin() {
  ++admin_waiters_;
  std::unique_lock lock(admin_mutex_);
  --admin_waiters_;
  return lock;
}

absl::StatusOr<bool> LiveModel::Load() {
  absl::StatusOr<std::unique_ptr<Model>> model = store_->Load(&home_.budget);
  if (!model.ok()) {
    const bool passing = cluster() != nullptr && !absl::IsDataLoss(model.status());
    SetProblem(model.status(), passing ? Remedy::kProbe : Remedy::kReplace, "be loaded");
    if (!passing) Serve(nullptr);
    return problem();
  }
  Serve(*std::move(model));
  ClearProblem();
  return model_ != nullptr;
}

absl::Status LiveModel::Update(const v1::ModelConfig& changes,
                               const std::vector<std::string>& paths) {
  const auto lock = LockAdmin();
  return AsLearner([&] {
    RETURN_IF_ERROR(CheckLearning());
    RETURN_IF_ERROR(problem());
    RETURN_IF_ERROR(model_->Update(changes, paths));
    changed_ = true;
    Relink();
    if (!model_->spec()->keeps_names()) names_.Clear();
    return Commit();
  });
}

absl::Status LiveModel::Save() {
  const auto lock = LockAdmin();
  return SaveLocked(Resting::kNever);
}

absl::Status LiveModel::SaveLocked(Resting resting) {
  RETURN_IF_ERROR(AsLearner([] { return absl::OkStatus(); }));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, Current());
  const bool mending = remedy() == Remedy::kSnapshot;
  if (!mending && store_->backlog().journal_bytes == 0) return absl::OkStatus();

  ModelStore::Sharing sharing;
  sharing.as_learner = [&](const std::function<absl::Status()>& step) {
    return AsLearner([&] {
      RETURN_IF_ERROR(CheckLearning());
      if (!mending && !store_->journal()->sync_error().ok()) Sync();
      if (model_ == model && mending == (remedy() == Remedy::kSnapshot)) return step();
      return absl::AbortedError("the disk failed during the snapshot; try again");
    });
  };
  if (resting != Resting::kNever) {
    // Leaves the cores to calls most of the time, unless a call waits or the journal runs away.
    sharing.rest = [this, resting, resumed = Time::clock::now()]() mutable {
      const auto worked = Time::clock::now() - resumed;
      const ModelStore::Backlog backlog = store_->backlog();
      if (admin_waiters_ > 0 || (resting == Resting::kForCalls && !CallsAreArriving()) ||
          backlog.journal_bytes > JournalLimit(backlog.snapshot, kLargeJournal) * 3 / 2) {
        return false;
      }
      std::this_thread::sleep_for(std::min<Time::duration>(worked * kRestPerWork, kLongestRest));
      resumed = Time::clock::now();
      return true;
    };
  }
  RETURN_IF_ERROR(store_->Save(*model, home_.options.unix_seconds(), sharing));
  if (mending) ClearProblem();
  return absl::OkStatus();
}

void LiveModel::ClearProblem() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(remedy_, Remedy::kNone) != Remedy::kNone) {
    spdlog::info("model {} no longer has that problem", Quoted(name_));
  }
  problem_ = absl::OkStatus();
}

absl::Status LiveModel::Replace(std::unique_ptr<Model> model) {
  const auto lock = LockAdmin();
  return ReplaceLocked(std::move(model));
}

absl::Status LiveModel::Rollback(uint64_t snapshot_id) {
  const auto lock = LockAdmin();
  if (remedy() == Remedy::kDeleted) return problem();
  ASSIGN_OR_RETURN(auto model, store_->LoadSnapshot(snapshot_id, &home_.budget));
  if (const uint64_t freed = memory_bytes(); model->Summarise().memory_bytes > freed) {
    RETURN_IF_ERROR(home_.CheckRoom(0, freed));
  }
  return ReplaceLocked(std::move(model));
}

absl::Status LiveModel::ReplaceLocked(std::unique_ptr<Model> model) {
  // Learning waits throughout, so that the snapshot kept holds every acknowledged event.
  return AsLearner([&] { return ReplaceAsLearner(std::move(model)); });
}

absl::Status LiveModel::ReplaceAsLearner(std::unique_ptr<Model> model) {
  if (remedy() == Remedy::kDeleted) return problem();
  RETURN_IF_ERROR(CheckLearning());
  const int64_t now = home_.options.unix_seconds();
  const auto save = [&](const Model& saved) {
    const std::shared_ptr<Journal> journal = store_->journal();
    absl::Status status =
        &saved == model_.get() ? store_->Save(saved, now, {}) : store_->Replace(saved, now);
    if (status.ok() || model_ == nullptr || store_->journal() == journal) return status;
    // The snapshot may be on the disk after all, and the present model's changes do not fit it.
    SetProblem(status, Remedy::kSnapshot);
    return absl::UnavailableError(status.message());
  };
  if (model_ != nullptr && (store_->backlog().journal_bytes > 0 || !problem().ok())) {
    RETURN_IF_ERROR(save(*model_));
  }
  RETURN_IF_ERROR(save(*model));
  Serve(std::move(model));
  ClearProblem();
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<File>> LiveModel::Export() {
  const auto lock = LockAdmin();
  if (!learning_ || (cluster() != nullptr && !problem().ok())) return ExportCopy();
  RETURN_IF_ERROR(SaveLocked(Resting::kForCalls));
  return store_->OpenSnapshot(store_->backlog().snapshot.id);
}

absl::StatusOr<std::pair<std::string, uint64_t>> LiveModel::Fingerprint() {
  std::pair<std::string, uint64_t> found;
  RETURN_IF_ERROR(AsLearner([&] {
    if (model_ != nullptr) found = {freshet::Fingerprint(*model_), model_->version()};
    return Current().status();
  }));
  return found;
}

absl::Status LiveModel::Delete() {
  const auto lock = LockAdmin();
  return AsLearner([&] {
    RETURN_IF_ERROR(CheckLearning());
    RETURN_IF_ERROR(store_->Remove());
    {
      const std::lock_guard state_lock(mutex_);
      remedy_ = Remedy::kDeleted;
      problem_ = Error(absl::StatusCode::kNotFound, "model {} has been deleted", Quoted(name_));
    }
    Serve(nullptr);
    return absl::OkStatus();
  });
}

absl::Status LiveModel::Flush() {
  return AsLearner([this] {
    Sync();
    return remedy() == Remedy::kProbe ? absl::OkStatus() : problem();
  });
}

bool LiveModel::NeedsSync() const {
  const std::shared_ptr<Journal> journal = store_->journal();
  return journal != nullptr && remedy() < Remedy::kSnapshot &&
         (journal->unsynced_since().has_value() || !journal->sync_error().ok());
}

void LiveModel::Sync() {
  const std::shared_ptr<Journal> journal = store_->journal();
  if (journal == nullptr) return;
  // What the failed sync covered may never reach the disk, so the model must be written anew.
  if (const absl::Status status = journal->Sync(); !status.ok()) {
    SetProblem(status, Remedy::kSnapshot);
  }
}

bool LiveModel::SnapshotDue(int64_t now) const {
  const auto [journal_bytes, snapshot] = store_->backlog();
  const int64_t age = std::abs(now - snapshot.unix_seconds);  // Clocks also go back.
  return journal_bytes > JournalLimit(snapshot, kLargeJournal) ||
         (journal_bytes > JournalLimit(snapshot, kSmallJournal) && age >= kSmallJournalSeconds) ||
         (journal_bytes > 0 && age >= kLongestSecondsUnsaved);
}

void LiveModel::ProbeJournal() {
  if (store_->journal()->Probe().ok() && remedy() == Remedy::kProbe) ClearProblem();
}

void LiveModel::Resume() {
  const std::unique_lock lock(admin_mutex_, std::try_to_lock);
  if (!lock.owns_lock() || remedy() != Remedy::kProbe) return;
  AsLearner([this] {
    ProbeJournal();
    return absl::OkStatus();
  }).IgnoreError();
}

void LiveModel::Maintain() {
  if (!learning_) return;
  Resume();

  const std::unique_lock lock(admin_mutex_, std::try_to_lock);
  if (!lock.owns_lock()) return;
  const int64_t now = home_.options.unix_seconds();
  if (home_.options.durability == Durability::kPeriodic &&
      std::abs(now - last_commit_seconds_) >= kPeriodicSeconds) {
    last_commit_seconds_ = now;
    Flush().IgnoreError();
  }

  const int64_t since_failure = std::abs(now - snapshot_failed_seconds_);
  const Remedy needed = remedy();
  if ((needed == Remedy::kSnapshot && since_failure >= 1) ||
      (needed == Remedy::kNone && since_failure >= kSecondsAfterFailedSnapshot &&
       SnapshotDue(now))) {
    if (const absl::Status status = SaveLocked(Resting::kAlways); !status.ok()) {
      snapshot_failed_seconds_ = now;
      if (needed == Remedy::kNone) {
        spdlog::warn("no snapshot of model {}: {}", Quoted(name_), Message(status));
      }
    }
  }
}

}  // namespace freshet
