// SGD that needs no learning rate. Each weight has a mean m and a variance v, which is its own
// step size. For an event with label y and importance w:
//
//   a = Σ m·x    s = Σ v·x²    z = a / sqrt(1 + 0.2·s)    p = σ(z)    h = w·p·(1 - p)
//   m += v·x·w·(y - p) / (1 + h·s)
//   v -= (v·x)²·h / (1 + h·s)
//   v += q·v0·x², up to 10·v0          so that it goes on learning under drift
//
// Eight settings of (v0, q) run side by side in vector lanes. The answer is σ(Σ c·z) over the
// lanes, where the eight c are learned by the same step with a full covariance.
//
// Where s is large that step is too timid ever to make z large. So the lane with the widest prior
// is bold: it follows the slope of its own answer, with sqrt(1 + 0.2·s) for 1 + h·s in the step of
// m.
//
// Highway compiles the steps once per instruction set and picks one at run time.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/base/loss.h"
#include "core/learn/adaptive_state.h"
#include "core/learn/rule.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/learn/adaptive_rule.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace freshet::adaptive::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The lanes are processed in as many groups as the machine's vectors require.
constexpr hn::CappedTag<float, kLanes> kFloats;
constexpr hn::CappedTag<double, kLanes> kDoubles;

// What the lanes make of one event.
struct Forecast {
  alignas(64) double inputs[kLanes];  // z, for the mixer.
  alignas(32) float z[kLanes];
  alignas(32) float s[kLanes];
  alignas(32) float root[kLanes];  // sqrt(1 + 0.2·s)
  double margin;
};

HWY_INLINE Weight& WeightOf(const Term& term) { return *reinterpret_cast<Weight*>(term.state); }

HWY_INLINE double Dot(const double* a, const double* b) {
  auto sum = hn::Zero(kDoubles);
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kDoubles)) {
    sum = hn::MulAdd(hn::Load(kDoubles, a + i), hn::Load(kDoubles, b + i), sum);
  }
  return hn::GetLane(hn::SumOfLanes(kDoubles, sum));
}

template <typename V>
HWY_INLINE V Within(V value, V bound) {
  return hn::Min(hn::Max(value, hn::Neg(bound)), bound);
}

// Adds the terms' a and s, for the lanes from `i`.
template <typename V>
HWY_INLINE void AddTerms(std::span<const Term> terms, size_t i, V& a, V& s) {
  const auto add = [i](const Term& term, V& to_a, V& to_s) HWY_ATTR {
    const auto x = hn::Set(kFloats, term.x);
    to_a = hn::MulAdd(hn::Load(kFloats, WeightOf(term).mean + i), x, to_a);
    to_s = hn::MulAdd(hn::Mul(hn::Load(kFloats, WeightOf(term).variance + i), x), x, to_s);
  };
  // Two sets of sums, so that each addition need not wait for the one before.
  auto odd_a = hn::Zero(kFloats);
  auto odd_s = hn::Zero(kFloats);
  for (size_t t = 1; t < terms.size(); t += 2) {
    add(terms[t - 1], a, s);
    add(terms[t], odd_a, odd_s);
  }
  if (terms.size() % 2 == 1) add(terms.back(), a, s);
  a = hn::Add(a, odd_a);
  s = hn::Add(s, odd_s);
}

// An Effect is laid out as a Weight, so folded terms count as any others do.
HWY_INLINE Forecast MakeForecast(const Shared& shared, std::span<const Term> terms,
                                 std::span<const Term> folded = {}) {
  Forecast forecast;
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kFloats)) {
    auto a = hn::Load(kFloats, shared.intercept.mean + i);
    auto s = hn::Load(kFloats, shared.intercept.variance + i);
    AddTerms(terms, i, a, s);
    if (!folded.empty()) AddTerms(folded, i, a, s);
    const auto root = hn::Sqrt(hn::MulAdd(s, hn::Set(kFloats, kCaution), hn::Set(kFloats, 1)));
    hn::Store(Within(hn::Div(a, root), hn::Set(kFloats, kSurestMargin)), kFloats, forecast.z + i);
    hn::Store(s, kFloats, forecast.s + i);
    hn::Store(root, kFloats, forecast.root + i);
  }
  const hn::Rebind<float, decltype(kDoubles)> narrow;
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kDoubles)) {
    hn::Store(hn::PromoteTo(kDoubles, hn::Load(narrow, forecast.z + i)), kDoubles,
              forecast.inputs + i);
  }
  forecast.margin = Dot(shared.mix, forecast.inputs);
  return forecast;
}

// The factors of a step: m += v·x·gain, and v -= (v·x)²·shrink.
struct Factors {
  alignas(32) float gain[kLanes];
  alignas(32) float shrink[kLanes];
};

// Sets those from `i` for margins `z` with variances `s`. `bold` replaces 1 + h·s in the step of m
// where it is above zero.
template <typename V>
HWY_INLINE void SetFactors(V z, V s, V bold, float least_curvature, const Example& example,
                           size_t i, Factors& factors) {
  const auto one = hn::Set(kFloats, 1);
  const auto weight = hn::Set(kFloats, static_cast<float>(example.weight));
  const auto y = hn::Set(kFloats, static_cast<float>(static_cast<int>(example.label)));
  const auto against = hn::Sub(hn::Set(kFloats, static_cast<float>(-example.offset)), z);
  // Exp is undefined far above this, where the mixer's margin can lie.
  const auto odds_against = hn::Exp(kFloats, hn::Min(against, hn::Set(kFloats, 80)));
  const auto p = hn::Div(one, hn::Add(one, odds_against));
  const auto h =
      hn::Mul(weight, hn::Max(hn::Mul(p, hn::Sub(one, p)), hn::Set(kFloats, least_curvature)));
  const auto stiffness = hn::Min(hn::MulAdd(h, s, one), hn::Set(kFloats, 1e30F));  // Finite.
  const auto error = hn::Mul(weight, hn::Sub(y, p));
  const auto usual = hn::IfThenElse(hn::Gt(bold, hn::Zero(kFloats)), bold, stiffness);
  // An event that would move too far counts as a lighter one.
  const auto reach = hn::Mul(hn::Sqrt(s), hn::Set(kFloats, 1 / kLongestMove));
  const auto damping = hn::Div(one, hn::Max(usual, hn::Mul(hn::Abs(error), reach)));
  const auto shrink = hn::Mul(hn::Div(h, stiffness), hn::Mul(usual, damping));
  hn::Store(hn::Mul(error, damping), kFloats, factors.gain + i);
  hn::Store(hn::Min(shrink, hn::Div(hn::Set(kFloats, kMostShrink), s)), kFloats,
            factors.shrink + i);
}

HWY_INLINE void StepLanes(Shared& shared, std::span<const Term> terms, const Factors& factors,
                          const Example& example) {
  const auto one = hn::Set(kFloats, 1);
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kFloats)) {
    const auto gain = hn::Load(kFloats, factors.gain + i);
    const auto shrink = hn::Load(kFloats, factors.shrink + i);
    const auto step = [&](Weight& target, auto x, auto pull, auto drift, auto ceiling) HWY_ATTR {
      const auto v = hn::Load(kFloats, target.variance + i);
      const auto vx = hn::Mul(v, x);
      hn::Store(hn::MulAdd(vx, pull, hn::Load(kFloats, target.mean + i)), kFloats, target.mean + i);
      const auto grown = hn::MulAdd(hn::Mul(x, drift), x, v);
      hn::Store(hn::Min(hn::NegMulAdd(hn::Mul(vx, shrink), vx, grown), ceiling), kFloats,
                target.variance + i);
    };
    const auto prior = hn::Load(kFloats, kPrior + i);
    const auto drift = hn::Mul(prior, hn::Load(kFloats, kDrift + i));
    const auto ceiling = hn::Mul(prior, hn::Set(kFloats, kMostGrowth));
#pragma GCC unroll 2
    for (const Term& term : terms.first(terms.size() - example.found_crosses)) {
      step(WeightOf(term), hn::Set(kFloats, term.x), gain, drift, ceiling);
    }
    const auto takes = hn::Load(kFloats, kTakesFound + i);
    for (const Term& term : terms.last(example.found_crosses)) {
      step(WeightOf(term), hn::Set(kFloats, term.x), hn::Mul(gain, takes), drift,
           hn::Mul(ceiling, takes));
    }
    step(shared.intercept, one, gain, hn::Load(kFloats, kInterceptDrift + i),
         hn::Set(kFloats, kInterceptPrior));
  }
}

// Sets `direction` to the mixer's covariance times its inputs, and returns the margin's variance.
HWY_INLINE double AimMixer(const Shared& shared, const Forecast& forecast, double* direction) {
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kDoubles)) {
    auto sum = hn::Zero(kDoubles);
#pragma GCC unroll 8
    for (size_t row = 0; row < kLanes; ++row) {
      sum = hn::MulAdd(hn::Load(kDoubles, shared.covariance[row] + i),
                       hn::Set(kDoubles, forecast.inputs[row]), sum);
    }
    hn::Store(sum, kDoubles, direction + i);
  }
  return Dot(direction, forecast.inputs);
}

HWY_INLINE void StepMixer(Shared& shared, const double* direction, const Factors& factors) {
  const auto gain = hn::Set(kDoubles, factors.gain[0]);
  const auto shrink = hn::Set(kDoubles, factors.shrink[0]);
  double trace = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kLanes; ++i) trace += shared.covariance[i][i];
  const auto drifts = hn::Set(kDoubles, trace < kLanes * kMixerPrior ? 1 : 0);
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kDoubles)) {
    const auto along = hn::Load(kDoubles, direction + i);
    hn::Store(hn::MulAdd(along, gain, hn::Load(kDoubles, shared.mix + i)), kDoubles,
              shared.mix + i);
#pragma GCC unroll 8
    for (size_t row = 0; row < kLanes; ++row) {
      // The product of the two directions comes first, which keeps the matrix exactly symmetric.
      double* cells = shared.covariance[row] + i;
      const auto outer = hn::Mul(along, hn::Set(kDoubles, direction[row]));
      const auto grown = hn::MulAdd(hn::LoadU(kDoubles, kMixerDrift[row].data() + i), drifts,
                                    hn::Load(kDoubles, cells));
      hn::Store(hn::NegMulAdd(outer, shrink, grown), kDoubles, cells);
    }
  }
}

double Margin(const Shared& shared, std::span<const Term> terms) {
  return MakeForecast(shared, terms).margin;
}

void Fold(std::span<const Term> terms, Weight& sum) {
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kFloats)) {
    auto a = hn::Zero(kFloats);
    auto s = hn::Zero(kFloats);
    AddTerms(terms, i, a, s);
    hn::Store(a, kFloats, sum.mean + i);
    hn::Store(s, kFloats, sum.variance + i);
  }
}

// The deviation is the mean of the steady lanes', each counting as much as the mix believes it.
// The others allow for so much drift that theirs says little about what has been learned.
Estimate Score(const Shared& shared, std::span<const Term> terms, std::span<const Term> folded) {
  constexpr float kLeastBelief = 0.01;
  const Forecast forecast = MakeForecast(shared, terms, folded);
  float belief = 0;
  float deviation = 0;
  for (size_t i = 0; i < kSteadyLanes; ++i) {
    const float share = std::max(static_cast<float>(shared.mix[i]), kLeastBelief);
    belief += share;
    deviation += share * std::sqrt(forecast.s[i]);
  }
  return {forecast.margin, deviation * deviation / (belief * belief)};
}

double Step(Shared& shared, std::span<const Term> terms, const Example& example) {
  const Forecast forecast = MakeForecast(shared, terms);
  alignas(64) double direction[kLanes];
  const auto mixer_variance = static_cast<float>(AimMixer(shared, forecast, direction));

  Factors lanes, mixer;
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kFloats)) {
    SetFactors(hn::Load(kFloats, forecast.z + i), hn::Load(kFloats, forecast.s + i),
               hn::Mul(hn::Load(kFloats, forecast.root + i), hn::Load(kFloats, kBold + i)), 0,
               example, i, lanes);
  }
  SetFactors(hn::Set(kFloats, static_cast<float>(forecast.margin)),
             hn::Set(kFloats, mixer_variance), hn::Zero(kFloats), kLeastMixerCurvature, example, 0,
             mixer);

  StepLanes(shared, terms, lanes, example);
  if (mixer_variance > 1e-30F) StepMixer(shared, direction, mixer);
  return forecast.margin;
}

}  // namespace freshet::adaptive::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace freshet {
namespace adaptive {
namespace {

HWY_EXPORT(Fold);
HWY_EXPORT(Margin);
HWY_EXPORT(Score);
HWY_EXPORT(Step);

class AdaptiveRule final : public Rule {
 public:
  AdaptiveRule() {
    for (size_t i = 0; i < kLanes; ++i) {
      fresh_.variance[i] = kPrior[i];
      shared_.intercept.variance[i] = kInterceptPrior;
      shared_.mix[i] = 1.0 / kLanes;
      std::ranges::fill(shared_.covariance[i], (kMixerSumPrior - kMixerPrior) / kLanes);
      shared_.covariance[i][i] += kMixerPrior;
    }
  }

  std::span<const std::byte> fresh_state() const override {
    return std::as_bytes(std::span(&fresh_, 1));
  }
  std::span<std::byte> shared_state() override {
    return std::as_writable_bytes(std::span(&shared_, 1));
  }
  double Margin(std::span<const Term> terms) const override {
    return HWY_DYNAMIC_DISPATCH(Margin)(shared_, terms);
  }
  double Step(std::span<const Term> terms, const Example& example) override {
    return HWY_DYNAMIC_DISPATCH(Step)(shared_, terms, example);
  }
  Effect Fold(std::span<const Term> terms) const override {
    Weight sum;
    HWY_DYNAMIC_DISPATCH(Fold)(terms, sum);
    return std::bit_cast<Effect>(sum);
  }
  Estimate Score(std::span<const Term> terms, std::span<const Term> folded) const override {
    return HWY_DYNAMIC_DISPATCH(Score)(shared_, terms, folded);
  }

  // Given each lane's caution, which depends on all the terms, the margin is linear in them.
  void Apportion(std::span<const Term> terms, std::span<double> shares) const override {
    const auto sum = std::bit_cast<Weight>(Fold(terms));
    float factors[kLanes];
    for (size_t i = 0; i < kLanes; ++i) {
      const double s = shared_.intercept.variance[i] + sum.variance[i];
      const double a = shared_.intercept.mean[i] + sum.mean[i];
      factors[i] = static_cast<float>(
          shared_.mix[i] / std::max(std::sqrt(1 + kCaution * s), std::abs(a) / kSurestMargin));
    }
    std::ranges::transform(terms, shares.begin(), [&factors](const Term& term) {
      const float* means = reinterpret_cast<const Weight*>(term.state)->mean;
      return term.x * std::transform_reduce(means, means + kLanes, factors, 0.0F);
    });
  }

 private:
  Weight fresh_{};
  Shared shared_{};
};

}  // namespace
}  // namespace adaptive

std::unique_ptr<Rule> MakeAdaptiveRule() { return std::make_unique<adaptive::AdaptiveRule>(); }

}  // namespace freshet
#endif  // HWY_ONCE
