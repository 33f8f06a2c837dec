// What the crosses that a model finds for itself are made of, and how they are read from events.
#pragma once

#include <array>
#include <compare>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "core/features/numeric.h"
#include "core/learn/crosser.h"

namespace freshet {

// One way to look at a feature. Zero bytes stand for none. Facets sort by their features' keys.
class Facet {
 public:
  enum class View : uint8_t {
    kCategory,  // Of a set, the member with the highest key.
    kLine,      // A number's standardised value, which gives each combination a slope.
    kRange,     // Which two knots a number lies between.
    kExact,     // A number as if it were a category.
  };

  Facet() = default;
  Facet(uint64_t field_key, View view)
      : bits_((field_key & ~kViews) | static_cast<uint8_t>(view)) {}

  bool empty() const { return bits_ == 0; }
  View view() const { return static_cast<View>(bits_ & kViews); }
  Facet As(View view) const { return {bits_, view}; }
  bool SharesFeature(Facet other) const { return ((bits_ ^ other.bits_) & ~kViews) == 0; }

  auto operator<=>(const Facet&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  static constexpr uint64_t kViews = 3;

  uint64_t bits_ = 0;
};

// The facets of one cross, in order, so any that are empty come first.
using Recipe = std::array<Facet, 3>;

// Some recipes, arranged so that each of their facets is read once an event.
class FacetPlan {
 public:
  // Allocates only for a greater `most` than before, which is at least the number of recipes.
  void Set(std::span<const Recipe> recipes, size_t most);

  size_t size() const { return places_.size(); }

 private:
  friend class FacetReader;

  std::vector<Facet> facets_;                    // In order, from the empty one.
  std::vector<uint16_t> of_numbers_;             // Places among them.
  std::vector<std::array<uint16_t, 3>> places_;  // Of each recipe's.
  size_t most_facets_ = 0;
  uint64_t revision_ = 0;
};

// Reads a plan's facets from the events of a batch. Reusing a reader avoids allocation.
class FacetReader {
 public:
  // Call it before turning to another batch or plan.
  void Forget() { revision_ = 0; }

  // Turns to an event; to a page's candidate along with its context. `stats_of(number, position)`
  // gives the statistics of an event's number, or null.
  template <typename StatsOf>
  void Read(const FacetPlan& plan, const Batch& batch, const Batch::Event& event,
            StatsOf stats_of) {
    if (revision_ != plan.revision_) [[unlikely]] {
      Start(plan, batch);
      if (batch.form == Batch::Form::kPage) ReadValues(plan, batch, batch.context, stats_of);
      for (Reading& reading : readings_) reading.usual_x = reading.factor.x;
    }
    for (Reading& reading : readings_) reading.factor.x = reading.usual_x;
    ReadValues(plan, batch, event, stats_of);
  }

  // Sets the cross of one recipe, valid until the next Read. Its x is 0 if a feature is missing.
  void SetCross(const FacetPlan& plan, size_t recipe, Crosser::Cross& cross) const {
    constexpr uint64_t kSeed = 0x8EBC6AF09C88C6E3;
    const auto places = plan.places_[recipe];
    const Crosser::Factor& a = readings_[places[2]].factor;
    const Crosser::Factor& b = readings_[places[1]].factor;
    const Crosser::Factor& c = readings_[places[0]].factor;
    cross.key = kSeed + a.key + b.key + c.key;
    cross.x = a.x * b.x * c.x;
    cross.factors[0] = &a;
    cross.factors[1] = places[1] != 0 ? &b : nullptr;
    cross.factors[2] = places[0] != 0 ? &c : nullptr;
  }

 private:
  struct Reading {
    Crosser::Factor factor;
    float usual_x;      // If the event itself has no value for it.
    uint32_t position;  // Where among an event's numbers it last was.
  };

  void Start(const FacetPlan& plan, const Batch& batch);

  // Sets `position`, or returns false.
  static bool FindNumber(Facet facet, std::span<const Batch::Number> numbers, uint32_t& position);

  template <typename StatsOf>
  void ReadValues(const FacetPlan& plan, const Batch& batch, const Batch::Event& event,
                  StatsOf stats_of) {
    Reading* const readings = readings_.data();
    const uint16_t* const places = place_of_field_.data();
    for (const Batch::Token& token : batch.TokensOf(event)) {
      Crosser::Factor& factor = readings[places[token.field + 1]].factor;  // kSparse wraps to 0.
      factor.key = token.key;
      factor.x = token.x;
    }
    const std::span<const Batch::Number> numbers = batch.NumbersOf(event);
    for (const uint16_t place : plan.of_numbers_) {
      const Facet facet = plan.facets_[place];
      uint32_t& at = readings[place].position;
      if ((at >= numbers.size() || Facet(numbers[at].key, facet.view()) != facet) &&
          !FindNumber(facet, numbers, at)) {
        continue;
      }
      if (const NumericStats* stats = stats_of(numbers[at], at)) {
        ReadNumber(numbers[at], facet.view(), *stats, readings[place].factor);
      }
    }
  }

  static void ReadNumber(const Batch::Number& number, Facet::View view, const NumericStats& stats,
                         Crosser::Factor& factor) {
    // Keeps the edges of ranges away from the round values that discrete data hits exactly.
    constexpr float kOffEdge = 0.0137;
    factor.field_key = number.key;
    factor.x = 1;
    if (view == Facet::View::kLine) {
      factor.key = number.key;
      factor.x = NumericCode(stats.Standardise(number.value)).line;
    } else if (view == Facet::View::kRange) {
      const uint64_t knot = NumericCode(stats.Standardise(number.value) + kOffEdge).knot;
      factor.key = number.key * (2 * knot + 3);
    } else {
      factor.key = HashOfNumber(stats.Level(number.value), number.key);
    }
  }

  std::vector<Reading> readings_;         // As the plan's facets, then one for all else.
  std::vector<uint16_t> place_of_field_;  // By 1 + the batch's field.
  uint64_t revision_ = 0;
};

}  // namespace freshet
