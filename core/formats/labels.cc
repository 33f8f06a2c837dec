#include "core/formats/labels.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/features/canonical.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr size_t kMostSpellings = 8;

// The same text for all spellings of a value: "1" for 1.0, +1, Yes and TRUE.
std::string Canonical(std::string_view text) {
  std::string word = CanonicalText(text);
  absl::AsciiStrToLower(&word);
  if (word == "yes" || word == "true") return "1";
  if (word == "no" || word == "false") return "0";
  for (const char mark : {'.', ','}) {
    const double number = ParseNumber(word, mark);
    if (std::isfinite(number)) return number == 0 ? "0" : fmt::format("{}", number);
  }
  return word;
}

}  // namespace

bool IsEvidentLabel(std::string_view text) {
  const std::string value = Canonical(text);
  return value == "1" || value == "0" || value == "-1";
}

Labels::Labels(std::string_view positive)
    : positive_(positive), yes_(positive.empty() ? "1" : Canonical(positive)) {}

absl::StatusOr<bool> Labels::ParseNew(std::string_view text) {
  const std::string value = Canonical(text);
  const bool label = value == yes_;
  // "None" is a fair name for the class that is not the positive one.
  const bool names_class = label || (!positive_.empty() && value == "none");
  if (!names_class && MeansMissing(value)) {
    return InvalidArgument("the label is missing; fill it in or remove the row");
  }
  const auto is_same = [&](const std::string& other) { return Canonical(other) == value; };
  if (seen_.size() <= kMostSpellings && std::ranges::none_of(seen_, is_same)) {
    seen_.emplace_back(text);
  }
  if (refused()) return false;

  if (!label && !no_ && (!positive_.empty() || IsEvidentLabel(value))) no_ = value;
  if (!label && no_ != value) {
    refused_ = text;
    return Refusal();
  }
  if (IsShort(text)) short_[ShortIndex(text)] = label;
  if (accepted_.size() < kMostSpellings) accepted_.push_back({std::string(text), label});
  return label;
}

absl::Status Labels::Refusal() const {
  std::vector<std::string> values(seen_.size());
  std::ranges::transform(seen_, values.begin(), Quoted);
  if (values.size() > kMostSpellings) values.back() = "...";
  const std::string seen = fmt::format("values seen: {}", fmt::join(values, ", "));
  const std::string label = Quoted(refused_.value_or(""));
  if (seen_.size() > 2) {
    return InvalidArgument(
        "the label {} is one of more than two classes ({}); a label is yes or no, so correct the "
        "values or choose another column with --label",
        label, seen);
  }
  if (!positive_.empty()) {
    return InvalidArgument("no label so far is {} ({}); give one of them to --positive",
                           Quoted(positive_), seen);
  }
  return InvalidArgument(
      "cannot tell whether the label {} means yes or no ({}); name the one that means yes with "
      "--positive VALUE",
      label, seen);
}

}  // namespace freshet
