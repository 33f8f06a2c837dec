// A seeded stream of events shaped like a click log: heavy-tailed counts, Zipf categories, and
// labels drawn from a hidden logistic model.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::bench {

inline constexpr size_t kMostCounts = 13;
inline constexpr size_t kMostCategories = 26;

// The defaults show about a million distinct values in a million events.
struct ClickShape {
  size_t counts = kMostCounts;
  size_t categories = kMostCategories;

  // Vocabularies grow geometrically from 4 values in the first category to this in the last.
  double largest_vocabulary = 3e6;

  // Further categories whose values never repeat and say nothing about the label. With
  // `categories`, at most kMostCategories.
  size_t ids = 0;

  bool fractions = false;     // The counts have four decimals.
  bool long_strings = false;  // The categories are like URLs and user agents, of 100 to 300 bytes.

  // The entries of a sparse vector of unit length: distinct words, drawn from 200,000 by Zipf's
  // law.
  size_t words = 0;
};

inline constexpr ClickShape kTenFeatures = {
    .counts = 4, .categories = 6, .largest_vocabulary = 1e5};

struct NamedShape {
  const char* name;
  ClickShape shape;
  double events;  // In a large file.
};

// The first is the default. A large file of `ids` has 20 million features.
inline constexpr NamedShape kEventShapes[] = {
    {"clicks", {}, 1e6},
    {"dense", {.counts = 5, .categories = 0, .fractions = true}, 1e6},
    {"text", {.counts = 0, .categories = 0, .words = 100}, 2e5},
    {"strings", {.counts = 2, .categories = 4, .long_strings = true}, 4e5},
    {"ids", {.counts = 2, .categories = 4, .largest_vocabulary = 1e3, .ids = 20}, 1e6}};

struct Click {
  std::string_view category(size_t i) const {
    if (!long_strings.empty()) return long_strings[i];
    return {categories[i].data(), categories[i].size()};
  }

  bool label = false;
  std::array<double, kMostCounts> counts = {};
  std::array<std::array<char, 8>, kMostCategories> categories = {};  // The ids come last.
  std::vector<std::string> long_strings;  // If there are any, they stand for the categories.
  std::vector<std::pair<std::string, double>> words;
};

// The seed decides the events. The hidden model is the same for every seed, so one stream can
// test what another taught.
class ClickStream {
 public:
  explicit ClickStream(const ClickShape& shape = {}, uint64_t seed = 1);

  // The result lasts until the next call.
  const Click& Next();

  const ClickShape& shape() const { return shape_; }

  // "I1", "I2", ... and "C1", "C2", ...: one for each value that an event has.
  const std::vector<std::string>& count_names() const { return count_names_; }
  const std::vector<std::string>& category_names() const { return category_names_; }

 private:
  double DrawWords();  // Returns their share of the margin.

  ClickShape shape_;
  std::vector<uint32_t> word_last_in_;  // For each word, one more than the last event to have it.
  std::vector<std::string> count_names_;
  std::vector<std::string> category_names_;
  std::vector<double> zipf_spans_;
  std::mt19937_64 random_;
  uint32_t events_ = 0;
  Click click_;
};

enum class TextFormat { kVw, kCsv, kJsonLines, kLibsvm };

// Writes the stream's next `events` events. CSV cannot hold words. LIBSVM has hashes for names.
absl::Status WriteClicks(ClickStream& stream, size_t events, TextFormat format, std::FILE* file);

// Writes the first `events` events of a shape to a new file.
absl::Status WriteClickFile(size_t events, TextFormat format, const std::string& path,
                            const ClickShape& shape = {});

}  // namespace freshet::bench
