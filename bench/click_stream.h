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
};

struct Click {
  std::string_view category(size_t i) const { return {categories[i].data(), categories[i].size()}; }

  bool label = false;
  std::array<uint32_t, kMostCounts> counts = {};
  std::array<std::array<char, 8>, kMostCategories> categories = {};  // The ids come last.
};

// The seed decides the events. The hidden model is the same for every seed, so one stream can
// test what another taught.
class ClickStream {
 public:
  explicit ClickStream(const ClickShape& shape = {}, uint64_t seed = 1);

  // The result lasts until the next call.
  const Click& Next();

  // "I1", "I2", ... and "C1", "C2", ...: one for each value that an event has.
  const std::vector<std::string>& count_names() const { return count_names_; }
  const std::vector<std::string>& category_names() const { return category_names_; }

 private:
  std::vector<std::string> count_names_;
  std::vector<std::string> category_names_;
  std::vector<double> zipf_spans_;
  std::mt19937_64 random_;
  uint32_t events_ = 0;
  Click click_;
};

enum class TextFormat { kVw, kCsv, kJsonLines };

// Writes the stream's next `events` events.
absl::Status WriteClicks(ClickStream& stream, size_t events, TextFormat format, std::FILE* file);

// Writes the first `events` events of the default stream to a new file.
absl::Status WriteClickFile(size_t events, TextFormat format, const std::string& path);

}  // namespace freshet::bench
