// The syntax of a CSV row: RFC 4180 with any separator, and blanks allowed around a cell. A quote
// is special only at the start of a cell.
#pragma once

#include <absl/status/status.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/byte_finder.h"

namespace freshet {

// The offset of the first `newline` outside quotes, or npos.
size_t FindRowEnd(std::string_view text, char separator, char newline);

class CellSplitter {
 public:
  explicit CellSplitter(char separator)
      : separator_(separator), finder_({separator, separator, separator, separator}) {}

  // Splits a padded row. Fails on a misplaced quote.
  absl::Status Split(std::string_view row);

  // The cells of that row, padded, without quotes or surrounding blanks.
  std::span<const std::string_view> cells() const { return cells_; }

  bool AllEmpty() const;

 private:
  absl::Status SplitQuoted(std::string_view row);
  std::string_view Unescaped(std::string_view cell);

  char separator_;
  ByteFinder finder_;
  std::vector<std::string_view> cells_;
  std::string unescaped_;
  size_t unescaped_size_ = 0;
};

}  // namespace freshet
