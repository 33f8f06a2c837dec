#include "core/learn/influence.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/base/hash.h"

namespace freshet {
namespace {

using Feature = FrequentNames::Feature;

// A rule may be more cautious the larger its inputs are, so weights are read with small ones.
constexpr float kSmall = 1.0 / 1024;

// Reads what some terms add to the margin of an event that has nothing else but a usual price.
class Probe {
 public:
  Probe(std::span<const Feature> features, const Encoder& encoder, const Rule& rule)
      : rule_(rule), priced_(encoder.spec()->price_key() != 0) {
    const auto price = std::ranges::find(features, Feature::Kind::kPrice, &Feature::kind);
    if (price != features.end()) log_price_ = static_cast<float>(price->mean);
  }

  double Of(std::span<const Term> given) const {
    std::vector<Term> terms(given.begin(), given.end());
    for (Term& term : terms) term.x *= kSmall;
    if (priced_) terms.push_back({nullptr, log_price_});
    std::vector<double> shares(terms.size());
    rule_.Apportion(terms, shares);
    double sum = 0;
    for (size_t i = 0; i < given.size(); ++i) sum += shares[i];
    return sum / kSmall;
  }

  double OfPrice(double change) const {
    const Term price = {nullptr, log_price_ + static_cast<float>(change)};
    return rule_.Margin({&price, 1});
  }

 private:
  const Rule& rule_;
  const bool priced_;
  float log_price_ = 0;
};

// What a number adds one deviation below its mean, at it, and one above.
struct Curve {
  double frequency = 0;
  std::array<double, 3> at = {};
};

v1::Influence Make(const std::string& name, const std::string& value, double log_odds,
                   double frequency, double typical) {
  v1::Influence influence;
  influence.set_feature(name);
  influence.set_value(value);
  influence.set_log_odds(log_odds);
  influence.set_frequency(frequency);
  influence.set_influence(std::sqrt(frequency) * typical);
  return influence;
}

}  // namespace

std::vector<v1::Influence> MeasureInfluence(std::span<const Feature> features,
                                            const Encoder& encoder, const Rule& rule) {
  const Probe probe(features, encoder, rule);
  struct Value {
    double frequency = 0, effect = 0;
  };
  std::map<std::string, Curve> curves;
  std::map<std::string, std::map<std::string, Value>> values;
  for (const Feature& feature : features) {
    if (feature.kind == Feature::Kind::kToken) {
      const Term term = encoder.LookKey(feature.key, static_cast<float>(feature.mean));
      if (encoder.IsUnknown(term)) continue;
      Value& value = values[feature.name][feature.value];
      value = {feature.frequency, value.effect + probe.Of({&term, 1})};
      continue;
    }
    if (feature.kind == Feature::Kind::kNumber &&
        encoder.IsUnknown(encoder.LookKey(feature.key, 1)))
      continue;
    Curve& curve = curves[feature.name];
    curve.frequency = std::max(curve.frequency, feature.frequency);
    for (int z = -1; z <= 1; ++z) {
      curve.at[z + 1] += feature.kind == Feature::Kind::kPrice
                             ? probe.OfPrice(z * feature.deviation)
                             : probe.Of(encoder.LookNumber(feature.key, static_cast<float>(z)));
    }
  }

  std::vector<v1::Influence> influences;
  for (const auto& [name, curve] : curves) {
    const double slope = (curve.at[2] - curve.at[0]) / 2;
    const double bend = (curve.at[2] + curve.at[0]) / 2 - curve.at[1];
    influences.push_back(Make(name, "", slope, curve.frequency, std::hypot(slope, bend)));
    if (const uint64_t key = Hash(name); encoder.KindOf(key) == FieldKind::kNumber) {
      influences.back().set_mean(encoder.Centre(key));
    }
  }
  for (const auto& [name, of_feature] : values) {
    double total = 0;
    double mean = 0;
    for (const auto& [text, value] : of_feature) {
      total += value.frequency;
      mean += text.empty() ? 0 : value.frequency * value.effect;
    }
    mean /= std::max(total, 1.0);
    for (const auto& [text, value] : of_feature) {
      const double log_odds = value.effect - mean;
      influences.push_back(Make(name, text, log_odds, value.frequency, std::abs(log_odds)));
    }
  }
  std::ranges::stable_sort(influences, std::greater(), &v1::Influence::influence);
  return influences;
}

}  // namespace freshet
