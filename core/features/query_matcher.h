#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/words.h"

namespace freshet {

// Finds a query's words in texts.
class QueryMatcher {
 public:
  // Further words of a query are left out.
  static constexpr size_t kMaxWords = 32;

  void SetQuery(std::string_view query);

  // Without repeats.
  std::span<const std::string> words() const { return words_; }

  // A bit for each of words() that `text` holds. `key` is a hash of the text, which spares
  // splitting one that recurs.
  uint32_t Match(std::string_view text, uint64_t key) {
    Seen& seen = seen_[key % seen_.size()];
    if (seen.key != key || seen.query != query_) seen = {key, query_, Find(text)};
    return seen.matches;
  }

 private:
  struct Seen {
    uint64_t key;
    uint32_t query, matches;
  };

  uint32_t Find(std::string_view text);

  WordSplitter splitter_;
  std::vector<std::string> words_;
  std::array<uint64_t, kMaxWords> letters_{};  // Of each word.
  uint32_t query_ = 0;                         // Counts the queries that had words.
  std::array<Seen, 256> seen_{};
};

}  // namespace freshet
