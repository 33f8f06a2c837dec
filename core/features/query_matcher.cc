#include "core/features/query_matcher.h"

#include <algorithm>

namespace freshet {

namespace {

constexpr uint64_t kBeyondAscii = uint64_t{1} << 32;

// A bit for each letter that a text has, in either case, shared with some other characters.
// Most texts lack a letter of each word, which is quicker to see than their words are.
uint64_t LettersOf(std::string_view text) {
  uint32_t letters = 0;
  unsigned char bits = 0;
  for (const char letter : text) {
    letters |= uint32_t{1} << (letter & 31);
    bits |= static_cast<unsigned char>(letter);
  }
  return bits < 0x80 ? letters : letters | kBeyondAscii;
}

}  // namespace

void QueryMatcher::SetQuery(std::string_view query) {
  words_.clear();
  if (query.empty()) return;
  if (++query_ == 0) seen_ = {};
  for (const std::string_view word : splitter_.Split(query, WordSplitter::Singles::kIfAlone)) {
    if (words_.size() < kMaxWords && std::ranges::count(words_, word) == 0) {
      letters_[words_.size()] = LettersOf(word);
      words_.emplace_back(word);
    }
  }
}

uint32_t QueryMatcher::Find(std::string_view text) {
  const uint64_t letters = LettersOf(text);
  const auto possible = [letters](uint64_t needed) { return (needed & ~letters) == 0; };
  if ((letters & kBeyondAscii) == 0 &&
      std::ranges::none_of(std::span(letters_).first(words_.size()), possible))
    return 0;

  uint32_t matches = 0;
  for (const std::string_view word : splitter_.Split(text, WordSplitter::Singles::kAlways)) {
    for (size_t i = 0; i < words_.size(); ++i) {
      if (word[0] == words_[i][0] && word == words_[i]) matches |= uint32_t{1} << i;
    }
  }
  return matches;
}

}  // namespace freshet
