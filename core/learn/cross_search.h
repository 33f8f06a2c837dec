#pragma once

#include <array>
#include <span>

#include "core/base/hash.h"
#include "core/learn/facets.h"
#include "core/learn/relevance.h"
#include "core/learn/tracked_block.h"

namespace freshet {

// Finds the few crosses that would help a model most, by trying many on a sample of its errors.
// cross_search.cc gives the method. What it does depends only on the order of calls, and it keeps
// sums, never events. Const methods may run together; the others are for the learner.
class CrossSearch {
 public:
  // It waits for this many events, and until then takes no memory.
  static constexpr uint64_t kFirstEvent = 64;

  static size_t Bytes();

  // The most crosses to use. Any more that have been found are set aside.
  void SetLimit(size_t crosses);

  // The crosses in use, and what multiplies the input of each.
  const FacetPlan& found() const { return found_plan_; }
  float scale(size_t cross) const { return state_->found[cross].relevance.scale; }

  // Whether to Draw the event that has this many before it. Soon few are due.
  bool IsDue(uint64_t event) const { return Lot(event) < due_share_ && event >= kFirstEvent; }

  // What an event is to be used for.
  struct Sample {
    double stands_for;  // How many events, in Judge; or 0 if it is not for that.
    float error;        // For Try; or 0 if it is not for that.
  };

  // `margin` is the model's, before it learns the event, with the example's offset.
  Sample Draw(uint64_t event, const Example& example, double margin);

  // Learns what some of the crosses in use are worth, from their shares of the margin.
  void Judge(std::span<const uint8_t> crosses, const double* shares, Example example, double margin,
             const Sample& sample);

  // The crosses on trial.
  const FacetPlan& trials();

  // `reader` has read them from the event. Returns whether to call EndRound.
  bool Try(const FacetReader& reader, const Sample& sample);

  // May change the crosses in use. New trials are made from `features`, which are those of an
  // event, each as a category or a line.
  void EndRound(std::span<const Facet> features);

  // As in TrackedBlock. After Read it is ready for use.
  bool changed() const { return state_.changed(); }
  void WriteChanges(StateWriter& out) { state_.WriteChanges(out); }
  void WriteAll(StateWriter& out) const { state_.WriteAll(out); }
  void Read(StateReader& in);

 private:
  static constexpr size_t kTrials = 128, kCellBits = 6;

  struct alignas(8) Record {
    float worth;    // The loss that it has saved of late.
    float samples;  // Over how many.
    Relevance relevance;
  };

  struct Found : Record {
    Recipe recipe;
  };

  struct Trial {
    Recipe recipe;
    uint64_t salt;   // Odd, and spreads its combinations over the cells; 0 if there is no trial.
    uint64_t begun;  // The round.
  };

  struct alignas(8) Cell {
    float sum, squares;  // Of errors times inputs.
  };

  using Cells = std::array<Cell, 1 << kCellBits>;
  using Promises = std::array<float, kTrials>;

  struct State {
    double effort;  // About how many events would have been samples, had all been due.
    uint64_t samples;
    uint64_t last_find;  // The round.
    uint64_t found_count;
    Found found[Crosser::kMaxFound];
    Trial trials[kTrials];
    Cells cells[kTrials];
  };

  static_assert(sizeof(State) == 71968, "Saved as it is: see docs/storage.md");

  class Proposer;

  // In [0, 1). Multiples of the golden ratio spread evenly, whatever cycle the events have.
  static double Lot(uint64_t event) {
    return static_cast<double>(static_cast<int64_t>(event * kGoldenRatio >> 11)) * 0x1p-53;
  }
  static float Promise(const Cells& cells);
  static double Evidence(const Cells& cells);

  size_t all_found() const;
  size_t in_use() const { return std::min(all_found(), limit_); }
  uint64_t round() const;
  void DropUseless();
  void PromoteBest(const Promises& promises);
  void Begin(size_t trial, const Recipe& recipe);
  void SetDueShare();
  void PlanFound();

  size_t limit_ = 0;
  TrackedBlock<State> state_;

  // These follow from the two above.
  double due_share_ = 0;
  FacetPlan found_plan_, trial_plan_;
  bool trials_planned_ = false;
};

}  // namespace freshet
