#include "core/learn/page_scorer.h"

#include "core/features/batch_builder.h"

namespace freshet {
namespace {

Term AsTerm(Effect* effect, float x) { return {reinterpret_cast<std::byte*>(effect), x}; }

}  // namespace

void PageScorer::Start(const Batch& page, const Encoder& encoder, const Rule& rule) {
  pass_.Start(page);
  crosser_.Start(page, encoder.spec());
  const std::span<const Term> terms = encoder.LookAlone(page.context, pass_);
  crosser_.Gather(page.context, encoder.FactorsOfNumbers(page.context, pass_));
  context_ = rule.Fold(terms);
  context_variance_ = rule.Score(terms, {}).variance;
  sums_used_ = 0;
  ++era_;
}

Effect* PageScorer::SumCrosses(const Crosser::Factor& item, const Encoder& encoder,
                               const Rule& rule) {
  Known& known = known_[item.key % (2 * kSums)];
  crosses_.clear();
  crosser_.CrossWithContext(item, 1, crosses_);
  const auto heard = [&](const Crosser::Cross& cross) { return encoder.Hears(cross.pair, pass_); };
  if (std::ranges::none_of(crosses_, heard)) {
    unheard_[item.field_key % unheard_.size()] = {item.field_key, era_, nullptr};
    return nullptr;
  }
  Term* const end = encoder.LookCrosses(crosses_, terms_.data(), pass_);
  known = {item.key, era_, crosses_.empty() ? nullptr : &sums_[sums_used_++]};
  if (known.sum != nullptr) *known.sum = rule.Fold({terms_.data(), end});
  return known.sum;
}

uint32_t PageScorer::Showings(const Batch& page, const Batch::Event& candidate,
                              const Encoder& encoder) {
  static const uint64_t kId = Hash(kIdFeature);
  for (const Batch::Token& token : page.TokensOf(candidate)) {
    if (token.field == Batch::Token::kSparse || page.fields[token.field].key != kId) continue;
    const Slot slot = encoder.weights().Find(token.key);
    return slot != kNoSlot ? encoder.weights().Uses(slot) : 0;
  }
  return 0;
}

Appeal PageScorer::Score(const Batch::Event& candidate, const Encoder& encoder, const Rule& rule) {
  if (sums_used_ + Crosser::kMaxItemValues > kSums) {
    sums_used_ = 0;
    ++era_;
  }
  const std::span<const Term> own = encoder.LookAlone(candidate, pass_);
  crosser_.Gather(candidate, encoder.FactorsOfNumbers(candidate, pass_));

  Term folded[Crosser::kMaxItemValues + 2];
  Term* end = folded;
  *end++ = AsTerm(&context_, 1);
  for (const Crosser::Factor& item : crosser_.items()) {
    const Known& field = unheard_[item.field_key % unheard_.size()];
    if (field.key == item.field_key && field.era == era_) continue;
    const Known& known = known_[item.key % (2 * kSums)];
    Effect* const sum =
        known.key == item.key && known.era == era_ ? known.sum : SumCrosses(item, encoder, rule);
    if (sum != nullptr) *end++ = AsTerm(sum, item.x);
  }
  crosses_.clear();
  if (crosser_.has_named()) crosser_.CrossNamed(crosses_);
  encoder.ListFound(candidate, crosses_, pass_);
  Effect own_crosses;
  if (!crosses_.empty()) {
    own_crosses = rule.Fold({terms_.data(), encoder.LookCrosses(crosses_, terms_.data(), pass_)});
    *end++ = AsTerm(&own_crosses, 1);
  }
  const Estimate estimate = rule.Score(own, {folded, end});
  return {static_cast<float>(estimate.margin),
          static_cast<float>(std::max(0.0, estimate.variance - context_variance_))};
}

}  // namespace freshet
