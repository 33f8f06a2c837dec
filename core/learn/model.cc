#include "core/learn/model.h"

#include <cmath>
#include <shared_mutex>

#include "core/base/courtesy.h"
#include "core/base/loss.h"
#include "core/features/adapt.h"
#include "core/features/page.h"

namespace freshet {
namespace {

// Readers and the learner take turns after about this many values: some microseconds of work.
constexpr size_t kValuesPerTurn = 1024;

// A prediction of no more than this is a glance. After letting some in, the learner does as much
// before it pauses again, so that a flood of them cannot starve it.
constexpr size_t kValuesPerGlance = 256;

// The most that an event costs, in values.
size_t CostOfEvent(const Batch& batch) { return batch.widest_event + 16; }

// An importance weight counts for at most this many times the heaviest of late (or 1), so one
// event cannot outweigh a model's past, while heavy weights that recur are soon believed.
constexpr double kMostRelativeWeight = 32;
constexpr double kHeaviestFades = 1 - 1e-5;
constexpr double kMostWeight = 1e12;
constexpr double kLeastWeight = 1e-12;

absl::Status SettingsChanged() {
  return absl::UnavailableError("the model's settings changed during the call; send it again");
}

}  // namespace

// Where the turn that starts at event `first` ends.
size_t Model::EndOfTurn(const Batch& batch, size_t first) {
  return std::min(batch.size(), first + 1 + kValuesPerTurn / CostOfEvent(batch));
}

FairLock::Reading Model::ReadFor(const Batch& batch) const {
  return {lock_, /*glance=*/batch.size() * CostOfEvent(batch) <= kValuesPerGlance};
}

// Lets the learner in.
absl::Status Model::TakeTurn(FairLock::Reading& reading) const {
  const Encoder* const encoder = encoder_.get();
  reading.LetWriterIn();
  return encoder == encoder_.get() ? absl::OkStatus() : SettingsChanged();
}

Encoder::Pass& Model::StartPass(const Batch& batch) const {
  thread_local Encoder::Pass pass;
  pass.Start(batch, encoder_->arrangement());
  return pass;
}

size_t Model::BytesBesideFeatures(size_t more_events, size_t more_ids, size_t more_batches) const {
  constexpr size_t kFixedBytes = 3072;
  const size_t most_ids = config_.id_window();
  const size_t ids = std::min(event_ids_.size() + more_ids, most_ids) +
                     std::min(batch_ids_.size() + more_batches, most_ids);
  const bool searching =
      config_.auto_crosses() > 0 && monitor_.events() + more_events > CrossSearch::kFirstEvent;
  return kFixedBytes + (searching ? CrossSearch::Bytes() : 0) +
         (config_.shadow_of().empty() ? 0 : Comparison::Bytes()) + rule_->shared_state().size() +
         rule_->bulk_state().bytes.size() + ids * RecentIds::kBytesPerId +
         Monitor::BytesFor(monitor_.events() + more_events, config_.window(),
                           !config_.segment_feature().empty());
}

std::shared_ptr<const FeatureSpec> Model::spec() const {
  const std::lock_guard lock(shared_mutex_);
  return spec_;
}

bool Model::has_learned() const {
  const std::shared_lock lock(lock_);
  return HasLearned();
}

bool Model::HasLearned() const {
  return monitor_.events() > 0 || (encoder_ != nullptr && encoder_->weights().size() > 0);
}

Model::Summary Model::Summarise() const {
  const std::shared_lock lock(lock_);
  const SlotTable& weights = encoder_->weights();
  return {
      .config = config_,
      .version = version(),
      .features = weights.size(),
      .memory_bytes = weights.memory_bytes() + encoder_->fields().memory_bytes() + charge_.bytes(),
      .evictions = weights.evictions() + encoder_->fields().evictions()};
}

Metrics Model::Report(ReportOptions options) const {
  options.positives_stopped = decision_counts().silences_paused();
  const std::shared_lock lock(lock_);
  options.has_learning_rate = config_.has_learning_rate() || config_.has_c1();
  return monitor_.Report(options);
}

absl::Status Model::CheckFit(const Batch& batch) const {
  if (batch.price_key != encoder_->spec()->price_key()) return SettingsChanged();
  for (const Batch::Field& field : batch.fields) {
    if (field.first_event >= batch.size()) continue;
    if (const absl::Status status = encoder_->CheckKind(field); !status.ok()) {
      return Annotate(status, fmt::format("event {}", batch.first_index + field.first_event));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Model::Predict(const Batch& batch, std::span<double> probabilities) const {
  FairLock::Reading reading = ReadFor(batch);
  RETURN_IF_ERROR(CheckFit(batch));
  const uint64_t first_version = version();
  Encoder::Pass& pass = StartPass(batch);
  for (size_t i = 0; i < batch.size();) {
    for (const size_t end = EndOfTurn(batch, i); i < end; ++i) {
      probabilities[i] = Probability(rule_->Margin(encoder_->Look(batch.events[i], pass)));
    }
    if (i == batch.size()) break;
    RETURN_IF_ERROR(TakeTurn(reading));
    pass.Forget();
  }
  return first_version;
}

absl::StatusOr<Model::Learned> Model::Learn(const Batch& batch, std::span<double> probabilities) {
  if (batch.id != 0 && batch_ids_.Contains(batch.id)) {
    if (!probabilities.empty()) RETURN_IF_ERROR(Predict(batch, probabilities).status());
    return Learned{version(), batch.size()};
  }
  RETURN_IF_ERROR(CheckFit(batch));
  if (!charge_.Try(BytesBesideFeatures(batch.size(), batch.events_with_id, batch.id != 0))) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "the server's memory cap leaves no room for this model's metrics and ids; delete "
                 "a model or raise --max-memory");
  }
  if (batch.id != 0) batch_ids_.Add(batch.id);
  const uint64_t duplicates =
      LearnEvents(batch, batch.form == Batch::Form::kPage ? Sampling() : sampling_, probabilities);
  return Learned{version(), duplicates};
}

// It was accepted when it was tracked, so nothing refuses it now. No "no" is missing from it.
void Model::LearnHeld(Batch& batch) {
  if (batch.price_key != encoder_->spec()->price_key()) return;  // Only in a damaged file.
  Adapt(*encoder_->spec(), batch);  // The settings may have changed since.
  charge_.Force(BytesBesideFeatures(batch.size(), 0, 0));
  LearnEvents(batch, {}, {});
}

// Returns how many were duplicates.
uint64_t Model::LearnEvents(const Batch& given, const Sampling& sampling,
                            std::span<double> probabilities, std::span<const double> rivals) {
  std::optional<Lesson> lesson;
  if (tap_ != nullptr && rivals.empty())
    lesson = {given, std::vector<double>(given.size()), sampling};
  thread_local Batch laid_out;
  if (given.form == Batch::Form::kPage) LayOutPage(given, laid_out);
  const Batch& batch = given.form == Batch::Form::kPage ? laid_out : given;
  Encoder::Pass& pass = StartPass(batch);

  encoder_->weights().ReadyMemory();
  std::unique_lock lock(lock_);
  uint64_t duplicates = 0;
  bool may_grow = true;
  size_t next_pause = 0;
  for (size_t i = 0, turn_end = EndOfTurn(batch, 0); i < batch.size(); ++i) {
    const Batch::Event& event = batch.events[i];
    const bool grow = may_grow && encoder_->NeedsRoom(batch, event);
    if (grow || i == turn_end) {
      lock.unlock();
      if (grow) {
        may_grow = encoder_->Grow(batch, event, lock_);
        pass.Forget();
      }
      encoder_->weights().ReadyMemory();
      GiveWay();
      turn_end = EndOfTurn(batch, i);
      lock.lock();
    }
    if (i >= next_pause && lock_.Pause()) next_pause = i + kValuesPerGlance / CostOfEvent(batch);
    double probability = 0;
    if (event.id == 0 || event_ids_.Add(event.id)) {
      probability = LearnEvent(batch, i, sampling, rivals, pass);
    } else {
      probability = Probability(rule_->Margin(encoder_->Look(event, pass)));
      ++duplicates;
      if (lesson.has_value()) lesson->batch.events[i].weight = 0;
    }
    if (!probabilities.empty()) probabilities[i] = probability;
    if (lesson.has_value()) lesson->probabilities[i] = probability;
  }
  lock.unlock();
  if (lesson.has_value() && duplicates < batch.size()) tap_(*std::move(lesson));
  return duplicates;
}

double Model::LearnEvent(const Batch& batch, size_t index, const Sampling& sampling,
                         std::span<const double> rivals, Encoder::Pass& pass) {
  const Batch::Event& event = batch.events[index];
  const bool on_page = batch.form != Batch::Form::kEvents;
  const double look = on_page ? position_bias_.Look(index + 1) : 1;
  double weight = 0;
  double margin = 0;
  if (event.weight >= kLeastWeight) {
    weight = std::min({event.weight, kMostRelativeWeight * heaviest_weight_, kMostWeight});
    heaviest_weight_ = std::max({1.0, weight, heaviest_weight_ * kHeaviestFades});
    const std::span<const Term> terms = encoder_->Acquire(event, pass);
    Example example{event.label, weight, sampling.offset, pass.found_crosses()};
    if (on_page || pass.has_crosses_with_context()) [[unlikely]] {
      const double appeal = Probability(rule_->Margin(terms) + sampling.offset);
      if (!event.label) example.weight *= PositionBias::LookGivenNoClick(look, appeal);
      if (on_page) position_bias_.Learn(index + 1, look * appeal, event.label, weight);
      encoder_->WeighCrosses(terms, *rule_, example, appeal, pass);
    }
    if (encoder_->search().IsDue(monitor_.events())) [[unlikely]] {
      encoder_->SearchCrosses(event, monitor_.events(), terms, *rule_, example, pass);
    }
    margin = rule_->Step(terms, example);
  } else {
    margin = rule_->Margin(encoder_->Look(event, pass));
  }
  const double probability = look * Probability(margin);
  SegmentValue segment{};
  if (event.segment != 0) {
    segment = {batch.segments[event.segment - 1].key, batch.segments[event.segment - 1].value};
  }
  if (!event.label) weight /= sampling.share_of_negatives;
  monitor_.Record(probability, event.label, weight, segment);
  if (!rivals.empty()) comparison_.Record(probability, rivals[index], event.label, weight);
  version_.store(monitor_.events(), std::memory_order_release);
  return probability;
}

}  // namespace freshet
