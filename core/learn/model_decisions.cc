// How a Model tracks decisions and learns their outcomes.

#include "core/learn/model.h"

namespace freshet {
namespace {

// So that a backlog, as after a pause, keeps no call waiting for long.
constexpr int kMostReleasedAtOnce = 256;

// The share of "yes" that a model has seen is a guide to the next once it rests on this many.
constexpr double kFewestPositives = 10;

Batch& HeldBatch() {
  thread_local Batch batch;
  return batch;
}

}  // namespace

std::string Model::Track(std::shared_ptr<const HeldEvents> events, int64_t now) {
  if (events->price_key() != encoder_->spec()->price_key()) {
    return std::string(Decisions::kUntracked);
  }
  if (!decisions_.started()) {
    const Metrics metrics = Report();
    const bool enough = metrics.positive_rate * metrics.window_events >= kFewestPositives;
    decisions_.Expect(enough ? metrics.positive_rate : 0);
  }
  decisions_.SetTime(now);
  std::string id = decisions_.Track(std::move(events));
  CloseWindows(now);
  return id;
}

absl::StatusOr<Decisions::Status> Model::Hear(const v1::FeedbackRequest& feedback, int64_t now) {
  decisions_.SetTime(now);
  ASSIGN_OR_RETURN(const Decisions::Status status, decisions_.Hear(feedback, HeldBatch()));
  if (status == v1::FeedbackResponse::LEARNED) LearnHeld(HeldBatch());
  CloseWindows(now);
  return status;
}

void Model::CloseWindows(int64_t now) {
  decisions_.SetTime(now);
  for (int i = 0; i < kMostReleasedAtOnce && decisions_.Release(HeldBatch()); ++i) {
    LearnHeld(HeldBatch());
  }
  PublishDecisions();
}

void Model::PublishDecisions() {
  decisions_due_ = decisions_.due();
  v1::DecisionCounts counts = decisions_.counts();
  in_drought_ = counts.silences_paused() || decisions_.DiscardedLately();
  const std::lock_guard lock(shared_mutex_);
  decision_counts_.Swap(&counts);
}

v1::DecisionCounts Model::decision_counts() const {
  const std::lock_guard lock(shared_mutex_);
  return decision_counts_;
}

}  // namespace freshet
