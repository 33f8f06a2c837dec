// Seeded streams of several shapes, whose truth is known and can be changed.
#pragma once

#include <array>
#include <random>
#include <string>
#include <vector>

#include "core/features/event_sink.h"

namespace freshet {

// What an event's features are like. The seed decides their effects.
struct Shape {
  const char* name;
  int numbers = 0;
  int categories = 0;
  int values = 0;  // Of each category. Their frequencies are Zipf's.
  int words = 0;   // Sparse features, from one vocabulary of `values`.

  // The numbers are skewed, and have effects that no model of single features can learn whole.
  bool curved = false;

  // The share of "no" events that are sent. Their weights make up for it.
  double negatives_sent = 1;
};

// The diagnosis's thresholds were chosen on the first two.
inline constexpr std::array<Shape, 7> kShapes = {{
    {.name = "table", .numbers = 4, .categories = 3, .values = 5},
    {.name = "clicks", .categories = 6, .values = 100},
    {.name = "one flag", .categories = 1, .values = 2},
    {.name = "wide", .numbers = 20},
    {.name = "text", .values = 300, .words = 8},
    {.name = "curved", .numbers = 3, .categories = 1, .values = 10, .curved = true},
    {.name = "weighted", .numbers = 2, .categories = 2, .values = 20, .negatives_sent = 0.25},
}};

class SeededStream {
 public:
  // `rate` is the share of "yes". `strength` is the standard deviation of the true log-odds.
  // `items` adds a category with that many equally common values, which takes long to learn.
  SeededStream(const Shape& shape, uint64_t seed, double rate, double strength, int items = 0);

  void Flip();
  void StopPositives() { positives_stopped_ = true; }

  // Adds an event to `sink`, and returns its outcome.
  Outcome Next(EventSink& sink);

 private:
  // Draws an event's features, and returns the sum of their effects.
  double Draw();
  double Uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  void Aim();

  const Shape shape_;
  const double rate_, strength_;
  const int items_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::vector<std::string> texts_;  // Names and values, by number.
  std::vector<double> effects_;
  double sign_ = 1, slope_ = 0, intercept_ = 0;
  bool positives_stopped_ = false;

  std::vector<double> numbers_;
  std::vector<int> values_;  // The categories', the words', then any item's.
};

}  // namespace freshet
