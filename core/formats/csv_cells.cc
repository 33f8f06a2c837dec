#include "core/formats/csv_cells.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsPadding(char c, char separator) { return (c == ' ' || c == '\t') && c != separator; }

size_t SkipPadding(std::string_view row, size_t at, char separator) {
  while (at < row.size() && IsPadding(row[at], separator)) ++at;
  return at;
}

size_t ClosingQuote(std::string_view text, size_t opening) {
  size_t at = text.find('"', opening + 1);
  while (at != kNone && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

}  // namespace

size_t FindRowEnd(std::string_view text, char separator, char newline) {
  bool cell_starts = true;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == newline) return at;
    if (c == '"' && cell_starts) {
      at = ClosingQuote(text, at);
      if (at == kNone) break;
    }
    cell_starts = c == separator || (cell_starts && IsPadding(c, separator));
  }
  return kNone;
}

absl::Status CellSplitter::Split(std::string_view row) {
  if (row.find('"') != kNone) return SplitQuoted(row);
  const std::span<const uint32_t> ends = finder_.Find(row);
  cells_.resize(ends.size());
  std::string_view* cell = cells_.data();
  size_t start = 0;
  for (const size_t end : ends) {
    *cell++ = {row.data() + start, end - start};
    start = end + 1;
  }
  const auto holds = [&](char blank) { return blank != separator_ && row.find(blank) != kNone; };
  if (holds(' ') || holds('\t')) std::ranges::transform(cells_, cells_.begin(), Trimmed);
  return absl::OkStatus();
}

bool CellSplitter::AllEmpty() const {
  return std::ranges::all_of(cells_, [](std::string_view cell) { return cell.empty(); });
}

absl::Status CellSplitter::SplitQuoted(std::string_view row) {
  cells_.clear();
  unescaped_.resize(std::max(unescaped_.size(), row.size() + kPadding));
  unescaped_size_ = 0;
  for (size_t at = 0; at <= row.size(); ++at) {
    const size_t start = SkipPadding(row, at, separator_);
    if (!row.substr(start).starts_with('"')) {
      at = std::min(row.find(separator_, start), row.size());
      cells_.push_back(Trimmed(row.substr(start, at - start)));
      continue;
    }
    const size_t closing = ClosingQuote(row, start);
    if (closing == kNone) {
      return InvalidArgument("the quote that opens column {} is never closed; add the closing one",
                             cells_.size() + 1);
    }
    at = SkipPadding(row, closing + 1, separator_);
    if (at < row.size() && row[at] != separator_) {
      return InvalidArgument(
          "column {} has text after its closing quote; write a quote inside a quoted cell twice",
          cells_.size() + 1);
    }
    cells_.push_back(Unescaped(Trimmed(row.substr(start + 1, closing - start - 1))));
  }
  return absl::OkStatus();
}

// Also turns CR LF into LF, so that a category does not depend on the file's line ends.
std::string_view CellSplitter::Unescaped(std::string_view cell) {
  if (std::ranges::none_of(cell, [](char c) { return c == '"' || c == '\r'; })) return cell;
  const size_t start = unescaped_size_;
  for (size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] == '"' || cell.substr(at).starts_with("\r\n")) ++at;
    unescaped_[unescaped_size_++] = cell[at];
  }
  return {unescaped_.data() + start, unescaped_size_ - start};
}

}  // namespace freshet
