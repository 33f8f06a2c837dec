#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/learn/model.h"
#include "core/store/data_folder.h"
#include "server/models/label_watch.h"
#include "server/models/options.h"
#include "server/models/shadow_links.h"
#include "server/models/thread_pool.h"

namespace freshet {

// A model in service. Thread-safe.
//
// All changes pass through a queue that one pool thread at a time works on: the model's learner.
// It learns all that is waiting, writes one journal record for the lot, and then acknowledges.
// If that write fails, it goes back to the model on disk, so a failed call has changed nothing.
class LiveModel : public std::enable_shared_from_this<LiveModel> {
 public:
  // What all the models of a server share. It outlives them.
  struct Home {
    RegistryOptions options;
    std::unique_ptr<DataFolder> folder;
    MemoryBudget budget;
    ThreadPool learners;
    ShadowLinks shadows = {};

    // Whether the memory cap allows `added` more bytes, once `freed` are given back.
    absl::Status CheckRoom(uint64_t added, uint64_t freed) const;
  };

  // A batch to learn. The callbacks run on the learner, in the order of the Observe calls.
  struct Write {
    const Batch* batch = nullptr;
    std::span<double> probabilities;

    // False lets the acknowledgement wait up to a second, to share its journal record with more.
    bool urgent = true;

    // Shared by a series of writes, of which none is learned once one has failed.
    bool* series_failed = nullptr;

    // Instead of a batch: see Decide and Follow.
    std::function<absl::Status(Model&, int64_t now)> step;
    Model::Lesson* lesson = nullptr;

    std::function<void()> batch_released;                             // Optional.
    std::function<void(const absl::StatusOr<Model::Learned>&)> done;  // Called once.
  };

  // It has no model until Load or Replace succeeds.
  LiveModel(Home& home, std::string name, std::unique_ptr<ModelStore> store);

  const std::string& name() const { return name_; }
  ModelStore& store() const { return *store_; }
  const Cluster* cluster() const { return home_.options.cluster; }

  // The model to read now, or why there is none: it is damaged, or has been deleted.
  absl::StatusOr<std::shared_ptr<const Model>> Current() const;

  absl::StatusOr<Metrics> Report(uint32_t curve_window = 0) const;

  // 0 without a model.
  uint64_t memory_bytes() const;

  // What a restart would replay on top of the latest snapshot.
  uint64_t journal_bytes() const { return store_->backlog().journal_bytes; }

  // Why it cannot learn now.
  absl::Status problem() const;

  void Observe(Write write);

  // Has the learner run a step on the model's tracked decisions, and calls `done` once its changes
  // are as safe as an Observe's. `now` is from RegistryOptions::steady_milliseconds.
  void Decide(std::function<absl::Status(Model&, int64_t now)> step,
              std::function<void(const absl::StatusOr<Model::Learned>&)> done);

  // Runs a short task on some learner's thread.
  void After(std::chrono::milliseconds delay, ThreadPool::Task task) {
    home_.learners.PostAt(ThreadPool::Time::clock::now() + delay, std::move(task));
  }

  // For calling several times a second, from one thread at a time: has the learner close the
  // feedback windows that are due, and notices when labels have stopped.
  void Tick();

  FrequentNames& names() const { return names_; }

  // For a shadow: the name of its source, and how many events it has been too far behind to take.
  std::string source() const;
  uint64_t missed() const { return missed_; }

  // Notes that predictions are being asked for.
  void CountAnswer() { label_watch_.CountAnswer(); }

  // Acknowledges all earlier writes as soon as possible.
  void Hurry();

  // What follows waits for the disk and the learner, so it is not for the learners' threads.
  // It is in live_model_admin.cc.

  // Serves the store's model, or returns false if it holds none. An error becomes its problem;
  // unless that is damage, it goes on serving any model that it has.
  absl::StatusOr<bool> Load();

  absl::Status Update(const v1::ModelConfig& changes, const std::vector<std::string>& paths);

  // Serves `model` instead, keeping the present one as a snapshot.
  absl::Status Replace(std::unique_ptr<Model> model);
  absl::Status Rollback(uint64_t snapshot_id);

  // The same with a copy of one of its shadows, which takes over the tracked decisions.
  absl::Status Promote(LiveModel& shadow);

  // Takes a snapshot, unless nothing has changed since the last.
  absl::Status Save();

  // A model file as of now.
  absl::StatusOr<std::unique_ptr<File>> Export();

  absl::StatusOr<std::vector<SnapshotInfo>> Snapshots() const { return store_->Snapshots(); }

  // As Fingerprint in model_file.h, and the version that it is of.
  absl::StatusOr<std::pair<std::string, uint64_t>> Fingerprint();

  // Removes it from its store, and refuses all later calls.
  absl::Status Delete();

  // Journals all that has been learned, and syncs it. Fails if any of it may not be on the disk.
  absl::Status Flush();

  // For calling several times a second: Sync whenever NeedsSync; and Maintain, which takes
  // snapshots when they are due and resumes learning once the disk works again.
  bool NeedsSync() const;
  void Sync();
  void Maintain();

  // For a cluster, where it is a copy of another node's model unless it is `learning`.
  // In live_model_copy.cc.

  bool learning() const { return learning_; }

  // The name of the lease that it is learned under. A shadow shares its source's.
  std::string lease() const;

  // The latest version that can no longer be taken back.
  uint64_t journaled_version() const { return journaled_version_; }

  // Has the learner journal all that it has learned, and then run `step`.
  void WhenJournaled(ThreadPool::Task step);

  // The rest are for such a step.

  void SetLearning(bool learning) { learning_ = learning; }

  // Has `read` give the model another node's changes. If it fails, there is no model until Load.
  absl::Status ReadChanges(const std::function<absl::Status(Model&)>& read);

  // Resumes learning, if the journal has recovered from a failed write.
  void ProbeJournal();

 private:
  using Time = ThreadPool::Time;

  using Work = std::variant<Write, ThreadPool::Task>;

  // What must succeed before learning resumes, from the least to the most.
  enum class Remedy { kNone, kProbe, kSnapshot, kReplace, kDeleted };

  // When a snapshot leaves the cores to other work.
  enum class Resting { kNever, kForCalls, kAlways };

  struct Unacknowledged {
    Write write;
    absl::StatusOr<Model::Learned> result;
  };

  std::unique_lock<std::mutex> LockAdmin();
  void Post(Work work);
  absl::Status AsLearner(const std::function<absl::Status()>& step);
  void SetProblem(const absl::Status& cause, Remedy remedy, std::string_view what = "learn now");
  void ClearProblem();
  absl::Status CheckLearning() const;
  Remedy remedy() const;
  void Serve(std::shared_ptr<Model> model);
  absl::Status SaveLocked(Resting resting);
  absl::Status ReplaceLocked(std::unique_ptr<Model> model);
  absl::Status ReplaceAsLearner(std::unique_ptr<Model> model);
  bool SnapshotDue(int64_t now) const;
  void Resume();

  absl::StatusOr<std::unique_ptr<File>> ExportCopy();

  // In live_model_shadow.cc. The first two are for the learner.
  void Relink();
  void TapForShadows();
  void Follow(Model::Lesson lesson);
  absl::StatusOr<std::unique_ptr<Model>> Duplicate();

  // For the learner.
  void Drain();
  void CloseWindows();
  void Learn(Write& write);
  absl::StatusOr<Model::Learned> Apply(Write& write);
  void AcknowledgeIfDue();
  void Acknowledge(const absl::Status& written);
  absl::Status Commit();
  absl::Status WriteJournal();
  absl::Status TakeBack(const absl::Status& cause, Journal& journal);

  Home& home_;
  const std::string name_;
  const std::unique_ptr<ModelStore> store_;

  mutable FrequentNames names_{&home_.budget};
  std::atomic<uint64_t> bytes_behind_ = 0, missed_ = 0;
  LabelWatch label_watch_;
  std::atomic<bool> closing_windows_ = false, learning_ = true;
  std::atomic<uint64_t> journaled_version_ = 0;

  std::mutex admin_mutex_;  // One of the waiting calls at a time.
  std::atomic<int> admin_waiters_ = 0;
  int64_t last_commit_seconds_ = 0;
  int64_t snapshot_failed_seconds_ = 0;

  mutable std::mutex mutex_;  // For what follows. Only the learner changes the first two.
  std::shared_ptr<Model> model_;
  std::string source_;
  absl::Status problem_;
  Remedy remedy_ = Remedy::kNone;
  std::vector<Work> queue_;
  bool draining_ = false;

  // The learner's alone.
  std::vector<Unacknowledged> unacknowledged_;
  bool changed_ = false, urgent_ = false, timer_set_ = false;
  Time last_learned_, next_commit_;
};

}  // namespace freshet
