#include "core/learn/relevance.h"

#include <algorithm>

#include "core/features/numeric.h"

namespace freshet {
namespace {

constexpr float kLeastScale = 0.03, kMostScale = 3;

// Of a scale's logarithm: what its variance gains with each use, and its longest step.
constexpr float kScaleDrift = 1e-7, kLongestStep = 0.25;

}  // namespace

// The adaptive rule's step, with each share as an input and the scale's log as its weight.
void LearnRelevance(std::span<Relevance* const> relevances, const double* shares,
                    const Example& example, double p) {
  double s = 0;
  for (size_t i = 0; i < relevances.size(); ++i) {
    s += relevances[i]->variance * shares[i] * shares[i];
  }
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
        std::clamp(relevance.variance - static_cast<float>(along * along * shrink) + kScaleDrift,
                   0.0F, Relevance::kFirstVariance);
  }
}

}  // namespace freshet
