// What a Model answers apart from probabilities.

#include <shared_mutex>

#include "core/features/page.h"
#include "core/learn/explanation.h"
#include "core/learn/influence.h"
#include "core/learn/model.h"
#include "core/learn/page_scorer.h"
#include "core/learn/pricing_rule.h"

namespace freshet {

FieldKind Model::KindOf(std::string_view name) const {
  const uint64_t key = Hash(CanonicalText(name));
  const std::shared_lock lock(lock_);
  const FeatureSpec::Traits traits = encoder_->spec()->TraitsOf(key);
  if (traits.price) return FieldKind::kNumber;
  return traits.categorical ? FieldKind::kCategory : encoder_->KindOf(key);
}

std::vector<v1::Influence> Model::Influences(
    std::span<const FrequentNames::Feature> features) const {
  const std::shared_lock lock(lock_);
  return MeasureInfluence(features, *encoder_, *rule_);
}

absl::StatusOr<uint64_t> Model::DemandOf(const Batch& batch, Demand& demand) const {
  const FairLock::Reading reading = ReadFor(batch);
  if (pricing_ == nullptr) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "this model has no price feature; create one whose config.price_feature names the "
                 "feature that holds the price (freshet model create NAME --price-feature price)");
  }
  RETURN_IF_ERROR(CheckFit(batch));
  demand = pricing_->DemandOf(encoder_->Look(batch.events.front(), StartPass(batch)));
  demand.in_drought = in_drought_;
  return version();
}

absl::StatusOr<uint64_t> Model::ScorePage(const Batch& page, bool explore,
                                          std::span<Appeal> appeals) const {
  FairLock::Reading reading = ReadFor(page);
  RETURN_IF_ERROR(CheckFit(page));
  const uint64_t first_version = version();
  thread_local PageScorer scorer;
  scorer.Start(page, *encoder_, *rule_);
  for (size_t i = 0; i < page.size();) {
    for (const size_t end = EndOfTurn(page, i); i < end; ++i) {
      appeals[i] = scorer.Score(page.events[i], *encoder_, *rule_);
      if (explore) appeals[i].showings = PageScorer::Showings(page, page.events[i], *encoder_);
    }
    if (i == page.size()) break;
    RETURN_IF_ERROR(TakeTurn(reading));
    scorer.Forget();
  }
  return first_version;
}

absl::Status Model::Explain(const Batch& batch, v1::ExplainResponse& explanation) const {
  Batch laid_out;
  if (batch.form == Batch::Form::kPage) {
    LayOutPage(batch, laid_out);
    laid_out.names = batch.names;
  }
  const std::shared_lock lock(lock_);
  RETURN_IF_ERROR(CheckFit(batch));
  ExplainEvent(batch.form == Batch::Form::kPage ? laid_out : batch, *encoder_, *rule_, explanation);
  explanation.set_version(version());
  return absl::OkStatus();
}

}  // namespace freshet
