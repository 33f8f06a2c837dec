// The part of Encoder that gives terms to crosses.
//
// Of all the pairs of a context's feature and another, few matter, and the rest would add only
// noise. So each pair has a scale for its inputs, learned from whether its share of the margin,
// which rests on earlier events alone, helps to predict the next.

#include <algorithm>

#include "core/learn/encoder.h"

namespace freshet {
namespace {

constexpr float kFirstScale = 0.3, kLeastScale = 0.03, kMostScale = 3;

// A pair below this is learned all the same, but has yet to earn a say in a page's scores.
constexpr float kLeastHeard = 0.36;

// Of a scale's logarithm: its variance at first, what that gains with each use, and its longest
// step.
constexpr float kFirstVariance = 1, kDrift = 1e-7, kLongestStep = 0.25;

}  // namespace

std::span<const float> Encoder::FactorsOfNumbers(const Batch::Event& event, Pass& pass) const {
  pass.factors_.resize(event.number_count);
  size_t position = 0;
  for (const Batch::Number& number : pass.batch_->NumbersOf(event)) {
    const Pass::Known& known = pass.known_[position % Pass::kKnownPositions];
    const NumericStats* stats = known.stats;
    if (known.key != number.key || known.era != pass.era_) {
      const Slot slot = fields_.Find(number.key);
      stats = slot != kNoSlot ? &field(slot).stats : nullptr;
    }
    pass.factors_[position++] =
        stats != nullptr ? stats->Straighten(stats->Standardise(number.value)) : 0;
  }
  return pass.factors_;
}

// It comes before the event's numbers are counted, so that a step sees what a prediction would.
void Encoder::ListCrosses(const Batch::Event& event, Pass& pass) const {
  if (!std::exchange(pass.crosser_started_, true)) pass.crosser_.Start(*pass.batch_, spec_);
  pass.crosser_.Gather(event, FactorsOfNumbers(event, pass));
  pass.crosses_.clear();
  for (const Crosser::Factor& item : pass.crosser_.items()) {
    pass.crosser_.CrossWithContext(item, item.x, pass.crosses_);
  }
  pass.crosser_.CrossNamed(pass.crosses_);
}

template <typename Self>
Encoder::Relevance* Encoder::FindRelevance(Self& self, uint64_t pair, Pass& pass) {
  Pass::KnownPair& known = pass.known_pairs_[(pair >> 32) % Pass::kKnownPairs];
  if (known.key == pair && known.era == pass.era_) return known.relevance;
  const Slot slot = self.fields_.Find(pair);
  if (slot == kNoSlot) return nullptr;
  auto* const relevance = reinterpret_cast<Relevance*>(self.fields_.state(slot));
  if constexpr (!std::is_const_v<Self>) {
    self.fields_.Use({&slot, 1});
    if (!SlotTable::Finder(self.fields_).IsSettled(slot, self.fields_.settled_mark())) {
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
  if (kLearning) {
    for (const Crosser::Cross& cross : crosses) weights.Prefetch(cross.key);
  }
  const float least = !kLearning && pass.batch_->form != Batch::Form::kEvents ? kLeastHeard : 0;
  auto kept = crosses.begin();
  for (const Crosser::Cross& cross : crosses) {
    Relevance* const relevance = cross.pair != 0 ? FindRelevance(self, cross.pair, pass) : nullptr;
    if (!kLearning && cross.pair != 0 && (relevance == nullptr || relevance->scale < least))
      continue;
    Slot slot = weights.Hint(cross.key);
    if (!weights.IsAt(cross.key, slot)) slot = self.weights_.Find(cross.key);
    if constexpr (kLearning) {
      if (slot != kNoSlot) self.weights_.Use({&slot, 1});
    }
    if (cross.pair != 0 && (relevance == nullptr || slot == kNoSlot)) {
      if constexpr (kLearning) pass.new_crosses_.push_back(cross);
      continue;
    }
    *term = {slot != kNoSlot ? weights.state(slot) : self.fresh_.template as<std::byte>(),
             relevance != nullptr ? cross.x * relevance->scale : cross.x};
    if constexpr (kLearning) {
      if (slot == kNoSlot) pass.absent_.push_back({cross.key, term, Batch::Token::kSparse});
      pass.relevances_.push_back(relevance);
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
      new (fields_.state(slot)) Relevance{0, kFirstScale, kFirstVariance};
    }
  }
  pass.new_crosses_.clear();
}

// The adaptive rule's step, with each cross's share as the input and the scale's log as the weight.
void Encoder::WeighCrosses(std::span<const Term> terms, const Rule& rule, const Example& example,
                           double p, Pass& pass) {
  if (pass.crosses_.empty() || pass.crosses_.front().pair == 0) return;  // Named ones come last.
  pass.shares_.resize(terms.size());
  rule.Apportion(terms, pass.shares_);
  const double* const shares = &pass.shares_[pass.first_cross_];
  const std::span relevances(pass.relevances_.begin(),
                             std::ranges::find(pass.relevances_, nullptr));

  double s = 0;
  for (size_t i = 0; i < relevances.size(); ++i)
    s += relevances[i]->variance * shares[i] * shares[i];
  const double h = example.weight * p * (1 - p);
  const double gain = example.weight * ((example.label ? 1 : 0) - p) / (1 + h * s);
  const double shrink = h / (1 + h * s);
  for (size_t i = 0; i < relevances.size(); ++i) {
    Relevance& relevance = *relevances[i];
    const double along = relevance.variance * shares[i];
    const float step = Within(static_cast<float>(along * gain), kLongestStep);
    relevance.scale =
        std::clamp(relevance.scale * (1 + step + step * step / 2), kLeastScale, kMostScale);
    relevance.variance =
        std::clamp(relevance.variance - static_cast<float>(along * along * shrink) + kDrift, 0.0F,
                   kFirstVariance);
  }
}

}  // namespace freshet
