// How a LiveModel passes what it learns to its shadows, and how one takes its place.

#include "core/learn/config.h"
#include "server/models/live_model.h"

namespace freshet {
namespace {

// A shadow that falls this far behind misses events, so that it can never slow its source.
constexpr size_t kMostBytesBehind = 256 << 20;
constexpr size_t kBytesPerLesson = 512;

}  // namespace

std::string LiveModel::source() const {
  const std::lock_guard lock(mutex_);
  return source_;
}

void LiveModel::Relink() {
  const std::string source = model_ != nullptr ? model_->Summarise().config.shadow_of() : "";
  if (source == source_) return;
  home_.shadows.Move(shared_from_this(), source_, source);
  const std::lock_guard lock(mutex_);
  source_ = source;
}

void LiveModel::TapForShadows() {
  std::vector<std::shared_ptr<LiveModel>> shadows = home_.shadows.Of(name_);
  if (shadows.empty()) return model_->Tap(nullptr);
  model_->Tap([shadows = std::move(shadows)](Model::Lesson lesson) {
    for (size_t i = 1; i < shadows.size(); ++i) shadows[i]->Follow(lesson);
    shadows.front()->Follow(std::move(lesson));
  });
}

void LiveModel::Follow(Model::Lesson lesson) {
  struct Waiting {
    Model::Lesson lesson;
    Charge charge;
  };
  const size_t bytes = kBytesPerLesson + lesson.batch.bytes();
  const auto waiting = std::make_shared<Waiting>(Waiting{std::move(lesson), Charge(&home_.budget)});
  if (bytes_behind_ > kMostBytesBehind || !waiting->charge.Try(bytes)) {
    missed_ += waiting->lesson.batch.size();
    return;
  }
  bytes_behind_ += bytes;
  Write write;
  write.lesson = &waiting->lesson;
  write.urgent = false;
  write.batch_released = [this, bytes, held = waiting]() mutable {
    bytes_behind_ -= bytes;
    held = nullptr;
  };
  write.done = [this, events = waiting->lesson.batch.size()](const auto& learned) {
    if (!learned.ok()) missed_ += events;
  };
  Observe(std::move(write));
}

absl::StatusOr<std::unique_ptr<Model>> LiveModel::Duplicate() {
  const auto lock = LockAdmin();
  RETURN_IF_ERROR(SaveLocked(Resting::kNever));
  return store_->LoadSnapshot(store_->backlog().snapshot.id, &home_.budget);
}

absl::Status LiveModel::Promote(LiveModel& shadow) {
  const auto lock = LockAdmin();
  // Learning waits throughout, so the shadow has been sent every acknowledged event.
  return AsLearner([&] {
    RETURN_IF_ERROR(problem());
    ASSIGN_OR_RETURN(std::unique_ptr<Model> model, shadow.Duplicate());
    RETURN_IF_ERROR(model->Succeed(*model_));
    return ReplaceAsLearner(std::move(model));
  });
}

}  // namespace freshet
