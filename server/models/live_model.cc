// The path of a write: queue, learn, journal, acknowledge.

#include "server/models/live_model.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

namespace freshet {
namespace {

using namespace std::chrono_literals;

// Writes that can wait are journaled after this many times what the last record took to write.
// A slot is written once per record, so longer groups cost less per event.
constexpr int kWorkPerCommit = 30;

// They wait no more once nothing else has come for this long.
constexpr auto kQuiet = 10ms;

constexpr auto kLongestTurn = 50ms;

// Acknowledgements wait for the disk when it falls this far behind.
constexpr auto kLongestUnsynced = 900ms;

}  // namespace

LiveModel::LiveModel(Home& home, std::string name, std::unique_ptr<ModelStore> store)
    : home_(home), name_(std::move(name)), store_(std::move(store)) {}

absl::StatusOr<std::shared_ptr<const Model>> LiveModel::Current() const {
  const std::lock_guard lock(mutex_);
  if (model_ != nullptr) return model_;
  if (!problem_.ok()) return problem_;
  return Error(absl::StatusCode::kUnavailable, "model {} is being loaded; try again shortly",
               Quoted(name_));
}

absl::StatusOr<Metrics> LiveModel::Report(uint32_t curve_window) const {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, Current());
  return model->Report(
      {.curve_window = curve_window, .labels_stopped = label_watch_.Stopped(model->version())});
}

uint64_t LiveModel::memory_bytes() const {
  const auto model = Current();
  return model.ok() ? (*model)->Summarise().memory_bytes : 0;
}

absl::Status LiveModel::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

LiveModel::Remedy LiveModel::remedy() const {
  const std::lock_guard lock(mutex_);
  return remedy_;
}

void LiveModel::SetProblem(const absl::Status& cause, Remedy remedy, std::string_view what) {
  const std::lock_guard lock(mutex_);
  if (remedy <= remedy_) return;
  remedy_ = remedy;
  const std::string advice =
      remedy != Remedy::kReplace
          ? fmt::format("{}, and learning resumes by itself", store_->advice())
      : cluster() != nullptr
          ? "use freshet model rollback, import or delete"
          : "restore the file and restart, or use freshet model rollback, import or delete";
  problem_ = Error(cause.code(), "model {} cannot {}: {}; {}", Quoted(name_), what, Message(cause),
                   advice);
  spdlog::error("{}", Message(problem_));
}

void LiveModel::Serve(std::shared_ptr<Model> model) {
  changed_ = false;
  journaled_version_ = model != nullptr ? model->version() : 0;
  {
    const std::lock_guard lock(mutex_);
    model_.swap(model);  // The old one is freed after the lock.
  }
  Relink();
}

void LiveModel::Post(Work work) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(work));
    if (std::exchange(draining_, true)) return;
  }
  home_.learners.Post([self = shared_from_this()] { self->Drain(); });
}

absl::Status LiveModel::AsLearner(const std::function<absl::Status()>& step) {
  const auto result = std::make_shared<std::promise<absl::Status>>();
  Post([this, result, &step] {
    Commit().IgnoreError();  // A failure becomes the model's problem.
    result->set_value(step());
  });
  return result->get_future().get();
}

void LiveModel::Observe(Write write) { Post(std::move(write)); }

void LiveModel::Decide(std::function<absl::Status(Model&, int64_t now)> step,
                       std::function<void(const absl::StatusOr<Model::Learned>&)> done) {
  Write write;
  write.step = std::move(step);
  write.done = std::move(done);
  Observe(std::move(write));
}

void LiveModel::Tick() {
  const auto model = Current();
  if (!model.ok()) return;
  const int64_t now = home_.options.steady_milliseconds();
  label_watch_.Look((*model)->version(), now, (*model)->feedback_window());
  if (learning_ && (*model)->HasWindowsToClose(now) && !closing_windows_.exchange(true))
    CloseWindows();
}

// A few at a time, so that calls get their turns.
void LiveModel::CloseWindows() {
  const auto step = [](Model& model, int64_t now) {
    model.CloseWindows(now);
    return absl::OkStatus();
  };
  Decide(step, [this](const absl::StatusOr<Model::Learned>& result) {
    if (result.ok() && model_->HasWindowsToClose(home_.options.steady_milliseconds())) {
      return CloseWindows();
    }
    closing_windows_ = false;
  });
}

void LiveModel::Hurry() {
  Post([this] { urgent_ = true; });
}

void LiveModel::Drain() {
  // Staying on one thread keeps the model in its core's cache, but other models need a turn too.
  const Time turn_end = Time::clock::now() + kLongestTurn;
  std::vector<Work> tasks;
  do {
    tasks.clear();
    {
      const std::lock_guard lock(mutex_);
      tasks.swap(queue_);
      draining_ = !tasks.empty();
      if (!draining_) return;
    }
    for (Work& work : tasks) {
      Write* const write = std::get_if<Write>(&work);
      write != nullptr ? Learn(*write) : std::get<ThreadPool::Task>(work)();
    }
    AcknowledgeIfDue();
  } while (Time::clock::now() < turn_end);
  home_.learners.Post([self = shared_from_this()] { self->Drain(); });
}

absl::StatusOr<Model::Learned> LiveModel::Apply(Write& write) {
  if (write.series_failed != nullptr && *write.series_failed) {
    return absl::AbortedError("an earlier batch failed");
  }
  RETURN_IF_ERROR(CheckLearning());
  // Nobody will send a lesson again, and in a cluster its record can wait for the broker.
  if (write.lesson == nullptr || cluster() == nullptr || model_ == nullptr)
    RETURN_IF_ERROR(problem());
  if (source_.empty() == (write.lesson != nullptr)) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "model {} is a shadow, which learns what model {} does; send this there",
                 Quoted(name_), Quoted(source_));
  }
  if (write.lesson != nullptr) {
    changed_ = true;
    return model_->Follow(*write.lesson);
  }
  TapForShadows();
  if (write.batch != nullptr) {
    ASSIGN_OR_RETURN(const Model::Learned learned,
                     model_->Learn(*write.batch, write.probabilities));
    changed_ = true;
    return learned;
  }
  RETURN_IF_ERROR(write.step(*model_, home_.options.steady_milliseconds()));
  changed_ |= model_->decisions_changed();
  return Model::Learned{model_->version(), 0};
}

void LiveModel::Learn(Write& write) {
  absl::StatusOr<Model::Learned> result = Apply(write);
  if (!result.ok() && write.series_failed != nullptr) *write.series_failed = true;
  if (write.batch_released != nullptr) write.batch_released();
  urgent_ |= write.urgent || !result.ok();
  if (!write.urgent) last_learned_ = Time::clock::now();
  unacknowledged_.push_back({std::move(write), std::move(result)});
}

void LiveModel::AcknowledgeIfDue() {
  const bool urgent = std::exchange(urgent_, false);
  if (unacknowledged_.empty()) return;
  if (home_.options.durability == Durability::kPeriodic) return Acknowledge(absl::OkStatus());

  const Time due = std::min(next_commit_, last_learned_ + kQuiet);
  if (urgent || due <= Time::clock::now()) {
    Commit().IgnoreError();
  } else if (!std::exchange(timer_set_, true)) {
    home_.learners.PostAt(due, [self = shared_from_this()] {
      self->Post([model = self.get()] { model->timer_set_ = false; });
    });
  }
}

void LiveModel::Acknowledge(const absl::Status& written) {
  for (auto& [write, result] : unacknowledged_) {
    if (result.ok() && !written.ok()) result = written;
    if (!result.ok() && write.series_failed != nullptr) *write.series_failed = true;
    write.done(result);
  }
  unacknowledged_.clear();
}

absl::Status LiveModel::Commit() {
  absl::Status status;
  if (std::exchange(changed_, false)) {
    const Time start = Time::clock::now();
    status = WriteJournal();
    const Time end = Time::clock::now();
    next_commit_ = end + std::min<Time::duration>((end - start) * kWorkPerCommit,
                                                  store_->journal()->longest_group());
  }
  Acknowledge(status);
  return status;
}

absl::Status LiveModel::WriteJournal() {
  const std::shared_ptr<Journal> journal = store_->journal();
  absl::Status status = journal->Append(*model_);
  if (status.ok()) {
    const std::optional<Time> unsynced = journal->unsynced_since();
    const bool behind = unsynced.has_value() && Time::clock::now() - *unsynced > kLongestUnsynced;
    const bool wait = behind || home_.options.durability == Durability::kSync;
    status = wait ? journal->Sync() : journal->sync_error();
  }
  if (!status.ok()) return TakeBack(status, *journal);
  journaled_version_ = model_->version();
  return absl::OkStatus();
}

absl::Status LiveModel::TakeBack(const absl::Status& cause, Journal& journal) {
  const Journal::Undone undone = journal.Undo();
  // With periodic durability the changes are already acknowledged, so they must stay.
  if (undone == Journal::Undone::kGone && home_.options.durability != Durability::kPeriodic) {
    absl::StatusOr<std::unique_ptr<Model>> stored = store_->Load(&home_.budget);
    if (stored.ok() && *stored != nullptr && (*stored)->version() == journaled_version_) {
      Serve(*std::move(stored));
      SetProblem(cause, Remedy::kProbe);
      return problem();
    }
  }
  // Memory holds the only good copy, these changes included. Their ids make a retry safe.
  SetProblem(cause, undone == Journal::Undone::kWaiting ? Remedy::kProbe : Remedy::kSnapshot);
  return absl::UnavailableError(problem().message());
}

}  // namespace freshet
