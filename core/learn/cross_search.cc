// A cross would help if the model's errors, y - p, lean one way within each of its combinations.
//
// So a trial hashes the combinations, each with a random sign, into a few cells. With G the sum in
// a cell of errors times inputs, and V that of their squares:
//
//   promise  = Σ (G² - V) / (V + λ), in deviations of what chance gives
//   evidence = Σ G² / (V + λ) - log(1 + V / λ), halved
//
// The evidence is a log Bayes factor: the loss that the cross would have saved, less the cost of
// learning it. After each round of samples the trial that gathers it fastest is put to use, if it
// has enough, and trials without promise give way to new ones.
//
// An event is a sample with a chance proportional to its error, so rare outcomes are not missed.
// That chance falls with the square of the effort spent, which bounds the cost of a search.

#include "core/learn/cross_search.h"

#include <algorithm>
#include <cmath>

#include "core/base/loss.h"

namespace freshet {
namespace {

// An error this large is sure to be a sample, if its event is due.
constexpr double kSureError = 0.3;

// Crosses in use are judged on smaller errors too, since those may be their doing.
constexpr double kLeastChanceToJudge = 0.1;

// Every event is due until the effort reaches this, with more for each cross in use.
constexpr double kFullEffort = 4000, kEffortPerCross = 1000;
constexpr double kLeastDueShare = 1.0 / 64;

constexpr uint64_t kSamplesPerRound = 128;
constexpr float kCellPrecision = 3;  // λ

// From this age in rounds, a trial needs this much promise times the root of its age.
constexpr uint64_t kRoundsOfGrace = 2;
constexpr double kLeastPromise = 0.5;
constexpr float kPromising = 2;

// To this is added the log of the rounds since the last find, as chance has had that many tries.
constexpr double kLeastEvidence = 3.5;

constexpr float kFirstFoundScale = 0.5;

// A cross's worth covers about this many samples, and no one of them counts for more than this.
constexpr float kSamplesOfWorth = 1000;
constexpr double kMostSaved = 8;

// After this many samples a cross may give way to one that is this many times better.
constexpr float kSamplesToReplace = 300;
constexpr double kBetterBy = 1.5;

// After this many it is dropped if it saves nothing.
constexpr float kSamplesToDrop = 900;

bool Overlap(const Recipe& a, const Recipe& b) {
  return std::ranges::any_of(a, [&](Facet one) {
    return !one.empty() &&
           std::ranges::any_of(b, [&](Facet other) { return one.SharesFeature(other); });
  });
}

}  // namespace

// Makes up the recipes of one round's new trials. A feature that is in one good cross tends to be
// in others, so many of them build on those.
class CrossSearch::Proposer {
 public:
  Proposer(const CrossSearch& search, std::span<const Facet> features, const Promises& promises)
      : state_(search.state_),
        found_(state_->found, search.all_found()),
        features_(features),
        promises_(promises) {}

  // One that is neither found nor on trial, or else an empty one.
  Recipe Next() {
    for (int attempt = 0; attempt < 3; ++attempt) {
      Recipe recipe = Invent();
      std::ranges::sort(recipe);
      const auto twice = [](Facet a, Facet b) { return !a.empty() && a.SharesFeature(b); };
      if (!recipe.back().empty() && std::ranges::adjacent_find(recipe, twice) == recipe.end() &&
          std::ranges::find(found_, recipe, &Found::recipe) == found_.end() &&
          std::ranges::find(state_->trials, recipe, &Trial::recipe) == std::end(state_->trials)) {
        return recipe;
      }
    }
    return {};
  }

 private:
  size_t Below(size_t bound) {
    return (HashOfNumber(++draws_, state_->samples) >> 32) * bound >> 32;
  }

  Recipe Invent() {
    const size_t percent = Below(100);
    if (percent < 10) {
      const Facet feature = features_[Below(features_.size())];
      if (feature.view() == Facet::View::kCategory) return {};
      return {feature.As(Facet::View::kExact)};
    }
    if (percent < 45) return {AnyFacet(), OneOf(PromisingRecipe())};
    if (percent >= 70 || found_.empty()) return {AnyFacet(), AnyFacet()};
    const Recipe& parent = found_[Below(found_.size())].recipe;
    if (percent < 55 || !parent[0].empty()) return {AnyFacet(), OneOf(parent)};
    return {AnyFacet(), parent[1], parent[2]};
  }

  Facet AnyFacet() {
    const Facet feature = features_[Below(features_.size())];
    if (feature.view() == Facet::View::kCategory) return feature;
    const size_t sixth = Below(6);
    return sixth < 2 ? feature : feature.As(sixth < 5 ? Facet::View::kRange : Facet::View::kExact);
  }

  Facet OneOf(const Recipe& recipe) {
    const size_t size = recipe.size() - std::ranges::count(recipe, Facet());
    return size == 0 ? AnyFacet() : recipe[recipe.size() - 1 - Below(size)];
  }

  const Recipe& PromisingRecipe() {
    size_t best = Below(kTrials);
    for (int i = 0; i < 5; ++i) {
      if (const size_t other = Below(kTrials); promises_[other] > promises_[best]) best = other;
    }
    return state_->trials[best].recipe;
  }

  const TrackedBlock<State>& state_;
  const std::span<const Found> found_;
  const std::span<const Facet> features_;
  const Promises& promises_;
  uint64_t draws_ = 0;
};

size_t CrossSearch::Bytes() {
  constexpr size_t kForPlans = 6 << 10;
  return TrackedBlock<State>::kBytes + kForPlans;
}

size_t CrossSearch::all_found() const {
  return state_.is_open() ? std::min<uint64_t>(state_->found_count, Crosser::kMaxFound) : 0;
}

// The first sample ends round 0, which has no trials.
uint64_t CrossSearch::round() const { return state_->samples / kSamplesPerRound; }

void CrossSearch::SetLimit(size_t crosses) {
  limit_ = crosses;
  PlanFound();
}

void CrossSearch::Read(StateReader& in) {
  state_.Read(in);
  PlanFound();
  trials_planned_ = false;
}

void CrossSearch::SetDueShare() {
  const double full = kFullEffort + kEffortPerCross * static_cast<double>(in_use());
  const double share = state_.is_open() && state_->effort > full ? full / state_->effort : 1;
  due_share_ = limit_ == 0 ? 0 : std::max(share * share, kLeastDueShare);
}

void CrossSearch::PlanFound() {
  Recipe recipes[Crosser::kMaxFound];
  for (size_t i = 0; i < in_use(); ++i) recipes[i] = state_->found[i].recipe;
  found_plan_.Set({recipes, in_use()}, limit_);
  SetDueShare();
}

const FacetPlan& CrossSearch::trials() {
  if (!std::exchange(trials_planned_, true)) {
    Recipe recipes[kTrials];
    std::ranges::transform(state_->trials, recipes, &Trial::recipe);
    trial_plan_.Set(recipes, kTrials);
  }
  return trial_plan_;
}

CrossSearch::Sample CrossSearch::Draw(uint64_t event, const Example& example, double margin) {
  state_.Open();
  const double lot = Lot(event) / due_share_;
  const double error = -example.weight * LossSlope(margin, example.label);
  const double to_try = std::min(1.0, std::abs(error) / kSureError);
  const double to_judge = std::max(to_try, kLeastChanceToJudge);
  state_.Edit(state_->effort) += to_judge / due_share_;
  SetDueShare();
  return {lot < to_judge ? 1 / to_judge : 0, lot < to_try ? static_cast<float>(error / to_try) : 0};
}

void CrossSearch::Judge(std::span<const uint8_t> crosses, const double* shares, Example example,
                        double margin, const Sample& sample) {
  example.weight *= sample.stands_for;
  const auto likelihood = [&](double at) { return Probability(example.label ? at : -at); };
  const double with_all = likelihood(margin);
  Relevance* relevances[Crosser::kMaxFound];
  for (size_t i = 0; i < crosses.size(); ++i) {
    Record& record = state_.Edit<Record>(state_->found[crosses[i]]);
    const double saved = example.weight * std::log(with_all / likelihood(margin - shares[i]));
    record.worth += static_cast<float>(Within(saved, kMostSaved));
    relevances[i] = &record.relevance;
  }
  LearnRelevance({relevances, crosses.size()}, shares, example, Probability(margin));
}

bool CrossSearch::Try(const FacetReader& reader, const Sample& sample) {
  for (size_t i = 0; i < kTrials; ++i) {
    Crosser::Cross cross;
    reader.SetCross(trial_plan_, i, cross);
    const uint64_t hash = cross.key * state_->trials[i].salt;
    if (hash == 0 || cross.x == 0) continue;
    const uint32_t sign = static_cast<uint32_t>(hash >> (32 - kCellBits)) & 0x80000000;
    const auto x = std::bit_cast<float>(std::bit_cast<uint32_t>(cross.x * sample.error) ^ sign);
    Cell& cell = state_.Edit(state_->cells[i][hash >> (64 - kCellBits)]);
    cell.sum += x;
    cell.squares += x * x;
  }
  return state_.Edit(state_->samples)++ % kSamplesPerRound == 0;
}

float CrossSearch::Promise(const Cells& cells) {
  // In four columns, which the compiler makes one vector.
  float excess[4] = {};
  float variance[4] = {};
  for (size_t row = 0; row < cells.size(); row += 4) {
    for (size_t i = 0; i < 4; ++i) {
      const Cell& cell = cells[row + i];
      const float part = 1 / (cell.squares + kCellPrecision);
      excess[i] += (cell.sum * cell.sum - cell.squares) * part;
      variance[i] += (cell.squares * part) * (cell.squares * part);
    }
  }
  const auto sum = [](const float* of) { return of[0] + of[1] + of[2] + of[3]; };
  return sum(excess) / std::sqrt(2 * sum(variance) + 1e-9F);
}

double CrossSearch::Evidence(const Cells& cells) {
  constexpr size_t kPerLogarithm = 8;  // As many floats as a double can hold the product of.
  double twice = 0;
  for (size_t first = 0; first < cells.size(); first += kPerLogarithm) {
    double product = 1;
    for (const Cell& cell : std::span(cells).subspan(first, kPerLogarithm)) {
      twice += cell.sum * cell.sum / (cell.squares + kCellPrecision);
      product *= 1 + cell.squares * (1 / kCellPrecision);
    }
    twice -= std::log(product);
  }
  return twice / 2;
}

void CrossSearch::Begin(size_t trial, const Recipe& recipe) {
  if (recipe.back().empty() && state_->trials[trial].salt == 0) return;
  const uint64_t salt = recipe.back().empty() ? 0 : HashOfNumber(trial, ~round()) | 1;
  state_.Edit(state_->trials[trial]) = {recipe, salt, round()};
  for (const Cell& cell : state_->cells[trial]) {
    if (std::bit_cast<uint64_t>(cell) != 0) state_.Edit(cell) = {};
  }
}

void CrossSearch::DropUseless() {
  constexpr float kKept = 1 - kSamplesPerRound / kSamplesOfWorth;
  for (size_t i = in_use(); i-- > 0;) {
    Record& record = state_.Edit<Record>(state_->found[i]);
    record.worth *= kKept;
    record.samples = record.samples * kKept + kSamplesPerRound;
    if (record.samples < kSamplesToDrop || record.worth > 0) continue;
    const size_t left = state_.Edit(state_->found_count) = all_found() - 1;
    for (size_t j = i; j < left; ++j) state_.Edit(state_->found[j]) = state_->found[j + 1];
  }
}

void CrossSearch::PromoteBest(const Promises& promises) {
  const double least =
      kLeastEvidence + std::log1p(static_cast<double>(round() - state_->last_find));
  size_t best = kTrials;
  double best_rate = 0;
  for (size_t i = 0; i < kTrials; ++i) {
    if (!(promises[i] > kPromising)) continue;
    const double evidence = Evidence(state_->cells[i]);
    const auto samples =
        static_cast<double>((round() - state_->trials[i].begun) * kSamplesPerRound);
    if (evidence > least && evidence > best_rate * samples) {
      best = i;
      best_rate = evidence / samples;
    }
  }
  if (best == kTrials) return;

  size_t place = in_use();
  if (place == limit_) {
    const auto rate = [](const Found& found) {
      return found.samples > kSamplesToReplace ? found.worth / found.samples : HUGE_VALF;
    };
    place =
        std::ranges::min_element(state_->found, state_->found + limit_, {}, rate) - state_->found;
    if (kBetterBy * rate(state_->found[place]) > best_rate) return;
  } else {
    state_.Edit(state_->found_count) = place + 1;
  }
  const Recipe recipe = state_->trials[best].recipe;
  state_.Edit(state_->found[place]) = {{0, 0, {kFirstFoundScale, Relevance::kFirstVariance}},
                                       recipe};
  state_.Edit(state_->last_find) = round();

  // Trials that resemble it may have been seeing the same errors, so they start again.
  for (size_t i = 0; i < kTrials; ++i) {
    const Recipe other = state_->trials[i].recipe;
    if (promises[i] > kPromising && Overlap(other, recipe)) Begin(i, i == best ? Recipe() : other);
  }
}

void CrossSearch::EndRound(std::span<const Facet> features) {
  Promises promises;
  std::ranges::transform(state_->cells, promises.begin(), Promise);
  DropUseless();
  PromoteBest(promises);
  Proposer proposer(*this, features, promises);
  for (size_t i = 0; i < kTrials; ++i) {
    const uint64_t age = round() - state_->trials[i].begun;
    const double needed = kLeastPromise * std::sqrt(static_cast<double>(age));
    if (state_->trials[i].salt == 0 || (age >= kRoundsOfGrace && !(promises[i] >= needed))) {
      Begin(i, proposer.Next());
    }
  }
  PlanFound();
  trials_planned_ = false;
}

}  // namespace freshet
