#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace freshet {

// One non-zero input of an event: its value and its weight's state, which only the rule can read.
struct Term {
  std::byte* state;
  float x;
};

struct Example {
  bool label;
  double weight;  // Above zero.

  // What to add to a margin to get the log-odds among the events that are sent, which differ from
  // all traffic when negatives are downsampled.
  double offset;
};

// A way to keep and update weights, intercept included. To add one, write a class and list it in
// config.cc. Const methods may run together.
class Rule {
 public:
  virtual ~Rule() = default;

  // The state of a weight that has never been updated. Every state has this size, and is aligned
  // to the largest power of two up to 64 that divides it.
  virtual std::span<const std::byte> fresh_state() const = 0;

  // All that the rule has learned apart from the weights' states, to be saved and restored as is.
  virtual std::span<std::byte> shared_state() = 0;

  // The log-odds of "yes".
  virtual double Margin(std::span<const Term> terms) const = 0;

  // Takes one step, and returns exactly what Margin would have before it. Must not allocate, and
  // must stay finite for any finite input.
  virtual double Step(std::span<const Term> terms, const Example& example) = 0;
};

std::unique_ptr<Rule> MakeAdaptiveRule();

// The step size after t steps is `rate`, or c1 / (t + c2) when `rate` is 0.
struct SgdOptions {
  double rate = 0, c1 = 0, c2 = 0, l2 = 0;
};
std::unique_ptr<Rule> MakeSgdRule(const SgdOptions& options);

}  // namespace freshet
