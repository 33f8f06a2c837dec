#include "core/formats/text.h"

#include <absl/strings/match.h>
#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/base/flatten.h"

namespace freshet {

std::string_view TakeWord(std::string_view& text) {
  text = Trimmed(text);
  const std::string_view word(text.begin(), std::ranges::find_if(text, IsBlank));
  text.remove_prefix(word.size());
  return word;
}

bool EqualInAnyCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

bool IsAmong(std::string_view name, std::span<const std::string> names) {
  return std::ranges::any_of(names, [&](auto& other) { return EqualInAnyCase(name, other); });
}

bool MeansMissing(std::string_view text) {
  static constexpr auto kSpellings = std::to_array<std::string_view>(
      {"", "NA", "N/A", "#N/A", "<NA>", "null", "NaN", "NaT", "None", "?", "-", "\\N"});
  return std::ranges::any_of(kSpellings,
                             [&](std::string_view word) { return EqualInAnyCase(text, word); });
}

FRESHET_FLATTEN [[gnu::noinline]] double ParseNumber(std::string_view text, char decimal_mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  double value = 0;
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  const bool whole = result.ec != std::errc::invalid_argument && result.ptr == end;
  return whole ? value : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace freshet
