// Bayesian logistic regression on the inputs x and x·d, where d is the log of the price less a
// pivot.
//
// A price follows from the features that it was quoted for, so its effect can be told from theirs
// only with the covariances between weights. The frequent features therefore share a JointBelief,
// and the rest have a variance each. With g the covariance times the inputs and s = g·inputs, a
// step is the adaptive rule's, for one lane:
//
//   k = 1 / sqrt(1 + 0.5·s)    p = σ(k·margin)    h = w·k²·p·(1 - p)
//   means += g·w·k·(y - p) / (1 + h·s)        covariance -= g·gᵀ·h / (1 + h·s)
//
// Most features hardly matter and a few matter hugely, so the priors have heavy tails: each is
// refitted in turn to its weight and to the others of its kind (MacKay, "Bayesian Interpolation").
// Variances grow a little with each event, and a lot once the errors show that demand has moved.

#include "core/learn/pricing_rule.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/loss.h"

namespace freshet {
namespace {

// By part: the level, then the slope.
constexpr float kInterceptMean[] = {0, -3};
constexpr float kInterceptPrior[] = {30, 1.3};
constexpr float kFeaturePrior[] = {0.3, 0.025};
constexpr float kInterceptDrift[] = {1.3e-6, 5e-7};

// What a feature's level gains in variance: with each sighting, or if it has a place, each event.
constexpr float kLevelDrift = 1e-6, kPlacedLevelDrift = 2e-8;

constexpr double kCaution = 0.5;

// As in the adaptive rule.
constexpr double kLongestMove = 2, kMostShrink = 0.75;

// The degrees of freedom of each prior's Student t, and how far all may shrink together.
constexpr double kPriorFreedom = 2.5;
constexpr double kLeastPriorScale = 0.05;

// A new feature that comes with a margin beyond this is presumed to be the reason for it, as a new
// product is for a price ten times the usual.
constexpr double kUsualMargin = 3;

constexpr double kFarFromPivot = 2;  // In the log of the price.

// A change is a move of the log-odds by kChange that has become e^kProof times likelier than none.
constexpr double kChange = 0.5;
constexpr double kProof = 7;
constexpr float kInterceptAfterChange = 0.25, kLevelAfterChange = 0.002;
constexpr double kExperienceKept = 0.25, kMostExperience = 1e6;

// Half of the places go to the first features to come. The rest, and those whose feature has not
// been seen for kStale events, go to features seen kFrequent times with gaps below kLongGap.
constexpr uint32_t kStale = 2048, kFrequent = 8, kLongGap = 512;

// Priors are refitted one an event while the model is young, and then one every few.
constexpr uint64_t kVeryYoung = 256, kYoung = 3000, kEventsPerLaterRefresh = 4;

}  // namespace

struct PricingRule::Inputs {
  using Input = JointBelief::Input;

  void Add(uint32_t place, float x, Part part) {
    if (count < std::size(items)) items[count++] = {2 * place + part, x};
  }
  std::span<const Input> all() const { return {items, count}; }

  Input items[JointBelief::kMaxWeights];
  size_t count = 0;
};

std::span<const std::byte> PricingRule::fresh_state() const {
  static constexpr Weight kFresh{};
  return std::as_bytes(std::span(&kFresh, 1));
}

std::span<std::byte> PricingRule::shared_state() {
  return std::as_writable_bytes(std::span(&often_, 1));
}

Rule::Bulk PricingRule::bulk_state() {
  return {std::as_writable_bytes(std::span(&seldom_, 1)),
          offsetof(Seldom, belief) + belief_.large_bytes_used(), often_.belief.revision};
}

uint32_t PricingRule::PlaceOf(const Weight& weight) const {
  const bool held =
      weight.place < belief_.size() / 2 && seldom_.places[weight.place].tenancy == weight.tenancy;
  return held ? weight.place : 0;
}

float PricingRule::MeanOf(const Weight& weight, Part part) const {
  const uint32_t place = PlaceOf(weight);
  return place != 0 ? belief_.mean(2 * place + part) : weight.mean[part];
}

// Of a feature with no place.
float PricingRule::VarianceOf(const Weight& weight, Part part) const {
  if (weight.streak != 0) return weight.variance[part];
  return kFeaturePrior[part] * (often_.events == 0 ? 1 : seldom_.prior_scale[part]);
}

Demand PricingRule::MeanDemand(std::span<const Term> terms) const {
  Demand demand{.level = kInterceptMean[kLevel], .slope = kInterceptMean[kSlope]};
  demand.pivot = terms.back().x;
  if (often_.events == 0) return demand;
  demand.level = belief_.mean(kLevel);
  demand.slope = belief_.mean(kSlope);
  demand.pivot = often_.pivot;
  demand.has_pivot = true;
  demand.experience = often_.experience;
  demand.sales = often_.sales;
  for (const Term& term : terms.first(terms.size() - 1)) {
    const Weight& weight = *reinterpret_cast<const Weight*>(term.state);
    demand.level += double{MeanOf(weight, kLevel)} * term.x;
    demand.slope += double{MeanOf(weight, kSlope)} * term.x;
  }
  return demand;
}

double PricingRule::Margin(std::span<const Term> terms) const {
  return MeanDemand(terms).MarginAt(terms.back().x);
}

Demand PricingRule::DemandOf(std::span<const Term> terms) const {
  Demand demand = MeanDemand(terms);
  if (often_.events == 0) {
    demand.level_variance = kInterceptPrior[kLevel];
    demand.slope_variance = kInterceptPrior[kSlope];
    return demand;
  }
  Inputs levels;
  Inputs slopes;
  levels.Add(0, 1, kLevel);
  slopes.Add(0, 1, kSlope);
  for (const Term& term : terms.first(terms.size() - 1)) {
    const Weight& weight = *reinterpret_cast<const Weight*>(term.state);
    if (const uint32_t place = PlaceOf(weight); place != 0) {
      levels.Add(place, term.x, kLevel);
      slopes.Add(place, term.x, kSlope);
    } else {
      demand.level_variance += double{VarianceOf(weight, kLevel)} * term.x * term.x;
      demand.slope_variance += double{VarianceOf(weight, kSlope)} * term.x * term.x;
    }
  }
  const JointBelief::Moments joint = belief_.MomentsOf(levels.all(), slopes.all());
  demand.level_variance += std::max(0.0, joint.first_variance);
  demand.slope_variance += std::max(0.0, joint.second_variance);
  demand.covariance = joint.covariance;
  return demand;
}

Estimate PricingRule::Score(std::span<const Term> terms, std::span<const Term>) const {
  const Demand demand = DemandOf(terms);
  return {demand.MarginAt(terms.back().x), demand.VarianceAt(terms.back().x)};
}

void PricingRule::Apportion(std::span<const Term> terms, std::span<double> shares) const {
  const Demand demand = MeanDemand(terms);
  const double offset = terms.back().x - demand.pivot;
  shares.back() = demand.MarginAt(terms.back().x) - demand.level;
  for (size_t i = 0; i + 1 < terms.size(); ++i) {
    const Weight& weight = *reinterpret_cast<const Weight*>(terms[i].state);
    const double by_slope = MeanOf(weight, kSlope) * offset * terms[i].x;
    shares[i] = double{MeanOf(weight, kLevel)} * terms[i].x + by_slope;
    shares.back() -= by_slope;
  }
}

void PricingRule::Start(double log_price) {
  often_.pivot = log_price;
  belief_.Clear();
  seldom_.places[0].prior_precision[kSlope] = 1 / kInterceptPrior[kSlope];
  for (const Part part : {kLevel, kSlope}) {
    belief_.Reset(part, kInterceptMean[part], kInterceptPrior[part]);
    seldom_.prior_scale[part] = 1;
  }
}

// Gives new features their priors, and frequent ones a place.
void PricingRule::Meet(std::span<const Term> features, double margin) {
  double new_squares = 0;
  for (const Term& term : features) {
    if (reinterpret_cast<Weight*>(term.state)->streak == 0) new_squares += double{term.x} * term.x;
  }
  const double surprise = std::clamp(margin * margin - kUsualMargin * kUsualMargin, 0.0, 1e3) /
                          std::max(new_squares, 1.0);
  const auto now = static_cast<uint32_t>(often_.events);
  for (const Term& term : features) {
    Weight& weight = *reinterpret_cast<Weight*>(term.state);
    if (weight.streak == 0) {
      weight.variance[kLevel] = VarianceOf(weight, kLevel) + static_cast<float>(surprise);
      weight.variance[kSlope] = VarianceOf(weight, kSlope);
    }
    weight.streak = now - weight.last_seen < kLongGap ? std::min(weight.streak + 1, kFrequent) : 1;
    weight.last_seen = now;
    if (PlaceOf(weight) == 0) FindPlace(weight);
    if (const uint32_t place = PlaceOf(weight); place != 0) often_.seen[place] = true;
  }
}

void PricingRule::FindPlace(Weight& weight) {
  uint32_t place = belief_.size() / 2;
  if (place >= kPlaces / 2 && weight.streak < kFrequent) return;
  if (place == kPlaces) {
    place = 1 + static_cast<uint32_t>(often_.events % (kPlaces - 1));
    if (often_.seen[place] || weight.last_seen - seldom_.places[place].last_seen < kStale) return;
  }
  belief_.Settle();
  Place& taken = seldom_.places[place];
  taken.last_seen = weight.last_seen;
  taken.least_level_prior =
      weight.variance[kLevel] > 2 * kFeaturePrior[kLevel] * seldom_.prior_scale[kLevel]
          ? weight.variance[kLevel]
          : 0;
  for (const Part part : {kLevel, kSlope}) {
    belief_.Reset(2 * place + part, weight.mean[part], weight.variance[part]);
    taken.prior_precision[part] =
        1 / std::max(weight.variance[part], kFeaturePrior[part] * seldom_.prior_scale[part]);
  }
  weight.place = place;
  weight.tenancy = ++taken.tenancy;
}

double PricingRule::Step(std::span<const Term> terms, const Example& example) {
  Demand demand = MeanDemand(terms);
  const double margin = demand.MarginAt(terms.back().x);
  const std::span<const Term> features = terms.first(terms.size() - 1);
  // The first prices may be wildly off. Where the answers first differ is a better place to start.
  const bool first_to_differ = often_.sales == (example.label ? 0 : often_.experience);
  if (belief_.size() == 0 || (first_to_differ && often_.events < kVeryYoung &&
                              std::abs(terms.back().x - often_.pivot) > kFarFromPivot)) {
    Start(terms.back().x);
    demand = MeanDemand(terms);
  }
  ++often_.events;
  often_.sales += example.label ? 1 : 0;
  often_.experience = std::min(often_.experience + 1, kMostExperience);
  // A young slope may have been flattened by just such features, so the usual one is asked too.
  const double usual = kInterceptMean[kSlope] * (terms.back().x - often_.pivot);
  const double believed = demand.MarginAt(terms.back().x);
  Meet(features, std::max(std::abs(believed), often_.events < kVeryYoung ? std::abs(usual) : 0));
  if (belief_.pending() + 2 > JointBelief::kMaxPending) belief_.Settle();

  // A slope that is already too flat to be acted on is made no flatter.
  double offset = terms.back().x - often_.pivot;
  if (demand.slope > Demand::kFlattestSlope && example.label == (offset > 0)) offset = 0;
  const float inputs[] = {1, static_cast<float>(offset)};

  Inputs joint;
  double s = 0;
  for (const Part part : {kLevel, kSlope}) {
    joint.Add(0, inputs[part], part);
    for (const Term& term : features) {
      const Weight& weight = *reinterpret_cast<Weight*>(term.state);
      const float x = term.x * inputs[part];
      if (const uint32_t place = PlaceOf(weight); place != 0) {
        joint.Add(place, x, part);
      } else {
        s += double{weight.variance[part]} * x * x;
      }
    }
  }
  JointBelief::Row direction;
  s += belief_.Direction(joint.all(), direction);

  const double k = 1 / std::sqrt(1 + kCaution * s);
  const double cautious =
      k * std::clamp(believed + example.offset, -kSurestMargin / k, kSurestMargin / k);
  const double p = Sigmoid(cautious);
  const double h = example.weight * k * k * p * (1 - p);
  const double free_gain = example.weight * k * ((example.label ? 1 : 0) - p) / (1 + h * s);
  const double gain =
      std::clamp(free_gain, -kLongestMove / std::sqrt(s), kLongestMove / std::sqrt(s));
  const double shrink = std::min(h / (1 + h * s), kMostShrink / s);
  belief_.Update(direction, gain, shrink);

  for (const Term& term : features) {
    Weight& weight = *reinterpret_cast<Weight*>(term.state);
    const uint32_t place = PlaceOf(weight);
    for (const Part part : {kLevel, kSlope}) {
      if (place != 0) {
        weight.mean[part] = belief_.mean(2 * place + part);
        weight.variance[part] = belief_.settled_variance(2 * place + part);
        continue;
      }
      const double along = double{weight.variance[part]} * term.x * inputs[part];
      weight.mean[part] += static_cast<float>(gain * along);
      weight.variance[part] -= static_cast<float>(shrink * along * along);
    }
    weight.variance[kLevel] += kLevelDrift;
  }

  const bool changed = NoticesChange(cautious, example);
  const uint64_t interval =
      std::clamp<uint64_t>(often_.events / 16, 4, JointBelief::kMaxPending / 2);
  if (changed || often_.events - often_.tidied_at >= interval) Tidy(changed);
  return margin;
}

// Page's cumulative-sum test, in both directions.
bool PricingRule::NoticesChange(double margin, const Example& example) {
  const double side = example.label ? 1 : -1;
  bool changed = false;
  for (const int i : {0, 1}) {
    const double moved = margin + (i == 0 ? kChange : -kChange);
    const double gained = std::log(Sigmoid(side * moved) / Sigmoid(side * margin));
    often_.evidence[i] = std::max(0.0, often_.evidence[i] + gained);
    changed |= often_.evidence[i] > kProof;
  }
  if (changed) often_.evidence[0] = often_.evidence[1] = 0;
  return changed;
}

// The work that is done every few events, since it rewrites the whole belief.
void PricingRule::Tidy(bool changed) {
  const uint64_t events = often_.events - std::exchange(often_.tidied_at, often_.events);
  uint64_t refreshes = often_.events < kYoung ? events : events / kEventsPerLaterRefresh;
  for (; refreshes > 0 && belief_.size() > 2 && belief_.pending() + 1 < JointBelief::kMaxPending;
       --refreshes) {
    RefreshPrior();
  }
  RefreshSlopePrior();
  belief_.Settle();

  const auto elapsed = static_cast<float>(events);
  for (const Part part : {kLevel, kSlope}) {
    if (belief_.settled_variance(part) > kInterceptPrior[part]) continue;
    const float jump = changed && part == kLevel ? kInterceptAfterChange : 0;
    AddDrift(0, part, kInterceptDrift[part] * elapsed + jump);
  }
  for (size_t place = 1; place < belief_.size() / 2; ++place) {
    AddDrift(place, kLevel, kPlacedLevelDrift * elapsed + (changed ? kLevelAfterChange : 0));
    if (often_.seen[place]) seldom_.places[place].last_seen = static_cast<uint32_t>(often_.events);
  }
  often_.seen.reset();
  if (!changed) return;
  often_.experience *= kExperienceKept;
  often_.sales *= kExperienceKept;
}

// Refits the next feature's.
void PricingRule::RefreshPrior() {
  if (seldom_.next_refreshed >= belief_.size() || seldom_.next_refreshed < 2) {
    seldom_.next_refreshed = 2;
    for (const Part part : {kLevel, kSlope}) {
      seldom_.prior_scale[part] =
          std::clamp<float>((seldom_.squares[part] + 1) / (seldom_.determined[part] + 1),
                            kLeastPriorScale, 1 / kLeastPriorScale);
      seldom_.squares[part] = seldom_.determined[part] = 0;
    }
  }
  const uint32_t index = seldom_.next_refreshed++;
  const auto part = static_cast<Part>(index % 2);
  const Place& place = seldom_.places[index / 2];
  const double usual = std::max(kFeaturePrior[part] * seldom_.prior_scale[part],
                                part == kLevel ? place.least_level_prior : 0);
  const double mean = belief_.mean(index);
  seldom_.squares[part] +=
      static_cast<float>(mean * mean * place.prior_precision[part] * seldom_.prior_scale[part]);
  seldom_.determined[part] += static_cast<float>(Refit(index, 0, usual, kPriorFreedom));
}

// Demand can be very much steeper than usual, but not very much flatter.
void PricingRule::RefreshSlopePrior() {
  if (belief_.mean(kSlope) > kInterceptMean[kSlope]) return;
  Refit(kSlope, kInterceptMean[kSlope], kInterceptPrior[kSlope], 1);
}

// Changing a prior's precision is the same as observing its centre, with the difference. Returns
// the share of what is known of the weight that is owed to data.
double PricingRule::Refit(uint32_t index, double centre, double usual_variance, double freedom) {
  float& prior_precision = seldom_.places[index / 2].prior_precision[index % 2];
  JointBelief::Row direction;
  const JointBelief::Input unit[] = {{index, 1}};
  const double variance = belief_.Direction(unit, direction);
  const double precision = std::min<double>(prior_precision, 1 / variance);
  const double determined = 1 - precision * variance;
  const double offset = belief_.mean(index) - centre;
  const double wanted = (freedom + determined) / (freedom * usual_variance + offset * offset);

  const double added = std::max(wanted - precision, -0.5 / variance);
  const double shrink = added / (1 + added * variance);
  belief_.Update(direction, -shrink * offset, shrink);
  prior_precision = static_cast<float>(precision + added);
  return determined;
}

// Drift wears a prior away too, and Refit must not take back what is gone.
void PricingRule::AddDrift(size_t place, Part part, float variance) {
  belief_.AddVariance(2 * place + part, variance);
  float& precision = seldom_.places[place].prior_precision[part];
  precision /= 1 + precision * variance;
}

}  // namespace freshet
