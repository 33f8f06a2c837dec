// How a Model takes its settings, at first and later.

#include <cmath>
#include <shared_mutex>

#include "core/learn/config.h"
#include "core/learn/model.h"
#include "core/learn/pricing_rule.h"
#include "core/learn/rules.h"

namespace freshet {

absl::StatusOr<std::unique_ptr<Model>> Model::Create(const v1::ModelConfig& config,
                                                     MemoryBudget* budget) {
  std::unique_ptr<Model> model(new Model(budget));
  RETURN_IF_ERROR(model->Configure(config));
  return model;
}

absl::StatusOr<v1::ModelConfig> Model::Merge(const v1::ModelConfig& changes,
                                             const std::vector<std::string>& paths) const {
  ASSIGN_OR_RETURN(v1::ModelConfig merged, MergeConfig(config_, changes, paths));
  if (merged.shadow_of() != config_.shadow_of() && !merged.shadow_of().empty()) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "only a new model can become a shadow; create one with config.shadow_of");
  }
  if (!merged.shadow_of().empty()) RETURN_IF_ERROR(CheckShadowChange(config_, merged));
  return merged;
}

absl::StatusOr<bool> Model::TryUpdate(const v1::ModelConfig& changes,
                                      const std::vector<std::string>& paths) const {
  const std::shared_lock lock(lock_);
  ASSIGN_OR_RETURN(const v1::ModelConfig merged, Merge(changes, paths));
  ASSIGN_OR_RETURN(const v1::ModelConfig config, ResolveConfig(merged));
  RETURN_IF_ERROR(FeatureSpec::From(config).status());
  RETURN_IF_ERROR(CheckKeepsAll(config));
  return config.SerializeAsString() != config_.SerializeAsString();
}

absl::Status Model::Update(const v1::ModelConfig& changes, const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(const v1::ModelConfig merged, Merge(changes, paths));
  RETURN_IF_ERROR(Configure(merged));
  settings_written_ = false;
  return absl::OkStatus();
}

// For the learner, or with the lock held.
absl::Status Model::CheckKeepsAll(const v1::ModelConfig& config) const {
  if (config.price_feature() != config_.price_feature() &&
      (HasLearned() || decision_counts().pending() > 0)) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "config.price_feature cannot change once the model has learned or tracked an "
                 "event; create a new model for it");
  }
  const bool same_rule = config.rule() == config_.rule();
  if (!same_rule && HasLearned()) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "rule \"{}\" cannot use what rule \"{}\" has learned; create a new model for it",
                 config.rule(), config_.rule());
  }
  if (same_rule && BytesForFeatures(config) < BytesForFeatures(config_) &&
      !encoder_->FitsIn(BytesForFeatures(config))) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the {} features learned do not fit in max_memory_bytes of {} with these windows; "
                 "raise it, or create a new model",
                 encoder_->weights().size(), config.max_memory_bytes());
  }
  return absl::OkStatus();
}

absl::Status Model::Configure(const v1::ModelConfig& given) {
  ASSIGN_OR_RETURN(v1::ModelConfig config, ResolveConfig(given));
  ASSIGN_OR_RETURN(FeatureSpec parsed, FeatureSpec::From(config));
  RETURN_IF_ERROR(CheckKeepsAll(config));

  const bool same_rule = config.rule() == config_.rule();
  const bool pricing = !config.price_feature().empty();
  std::unique_ptr<Rule> rule = pricing ? std::make_unique<PricingRule>() : MakeRule(config);
  if (same_rule) {
    std::ranges::copy(rule_->shared_state(), rule->shared_state().begin());
    std::ranges::copy(rule_->bulk_state().bytes, rule->bulk_state().bytes.begin());
  }
  event_ids_.SetWindow(config.id_window());
  batch_ids_.SetWindow(config.id_window());
  sampling_ = {config.negative_sample_rate(), -std::log(config.negative_sample_rate())};
  feedback_window_ = std::llround(config.feedback_window_seconds() * 1000);
  decisions_.Configure(feedback_window_, config.max_decision_bytes());
  decisions_due_ = decisions_.due();
  const auto spec = std::make_shared<const FeatureSpec>(std::move(parsed));
  {
    const std::lock_guard lock(shared_mutex_);
    spec_ = spec;
  }

  const std::lock_guard lock(lock_);
  rule_ = std::move(rule);
  pricing_ = pricing ? static_cast<const PricingRule*>(rule_.get()) : nullptr;
  if (!same_rule) encoder_ = std::make_unique<Encoder>(rule_->fresh_state(), budget_);
  encoder_->SetSpec(spec);
  encoder_->search().SetLimit(config.auto_crosses());
  encoder_->SetMemoryCap(BytesForFeatures(config));
  monitor_.SetWindow(config.window());
  monitor_.SetSegmentFeature(config.segment_feature());
  if (config.shadow_of().empty()) comparison_ = {};
  config_ = std::move(config);
  charge_.Force(BytesBesideFeatures(0, 0, 0));
  return absl::OkStatus();
}

}  // namespace freshet
