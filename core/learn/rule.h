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

  // How many of the last terms are crosses that the model found for itself.
  size_t found_crosses = 0;
};

// A margin, with the variance of the rule's belief in it: 0 for a rule that keeps none.
struct Estimate {
  double margin, variance;
};

// What some terms add to a margin, summed so that many events can share the work.
// Only the rule that made it can read it.
struct alignas(64) Effect {
  float values[16];
};

// A way to keep and update weights, intercept included. To add one, write a class and list it in
// rules.cc. Const methods may run together.
class Rule {
 public:
  virtual ~Rule() = default;

  // The state of a weight that has never been updated. Every state has this size, and is aligned
  // to the largest power of two up to 64 that divides it.
  virtual std::span<const std::byte> fresh_state() const = 0;

  // All that the rule has learned apart from the weights' states, to be saved and restored as is.
  // It goes into every journal record, so it should be small.
  virtual std::span<std::byte> shared_state() = 0;

  // More of the same that is large and changes seldom. Until `revision` moves it may only be added
  // to, and only the additions are journaled. `used` and `revision` must follow from
  // shared_state(); a revision of 0 means that the bytes are still as they were made.
  struct Bulk {
    std::span<std::byte> bytes;  // Always the same size.
    size_t used = 0;             // The rest do not matter.
    uint64_t revision = 0;
  };
  virtual Bulk bulk_state() { return {}; }

  // False if state that has been restored is not safe to use.
  virtual bool IsSound() const { return true; }

  // The log-odds of "yes".
  virtual double Margin(std::span<const Term> terms) const = 0;

  // Takes one step, and returns exactly what Margin would have before it. Must not allocate, and
  // must stay finite for any finite input.
  virtual double Step(std::span<const Term> terms, const Example& example) = 0;

  // What follows is for ranking and explaining. The defaults suit any rule whose margin is linear.

  virtual Effect Fold(std::span<const Term> terms) const;

  // As Margin, up to rounding, of `terms` and all that went into `folded`. Those have an Effect for
  // their state, and their x multiplies each x that went into it.
  virtual Estimate Score(std::span<const Term> terms, std::span<const Term> folded) const;

  // Sets how much of the margin each term accounts for. The rest is the intercept's.
  virtual void Apportion(std::span<const Term> terms, std::span<double> shares) const;
};

std::unique_ptr<Rule> MakeAdaptiveRule();

}  // namespace freshet
