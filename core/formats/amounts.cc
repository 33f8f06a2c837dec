#include "core/formats/amounts.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "core/formats/text.h"

namespace freshet {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto kCurrencies = std::to_array<std::string_view>(
    {"US$", "A$", "C$", "R$", "$",  "€",   "£",   "¥",   "₹",   "₩",
     "₽", "₺",  "zł", "Kč", "kr", "USD", "EUR", "GBP", "CHF", "JPY"});
constexpr auto kSpaces = std::to_array<std::string_view>({" ", "\u00a0", "\u202f"});
constexpr auto kSigns = std::to_array<std::string_view>({"-", "\u2212", "+"});
constexpr auto kPercent = std::to_array<std::string_view>({"%"});
constexpr auto kGroupMarks =
    std::to_array<std::string_view>({",", ".", " ", "'", "\u2019", "\u00a0", "\u202f"});

// Removes one of `words` from either end of `text`, and returns it.
std::string_view Strip(std::string_view& text, Words words) {
  if (text.empty() || (IsDigit(text.front()) && IsDigit(text.back()))) return {};
  for (const std::string_view word : words) {
    if (text.front() == word.front() && text.starts_with(word)) {
      text.remove_prefix(word.size());
      return word;
    }
    if (text.back() == word.back() && text.ends_with(word)) {
      text.remove_suffix(word.size());
      return word;
    }
  }
  return {};
}

size_t LeadingDigits(std::string_view text) {
  return std::ranges::find_if_not(text, IsDigit) - text.begin();
}

// `text` without its thousands separators, if they are where they belong.
std::string Ungrouped(std::string_view text, char decimal_mark) {
  const size_t first = LeadingDigits(text);
  std::string_view rest = text.substr(first);
  const auto* const mark =
      std::ranges::find_if(kGroupMarks, [&](auto each) { return rest.starts_with(each); });
  if (first == 0 || first > 3 || text.front() == '0' || mark == kGroupMarks.end() ||
      mark->front() == decimal_mark) {
    return std::string(text);
  }
  std::string digits(text.substr(0, first));
  size_t last = 0;
  while (rest.starts_with(*mark)) {
    rest.remove_prefix(mark->size());
    last = LeadingDigits(rest);
    if (last != 3 && !(last == 2 && *mark == ",")) break;  // India writes 12,34,567.
    digits += rest.substr(0, last);
    rest.remove_prefix(last);
  }
  return last == 3 ? digits.append(rest) : std::string(text);
}

}  // namespace

std::optional<Amount> ParseAmount(std::string_view text, char decimal_mark) {
  if (std::ranges::none_of(text, IsDigit)) return std::nullopt;
  if (text.starts_with('\'')) text.remove_prefix(1);  // How a spreadsheet is told "this is text".
  Amount amount;
  std::string_view sign;
  std::string_view percent;
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    Strip(text, kSpaces);
    if (amount.currency.empty()) amount.currency = Strip(text, kCurrencies);
    if (percent.empty()) percent = Strip(text, kPercent);
    // "50+" is a range.
    if (sign.empty() && !text.ends_with('+')) sign = Strip(text, kSigns);
    if (sign.empty() && text.starts_with('(') && text.ends_with(')')) {
      sign = "-";
      text = text.substr(1, text.size() - 2);
    }
  }
  if (text.empty() || !(IsDigit(text.front()) || text.front() == decimal_mark)) return std::nullopt;
  std::string plain = Ungrouped(text, decimal_mark);
  if (!percent.empty()) plain += "e-2";
  amount.value = ParseNumber(plain, decimal_mark);
  if (!sign.empty() && sign != "+") amount.value = -amount.value;
  return std::isfinite(amount.value) ? std::optional(amount) : std::nullopt;
}

}  // namespace freshet
