// The logistic loss, as a function of the margin (the log-odds of "yes").
#pragma once

#include <algorithm>
#include <cmath>

namespace freshet {

inline double Sigmoid(double margin) { return 1 / (1 + std::exp(-margin)); }

// The derivative of the loss -log(Sigmoid(±margin)) by the margin.
inline double LossSlope(double margin, bool label) { return Sigmoid(margin) - (label ? 1 : 0); }

// How far a 95% interval reaches.
inline constexpr double kDeviationsFor95 = 1.96;

// No answer is surer than this margin, about one in nine million, so every loss is finite.
inline constexpr double kSurestMargin = 16;

// The probability given to users.
inline double Probability(double margin) {
  return Sigmoid(std::min(kSurestMargin, std::max(-kSurestMargin, margin)));
}

}  // namespace freshet
