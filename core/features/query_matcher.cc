#include "core/features/query_matcher.h"

#include <algorithm>

namespace freshet {

void QueryMatcher::SetQuery(std::string_view query) {
  words_.clear();
  if (query.empty()) return;
  if (++query_ == 0) seen_ = {};
  for (const std::string_view word : splitter_.Split(query, WordSplitter::Singles::kIfAlone)) {
    if (words_.size() < kMaxWords && std::ranges::count(words_, word) == 0) {
      words_.emplace_back(word);
    }
  }
}

uint32_t QueryMatcher::Find(std::string_view text) {
  uint32_t matches = 0;
  for (const std::string_view word : splitter_.Split(text, WordSplitter::Singles::kAlways)) {
    for (size_t i = 0; i < words_.size(); ++i) {
      if (word[0] == words_[i][0] && word == words_[i]) matches |= uint32_t{1} << i;
    }
  }
  return matches;
}

}  // namespace freshet
