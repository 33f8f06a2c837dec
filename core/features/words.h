#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

// Finds the words of a text in any script, without regard to case or to forms such as full-width
// letters. A word is a run of letters, digits and marks. In scripts that are written without spaces
// (Chinese, Japanese, Thai), and in Korean, each pair of neighbouring characters is one.
// Reusing a splitter avoids allocation.
class WordSplitter {
 public:
  enum class Singles {
    kIfAlone,  // A character of those scripts is a word only where it has no neighbour.
    kAlways,   // It is one too, so that a query of one character can find it.
  };

  // The words, with repeats. They are valid until the next call. Bytes that are not UTF-8 separate.
  std::span<const std::string_view> Split(std::string_view text, Singles singles);

 private:
  void Fold(std::string_view text);

  std::string folded_;
  std::vector<std::string_view> words_;
};

}  // namespace freshet
