#pragma once

#include <span>

#include "core/learn/rule.h"

namespace freshet {

// Of all the ways to cross features few matter, and the rest would add only noise. So each has a
// scale for its inputs, learned from whether its share of the margin, which rests on earlier events
// alone, helps to predict the next.
struct Relevance {
  static constexpr float kFirstVariance = 1;

  float scale;     // Multiplies the inputs.
  float variance;  // Of its logarithm.
};

// Learns from an event that was given probability `p`, and from each one's share of its margin.
void LearnRelevance(std::span<Relevance* const> relevances, const double* shares,
                    const Example& example, double p);

}  // namespace freshet
