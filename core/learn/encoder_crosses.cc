// The part of Encoder that gives terms to crosses.

#include <algorithm>

#include "core/base/flatten.h"
#include "core/learn/encoder.h"

namespace freshet {
namespace {

// Of the relevance of a pair of a context's feature and another.
constexpr float kFirstScale = 0.3;

// A pair below this is learned all the same, but has yet to earn a say in a page's scores.
constexpr float kLeastHeard = 0.36;

// Whether the search may cross a token. Words and sparse entries have no field to themselves.
bool IsCategory(const Batch& batch, const Batch::Token& token) {
  return token.field != Batch::Token::kSparse && !batch.fields[token.field].traits.text;
}

}  // namespace

const NumericStats* Encoder::StatsOf(const Batch::Number& number, size_t position,
                                     const Pass& pass) const {
  const Pass::Known& known = pass.known_[position % Pass::kKnownPositions];
  if (known.key == number.key && known.era == pass.era_) return known.stats;
  const Slot slot = fields_.Find(number.key);
  return slot != kNoSlot ? &field(slot).stats : nullptr;
}

std::span<const float> Encoder::FactorsOfNumbers(const Batch::Event& event, Pass& pass) const {
  pass.factors_.resize(event.number_count);
  size_t position = 0;
  for (const Batch::Number& number : pass.batch_->NumbersOf(event)) {
    const NumericStats* const stats = StatsOf(number, position, pass);
    pass.factors_[position++] =
        stats != nullptr ? stats->Straighten(stats->Standardise(number.value)) : 0;
  }
  return pass.factors_;
}

void Encoder::ListCrosses(const Batch::Event& event, Pass& pass) const {
  if (!std::exchange(pass.crosser_started_, true)) pass.crosser_.Start(*pass.batch_, spec_);
  pass.crosser_.Gather(event, FactorsOfNumbers(event, pass));
  for (const Crosser::Factor& item : pass.crosser_.items()) {
    pass.crosser_.CrossWithContext(item, item.x, pass.crosses_);
  }
  pass.crosser_.CrossNamed(pass.crosses_);
}

void Encoder::ReadFacets(const FacetPlan& plan, const Batch::Event& event, const Pass& pass,
                         FacetReader& reader) const {
  reader.Read(plan, *pass.batch_, event, [&](const Batch::Number& number, size_t position) {
    return StatsOf(number, position, pass);
  });
}

FRESHET_FLATTEN void Encoder::ListFound(const Batch::Event& event,
                                        std::vector<Crosser::Cross>& crosses, Pass& pass) const {
  const FacetPlan& plan = search_.found();
  pass.found_.clear();
  if (plan.size() == 0) return;
  ReadFacets(plan, event, pass, pass.found_reader_);
  const SlotTable::Finder weights(weights_);
  for (size_t i = 0; i < plan.size(); ++i) {
    Crosser::Cross& cross = crosses.emplace_back();
    pass.found_reader_.SetCross(plan, i, cross);
    if (cross.x == 0) {
      crosses.pop_back();
      continue;
    }
    cross.x *= search_.scale(i);
    weights.Prefetch(cross.key);
    pass.found_.push_back(i);
  }
}

template <typename Self>
Relevance* Encoder::FindRelevance(Self& self, uint64_t pair, Pass& pass) {
  Pass::KnownPair& known = pass.known_pairs_[(pair >> 32) % Pass::kKnownPairs];
  if (known.key == pair && known.era == pass.era_) return known.relevance;
  const Slot slot = self.fields_.Find(pair);
  if (slot == kNoSlot) return nullptr;
  Relevance* const relevance = &reinterpret_cast<PairState*>(self.fields_.state(slot))->relevance;
  if constexpr (!std::is_const_v<Self>) {
    self.fields_.Use({&slot, 1});
    if (!SlotTable::Finder(self.fields_).At(slot).IsSettled(self.fields_.settled_mark())) {
      return relevance;
    }
  }
  known = {pair, pass.era_, relevance};
  return relevance;
}

template <typename Self>
Term* Encoder::FindCrosses(Self& self, std::vector<Crosser::Cross>& crosses, Term* term,
                           Pass& pass) {
  constexpr bool kLearning = !std::is_const_v<Self>;
  const SlotTable::Finder weights(self.weights_);
  const uint64_t settled = kLearning ? self.weights_.settled_mark() : 0;
  if (kLearning && crosses.size() > pass.found_.size()) {
    for (const Crosser::Cross& cross : crosses) weights.Prefetch(cross.key);
  }
  const float least = !kLearning && pass.batch_->form != Batch::Form::kEvents ? kLeastHeard : 0;
  auto kept = crosses.begin();
  for (const Crosser::Cross& cross : crosses) {
    Relevance* const relevance = cross.pair != 0 ? FindRelevance(self, cross.pair, pass) : nullptr;
    if (!kLearning && cross.pair != 0 && (relevance == nullptr || relevance->scale < least))
      continue;
    const SlotTable::Finder::Place hint = weights.Hint(cross.key);
    const Slot slot = hint.Holds(cross.key) ? hint.slot() : self.weights_.Find(cross.key);
    if constexpr (kLearning) {
      if (slot != kNoSlot && !weights.At(slot).IsSettled(settled)) self.weights_.Use({&slot, 1});
    }
    if (cross.pair != 0 && (relevance == nullptr || slot == kNoSlot)) {
      if constexpr (kLearning) pass.new_crosses_.push_back(cross);
      continue;
    }
    *term = {slot != kNoSlot ? weights.At(slot).state() : self.fresh_.template as<std::byte>(),
             relevance != nullptr ? cross.x * relevance->scale : cross.x};
    if constexpr (kLearning) {
      if (slot == kNoSlot) pass.absent_.push_back({cross.key, term, Batch::Token::kSparse});
      if (relevance != nullptr) pass.relevances_.push_back(relevance);
    }
    ++term;
    if (&*kept != &cross) *kept = cross;
    ++kept;
  }
  crosses.erase(kept, crosses.end());
  return term;
}

bool Encoder::Hears(uint64_t pair, Pass& pass) const {
  const Relevance* const relevance = FindRelevance(*this, pair, pass);
  return relevance != nullptr && relevance->scale >= kLeastHeard;
}

Term* Encoder::LookCrosses(std::vector<Crosser::Cross>& crosses, Term* terms, Pass& pass) const {
  return FindCrosses(*this, crosses, terms, pass);
}

Term* Encoder::EncodeCrosses(Term* end, Pass& pass) const {
  return LookCrosses(pass.crosses_, end, pass);
}

Term* Encoder::EncodeCrosses(Term* end, Pass& pass) {
  pass.first_cross_ = end - pass.terms_.data();
  pass.relevances_.clear();
  return FindCrosses(*this, pass.crosses_, end, pass);
}

void Encoder::AdmitCrosses(Pass& pass) {
  for (const Crosser::Cross& cross : pass.new_crosses_) {
    if (Term unused{}; weights_.Find(cross.key) == kNoSlot) {
      Admit({cross.key, &unused, Batch::Token::kSparse}, pass);
    }
    if (fields_.Find(cross.pair) != kNoSlot) continue;
    if (const Slot slot = AdmitField(cross.pair, FieldKind::kUnknown); slot != kNoSlot) {
      new (fields_.state(slot)) PairState{0, {kFirstScale, Relevance::kFirstVariance}};
    }
  }
  pass.new_crosses_.clear();
}

void Encoder::WeighCrosses(std::span<const Term> terms, const Rule& rule, const Example& example,
                           double probability, Pass& pass) {
  if (!pass.has_crosses_with_context()) return;
  pass.shares_.resize(terms.size());
  rule.Apportion(terms, pass.shares_);
  LearnRelevance(pass.relevances_, &pass.shares_[pass.first_cross_], example, probability);
}

void Encoder::SearchCrosses(const Batch::Event& event, uint64_t number, std::span<const Term> terms,
                            const Rule& rule, const Example& example, Pass& pass) {
  const Batch& batch = *pass.batch_;
  if (batch.fields.empty() || batch.form != Batch::Form::kEvents || spec_->has_context()) return;
  const auto is_category = [&](const Batch::Token& token) { return IsCategory(batch, token); };
  if (event.number_count == 0 && std::ranges::none_of(batch.TokensOf(event), is_category)) return;

  const double margin = rule.Margin(terms) + example.offset;
  const CrossSearch::Sample sample = search_.Draw(number, example, margin);
  pass.shares_.reserve(pass.terms_.size());
  if (sample.stands_for > 0 && !pass.found_.empty()) {
    pass.shares_.resize(terms.size());
    rule.Apportion(terms, pass.shares_);
    search_.Judge(pass.found_, &pass.shares_[terms.size() - pass.found_.size()], example, margin,
                  sample);
  }
  if (sample.error == 0) return;
  ReadFacets(search_.trials(), event, pass, pass.trial_reader_);
  if (!search_.Try(pass.trial_reader_, sample)) return;

  pass.features_.clear();
  for (const Batch::Number& value : batch.NumbersOf(event)) {
    pass.features_.emplace_back(value.key, Facet::View::kLine);
  }
  for (const Batch::Token& token : batch.TokensOf(event)) {
    if (!is_category(token)) continue;
    pass.features_.emplace_back(batch.fields[token.field].key, Facet::View::kCategory);
  }
  search_.EndRound(pass.features_);
}

}  // namespace freshet
