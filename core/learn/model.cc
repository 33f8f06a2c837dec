#include "core/learn/model.h"

#include <cmath>
#include <shared_mutex>

#include "core/learn/config.h"
#include "core/learn/loss.h"
#include "core/learn/rules.h"

namespace freshet {
namespace {

// Readers and the learner take turns after about this many values: some microseconds of work.
constexpr size_t kValuesPerTurn = 1024;

// An importance weight counts for at most this many times the heaviest of late (or 1), so one
// event cannot outweigh a model's past, while heavy weights that recur are soon believed.
constexpr double kMostRelativeWeight = 32;
constexpr double kHeaviestFades = 1 - 1e-5;
constexpr double kMostWeight = 1e12;
constexpr double kLeastWeight = 1e-12;

// Where the turn that starts at event `first` ends.
size_t EndOfTurn(const Batch& batch, size_t first) {
  return std::min(batch.size(), first + 1 + kValuesPerTurn / (batch.widest_event + 16));
}

Encoder::Pass& StartPass(const Batch& batch) {
  thread_local Encoder::Pass pass;
  pass.Start(batch);
  return pass;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> Model::Create(const v1::ModelConfig& config,
                                                     MemoryBudget* budget) {
  std::unique_ptr<Model> model(new Model(budget));
  RETURN_IF_ERROR(model->Configure(config));
  return model;
}

absl::Status Model::Update(const v1::ModelConfig& changes, const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(const v1::ModelConfig merged, MergeConfig(config_, changes, paths));
  RETURN_IF_ERROR(Configure(merged));
  settings_written_ = false;
  return absl::OkStatus();
}

absl::Status Model::Configure(const v1::ModelConfig& given) {
  ASSIGN_OR_RETURN(v1::ModelConfig config, ResolveConfig(given));
  const bool same_rule = config.rule() == config_.rule();
  if (!same_rule && monitor_.events() > 0) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "rule \"{}\" cannot use what rule \"{}\" has learned; create a new model for it",
                 config.rule(), config_.rule());
  }
  if (same_rule && !encoder_->FitsIn(BytesForFeatures(config))) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the {} features learned do not fit in max_memory_bytes of {} with these windows; "
                 "raise it, or create a new model",
                 encoder_->weights().size(), config.max_memory_bytes());
  }

  std::unique_ptr<Rule> rule = MakeRule(config);
  if (same_rule) {
    std::ranges::copy(rule_->shared_state(), rule->shared_state().begin());
    std::ranges::copy(rule_->bulk_state().bytes, rule->bulk_state().bytes.begin());
  }
  event_ids_.SetWindow(config.id_window());
  batch_ids_.SetWindow(config.id_window());
  sampling_offset_ = -std::log(config.negative_sample_rate());
  {
    auto spec = std::make_shared<const FeatureSpec>(
        std::vector<std::string>(config.categorical().begin(), config.categorical().end()));
    const std::lock_guard lock(spec_mutex_);
    spec_ = std::move(spec);
  }

  const std::lock_guard lock(lock_);
  rule_ = std::move(rule);
  if (!same_rule) encoder_ = std::make_unique<Encoder>(rule_->fresh_state(), budget_);
  encoder_->SetMemoryCap(BytesForFeatures(config));
  monitor_.SetWindow(config.window());
  config_ = std::move(config);
  charge_.Force(BytesBesideFeatures(0, 0, 0));
  return absl::OkStatus();
}

size_t Model::BytesBesideFeatures(size_t more_events, size_t more_ids, size_t more_batches) const {
  constexpr size_t kFixedBytes = 3072;
  const size_t most_ids = config_.id_window();
  const size_t ids = std::min(event_ids_.size() + more_ids, most_ids) +
                     std::min(batch_ids_.size() + more_batches, most_ids);
  return kFixedBytes + rule_->shared_state().size() + rule_->bulk_state().bytes.size() +
         ids * RecentIds::kBytesPerId +
         Monitor::BytesFor(std::min<uint64_t>(monitor_.events() + more_events, config_.window()));
}

std::shared_ptr<const FeatureSpec> Model::spec() const {
  const std::lock_guard lock(spec_mutex_);
  return spec_;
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
  const std::shared_lock lock(lock_);
  options.has_learning_rate = config_.has_learning_rate() || config_.has_c1();
  return monitor_.Report(options);
}

absl::Status Model::CheckKinds(const Batch& batch) const {
  for (const Batch::Field& field : batch.fields) {
    if (field.first_event >= batch.size()) continue;
    if (const absl::Status status = encoder_->CheckKind(field); !status.ok()) {
      return Annotate(status, fmt::format("event {}", batch.first_index + field.first_event));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Model::Predict(const Batch& batch, std::span<double> probabilities) const {
  std::shared_lock lock(lock_);
  RETURN_IF_ERROR(CheckKinds(batch));
  const uint64_t first_version = version();
  Encoder::Pass& pass = StartPass(batch);
  for (size_t i = 0; i < batch.size();) {
    for (const size_t end = EndOfTurn(batch, i); i < end; ++i) {
      probabilities[i] = Probability(rule_->Margin(encoder_->Look(batch.events[i], pass)));
    }
    if (i == batch.size()) break;
    lock.unlock();
    lock.lock();
    pass.Forget();
  }
  return first_version;
}

absl::StatusOr<Model::Learned> Model::Learn(const Batch& batch, std::span<double> probabilities) {
  if (batch.id != 0 && batch_ids_.Contains(batch.id)) {
    if (!probabilities.empty()) RETURN_IF_ERROR(Predict(batch, probabilities).status());
    return Learned{version(), batch.size()};
  }
  RETURN_IF_ERROR(CheckKinds(batch));
  Encoder::Pass& pass = StartPass(batch);

  std::unique_lock lock(lock_);
  if (!charge_.Try(BytesBesideFeatures(batch.size(), batch.events_with_id, batch.id != 0))) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "the server's memory cap leaves no room for this model's metrics and ids; delete "
                 "a model or raise --max-memory");
  }
  if (batch.id != 0) batch_ids_.Add(batch.id);
  uint64_t duplicates = 0;
  bool may_grow = true;
  for (size_t i = 0, turn_end = EndOfTurn(batch, 0); i < batch.size(); ++i) {
    const Batch::Event& event = batch.events[i];
    const bool grow = may_grow && encoder_->NeedsRoom(batch, event);
    if (grow || i == turn_end) {
      lock.unlock();
      if (grow) {
        may_grow = encoder_->Grow(batch, event, lock_);
        pass.Forget();
      }
      turn_end = EndOfTurn(batch, i);
      lock.lock();
    }
    double probability = 0;
    if (event.id == 0 || event_ids_.Add(event.id)) {
      probability = LearnEvent(event, pass);
    } else {
      probability = Probability(rule_->Margin(encoder_->Look(event, pass)));
      ++duplicates;
    }
    if (!probabilities.empty()) probabilities[i] = probability;
  }
  return Learned{version(), duplicates};
}

double Model::LearnEvent(const Batch::Event& event, Encoder::Pass& pass) {
  double weight = 0;
  double margin = 0;
  if (event.weight >= kLeastWeight) {
    weight = std::min({event.weight, kMostRelativeWeight * heaviest_weight_, kMostWeight});
    heaviest_weight_ = std::max({1.0, weight, heaviest_weight_ * kHeaviestFades});
    margin = rule_->Step(encoder_->Acquire(event, pass), {event.label, weight, sampling_offset_});
  } else {
    margin = rule_->Margin(encoder_->Look(event, pass));
  }
  const double probability = Probability(margin);
  monitor_.Record(probability, event.label,
                  event.label ? weight : weight / config_.negative_sample_rate());
  version_.store(monitor_.events(), std::memory_order_release);
  return probability;
}

}  // namespace freshet
