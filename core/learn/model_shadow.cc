// How a Model learns from another, and takes its place.

#include "core/features/adapt.h"
#include "core/learn/config.h"
#include "core/learn/model.h"

namespace freshet {

Model::Learned Model::Follow(Lesson& lesson) {
  Batch& batch = lesson.batch;
  if (batch.price_key != encoder_->spec()->price_key()) return {version(), 0};
  if (batch.id != 0 && !batch_ids_.Add(batch.id)) return {version(), batch.size()};
  Adapt(*encoder_->spec(), batch);
  charge_.Force(BytesBesideFeatures(batch.size(), batch.events_with_id, 0));
  const uint64_t duplicates = LearnEvents(batch, lesson.sampling, {}, lesson.probabilities);
  return {version(), duplicates};
}

Comparison::Result Model::Compare() const {
  const std::shared_lock lock(lock_);
  return comparison_.Report();
}

absl::Status Model::Succeed(const Model& source) {
  v1::ModelConfig config = config_;
  MatchSource(source.config_, config);
  config.clear_shadow_of();
  RETURN_IF_ERROR(Configure(config));
  event_ids_ = source.event_ids_;
  batch_ids_ = source.batch_ids_;
  event_ids_.SetWindow(config_.id_window());
  batch_ids_.SetWindow(config_.id_window());
  written_ = CurrentMarks();
  decisions_.Adopt(source.decisions_);
  PublishDecisions();
  return absl::OkStatus();
}

}  // namespace freshet
