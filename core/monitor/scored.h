// One prediction with its outcome, and sums over many.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/base/hash.h"

namespace freshet {

// Events are summed, and the diagnosis is reconsidered, in blocks of this many.
inline constexpr uint64_t kBlockEvents = 100;

// More than the loss of any probability that a float can hold.
inline constexpr float kLargestSavedLoss = 200;

inline double Ratio(double above, double below) { return below > 0 ? above / below : 0; }

// The log loss of a probability strictly between 0 and 1.
inline float LossOf(double probability, bool label) {
  const double chances[] = {1 - probability, probability};  // A branch would be unpredictable.
  return -std::log(static_cast<float>(chances[label]));
}

// The nearest whole number to a count, within 32 bits.
inline uint32_t Count(double events) {
  return static_cast<uint32_t>(std::fmax(0, std::fmin(events + 0.5, 4e9)));
}

// Whether a saved sum could have come from events. False for NaN.
inline bool IsSum(double value) { return value >= 0 && value <= 1e100; }

template <typename... Values>
bool AreSums(Values... values) {
  return (IsSum(values) && ...);
}

// Spreads consecutive event numbers evenly over 32 bits, with no period for a stream to match.
inline uint32_t Scatter(uint64_t event) { return (event * kGoldenRatio) >> 32; }

struct Scored {
  bool label() const { return !std::signbit(signed_probability); }
  float probability() const { return std::abs(signed_probability); }
  bool valid() const {
    return AreSums(loss, baseline_loss, weight) &&
           std::max(loss, baseline_loss) <= kLargestSavedLoss && probability() <= 1;
  }

  float loss, baseline_loss, weight;
  float signed_probability;  // Negative for a "no".
  uint32_t segment;          // The tag of its segment's value, or 0.
};

// Sums over a span of events. With w for the weight, y the label, p the probability, l the loss
// and b the baseline's loss, each member's comment gives what is summed.
struct Sums {
  void Add(const Scored& event) {
    const double w = event.weight;
    const double y = event.label();
    const double wl = w * event.loss;
    const double wb = w * event.baseline_loss;
    const double wp = w * event.probability();
    events += 1;
    yes_events += y;
    weight += w;
    yes += w * y;
    loss += wl;
    baseline_loss += wb;
    predicted += wp;
    predicted_for_yes += wp * y;
    weight_squares += w * w;
    yes_squares += w * w * y;
    loss_by_weight += wl * w;
    loss_squares += wl * wl;
    gain_squares += (wb - wl) * (wb - wl);
    predicted_squares += wp * event.probability();
  }

  // Adds `other`, or with a `sign` of -1, takes away a part.
  void Add(const Sums& other, double sign = 1) {
    events += sign * other.events;
    yes_events += sign * other.yes_events;
    weight += sign * other.weight;
    yes += sign * other.yes;
    loss += sign * other.loss;
    baseline_loss += sign * other.baseline_loss;
    predicted += sign * other.predicted;
    predicted_for_yes += sign * other.predicted_for_yes;
    weight_squares += sign * other.weight_squares;
    yes_squares += sign * other.yes_squares;
    loss_by_weight += sign * other.loss_by_weight;
    loss_squares += sign * other.loss_squares;
    gain_squares += sign * other.gain_squares;
    predicted_squares += sign * other.predicted_squares;
  }

  Sums Without(const Sums& part) const {
    Sums rest = *this;
    rest.Add(part, -1);
    return rest;
  }

  bool valid() const {
    return yes_events <= events &&
           AreSums(events, yes_events, weight, yes, loss, baseline_loss, predicted,
                   predicted_for_yes, weight_squares, yes_squares, loss_by_weight, loss_squares,
                   gain_squares, predicted_squares);
  }

  double Mean(double sum) const { return Ratio(sum, weight); }
  double WeightOf(bool label) const { return label ? yes : weight - yes; }
  double SquaresOf(bool label) const { return label ? yes_squares : weight_squares - yes_squares; }

  // How many equally weighted events of an outcome would say as much as these do.
  double Effective(bool label) const {
    return Ratio(WeightOf(label) * WeightOf(label), SquaresOf(label));
  }
  double Rarer() const { return std::min(Effective(true), Effective(false)); }

  // The standard error of the mean loss.
  double LossError() const {
    const double mean = Mean(loss);
    const double squares = loss_squares - 2 * mean * loss_by_weight + mean * mean * weight_squares;
    return Mean(std::sqrt(std::max(0.0, squares)));
  }

  // How far the mean loss is below the baseline's, and the standard error of that.
  double Gain() const { return Mean(baseline_loss - loss); }
  double GainError() const {
    // Exact for equal weights. For others, the floor keeps the subtraction from going too far.
    const double of_mean = Ratio((baseline_loss - loss) * (baseline_loss - loss), events);
    return Mean(std::sqrt(std::max({0.0, gain_squares - of_mean, gain_squares / 16})));
  }

  // How much higher the mean prediction for a "yes" was than that for a "no".
  double Apart() const {
    return Ratio(predicted_for_yes, WeightOf(true)) -
           Ratio(predicted - predicted_for_yes, WeightOf(false));
  }
  double Variance() const {
    return std::max(0.0, Mean(predicted_squares) - Mean(predicted) * Mean(predicted));
  }

  // The same in standard errors. A model whose steps are too large has no gain, but still does
  // well on this if its features say anything.
  double Separation() const {
    return Ratio(Apart(),
                 std::sqrt(Variance() * (Ratio(1, Effective(true)) + Ratio(1, Effective(false)))));
  }

  // The slope of the label against the prediction: 1 if calibrated, less if too sure.
  double Slope() const { return Ratio(Apart() * Mean(yes) * (1 - Mean(yes)), Variance()); }

  double events = 0, yes_events = 0;            // 1, y
  double weight = 0, yes = 0;                   // w, wy
  double loss = 0, baseline_loss = 0;           // wl, wb
  double predicted = 0, predicted_for_yes = 0;  // wp, wpy
  double weight_squares = 0, yes_squares = 0;   // w², w²y
  double loss_by_weight = 0, loss_squares = 0;  // w²l, w²l²
  double gain_squares = 0;                      // w²(b - l)²
  double predicted_squares = 0;                 // wp²
};

}  // namespace freshet
