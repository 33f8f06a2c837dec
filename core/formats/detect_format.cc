#include "core/formats/detect_format.h"

#include <algorithm>
#include <span>
#include <vector>

#include "core/base/status.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr size_t kNoPlace = std::string_view::npos;
constexpr size_t kLinesToExamine = 100;

using Lines = std::span<const std::string_view>;

bool Holds(std::string_view text, std::string_view any_of) {
  return text.find_first_of(any_of) != kNoPlace;
}

// The name in a word of the form name:number, or else nothing.
std::string_view NameOfPair(std::string_view word) {
  const size_t colon = word.find(':');
  return colon != kNoPlace && IsNumber(word.substr(colon + 1)) ? word.substr(0, colon) : "";
}

bool IsLibsvmLine(std::string_view line) {
  line = line.substr(0, line.find('#'));
  std::string_view word = TakeWord(line);
  if (!Holds(word, ":")) {
    if (Holds(word, ",;|")) return false;
    if (Trimmed(line).empty()) return IsNumber(word);
    word = TakeWord(line);
  }
  const size_t colon = word.find(':');
  const std::string_view index = word.substr(0, colon);
  return colon != kNoPlace && !Holds(word, ",;|") &&
         (index == "qid" || std::ranges::all_of(index, IsDigit));
}

// Most lines must agree, so that a title such as "Saved 12:30" does not decide.
bool IsLibsvm(Lines lines) {
  const auto has_entry = [](std::string_view line) { return Holds(line, ":"); };
  return IsLibsvmLine(lines.front()) && std::ranges::any_of(lines, has_entry) &&
         2 * std::ranges::count_if(lines, IsLibsvmLine) >= std::ssize(lines);
}

bool HasBarCell(std::string_view line, std::string_view cell) {
  for (size_t start = 0, end = 0; end != kNoPlace; start = end + 1) {
    end = line.find('|', start);
    if (EqualInAnyCase(Trimmed(line.substr(start, end - start)), cell)) return true;
  }
  return false;
}

// Whether a word after a bar and a blank has the form name:number.
bool HasVwValue(std::string_view line) {
  line.remove_prefix(std::min(line.find('|'), line.size()));
  TakeWord(line);
  while (!line.empty()) {
    const std::string_view name = NameOfPair(TakeWord(line));
    if (!name.empty() && !IsDigit(name.front())) return true;
  }
  return false;
}

// Whether the first bar stands apart from a lone label and has a feature after it.
bool HasVwSpacing(std::string_view line) {
  const size_t bar = line.find('|');
  return bar != kNoPlace && (bar == 0 || Holds(line.substr(0, bar), " \t'")) &&
         Holds(line.substr(bar), " \t");
}

// The difficulty is to tell VW text from a table whose separator is the bar.
bool IsVw(Lines lines, const ReaderOptions& options) {
  const size_t bar = lines.front().find('|');
  if (bar == kNoPlace) return false;
  std::string_view head = lines.front().substr(0, bar);
  const std::string_view label = TakeWord(head);
  const auto names_label = [&](std::string_view line) { return HasBarCell(line, options.label); };
  if (Holds(label, ",;\"") || names_label(lines.front())) return false;
  if (std::ranges::any_of(lines, HasVwValue)) return true;
  const bool plausible = label.starts_with('\'') || IsNumber(label) || IsEvidentLabel(label) ||
                         (label.empty() ? HasVwSpacing(lines.front()) : MeansMissing(label));
  const auto is_positive = [&](std::string_view line) {
    return EqualInAnyCase(TakeWord(line), options.positive);
  };
  return (plausible || std::ranges::any_of(lines, is_positive)) &&
         std::ranges::any_of(lines, HasVwSpacing);
}

}  // namespace

absl::Status CheckIsText(std::string_view head) {
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    return InvalidArgument("the text is UTF-16; save it as UTF-8, or pass --encoding utf-16");
  }
  const auto is_binary = [](unsigned char c) { return c < ' ' && !IsBlank(c); };
  if (std::ranges::any_of(head, is_binary) || head.starts_with("\x28\xb5\x2f\xfd") ||
      (head.starts_with("BZh") && head.find("1AY") == 4)) {
    return InvalidArgument(
        "this is neither UTF-8 text nor gzip; unpack it, or save it as CSV in UTF-8");
  }
  return absl::OkStatus();
}

bool StartsJson(std::string_view head) {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  head = Trimmed(head);
  // A list of objects is not JSON Lines, but that parser has the advice for it.
  if (head.starts_with('[')) head = Trimmed(head.substr(1));
  return head.starts_with('{');
}

Format DetectFormat(Sample sample, const ReaderOptions& options) {
  if (StartsJson(sample.text)) return Format::kJsonLines;
  std::vector<std::string_view> lines;
  while (const std::optional<std::string_view> line = sample.Take()) {
    if (!IsEmptyOrComment(Trimmed(*line))) lines.push_back(Trimmed(*line));
    if (lines.size() == kLinesToExamine) break;
  }
  if (lines.empty()) return Format::kCsv;
  // Something else stands above the objects. That parser will point to it.
  const auto is_object = [](std::string_view line) {
    return line.starts_with("{\"") && line.ends_with('}');
  };
  if (2 * std::ranges::count_if(lines, is_object) > std::ssize(lines)) return Format::kJsonLines;
  if (IsVw(lines, options)) return Format::kVw;
  return IsLibsvm(lines) ? Format::kLibsvm : Format::kCsv;
}

}  // namespace freshet
