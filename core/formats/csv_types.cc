#include "core/formats/csv_types.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "core/base/status.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

// What spreadsheets put before or after a number: currencies, signs and spaces.
constexpr auto kOrnaments = std::to_array<std::string_view>(
    {"$",  "€",  "£",  "¥",  "₹",      "₩",   "₽", "₺",      "zł",    "Kč",
     "kr", "A$", "C$", "R$", "US$",    "USD", "EUR", "GBP",    "CHF",   "JPY",
     "%",  "(",  ")",  "-",  "\u2212", "'",   " ",   "\u00a0", "\u202f"});
constexpr auto kGroupMarks =
    std::to_array<std::string_view>({",", ".", " ", "'", "\u2019", "\u00a0", "\u202f"});

size_t LeadingDigits(std::string_view text) {
  return std::ranges::find_if_not(text, IsDigit) - text.begin();
}

// 1,234 or 12 345 678,9: digits in threes, and perhaps a fraction after another mark.
bool IsGrouped(std::string_view text, std::string_view mark) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const size_t first = LeadingDigits(text);
  if (first == 0 || first > 3 || text.front() == '0') return false;
  text.remove_prefix(first);
  size_t last = 0;
  while (text.starts_with(mark)) {
    text.remove_prefix(mark.size());
    last = LeadingDigits(text);
    if (last != 3 && !(last == 2 && mark == ",")) return false;  // India writes 12,34,567.
    text.remove_prefix(last);
  }
  return last == 3 && (text.empty() || ((text.front() == '.' || text.front() == ',') &&
                                        LeadingDigits(text.substr(1)) == text.size() - 1));
}

std::string_view WithoutOrnaments(std::string_view text) {
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view ornament : kOrnaments) {
      if (text.starts_with(ornament.front()) && text.starts_with(ornament)) {
        text.remove_prefix(ornament.size());
      }
      if (text.ends_with(ornament.back()) && text.ends_with(ornament)) {
        text.remove_suffix(ornament.size());
      }
    }
  }
  return text;
}

// Whether a person would take the cell for a number, however it is formatted.
bool LooksNumeric(std::string_view cell) {
  if (!std::isnan(ParseNumber(cell))) return true;
  const std::string_view bare = WithoutOrnaments(cell);
  return IsNumber(bare) || std::isfinite(ParseNumber(bare, ',')) ||
         std::ranges::any_of(kGroupMarks, [&](auto mark) { return IsGrouped(bare, mark); });
}

// Whether some cell has `mark` where it can only be a decimal mark.
bool ShowsDecimalMark(std::span<const std::string> cells, char mark) {
  return std::ranges::any_of(cells, [&](const std::string& cell) {
    return cell.find(mark) != std::string::npos && std::isfinite(ParseNumber(cell, mark)) &&
           !IsGrouped(cell, {&mark, 1});
  });
}

// 950 beside 1.200, as a spreadsheet that separates with semicolons writes whole numbers.
bool MayGroupWithPoints(std::span<const std::string> cells) {
  const auto is_whole = [](const std::string& cell) { return LeadingDigits(cell) == cell.size(); };
  const auto is_grouped = [](const std::string& cell) { return IsGrouped(cell, "."); };
  return std::ranges::any_of(cells, is_whole) && std::ranges::any_of(cells, is_grouped);
}

bool IsTwoLetterCode(const std::string& cell) {
  return cell.size() == 2 && cell != "NA" && std::ranges::all_of(cell, absl::ascii_isupper);
}

}  // namespace

ColumnType::Kind DecideKind(std::span<const std::string> cells) {
  std::vector<std::string_view> numbers;
  std::vector<std::string_view> words;
  for (const std::string& cell : cells) {
    if (MeansMissing(cell)) continue;
    (LooksNumeric(cell) ? numbers : words).push_back(cell);
    if (2 * words.size() >= cells.size()) return ColumnType::kCategory;
  }
  if (numbers.empty() && words.empty()) return ColumnType::kUndecided;

  // Ages such as 21, 26 and "50plus" are categories. Measurements with a stray word are not.
  const auto has_mark = [](std::string_view cell) {
    return cell.find_first_of(".,") != std::string_view::npos;
  };
  const auto distinct = [](const std::vector<std::string_view>& values) {
    return absl::flat_hash_set<std::string_view>(values.begin(), values.end()).size();
  };
  const bool words_are_strays =
      numbers.size() > words.size() &&
      (numbers.size() >= 19 * words.size() || std::ranges::any_of(numbers, has_mark) ||
       distinct(numbers) >= 10 * distinct(words));
  return words_are_strays ? ColumnType::kNumber : ColumnType::kCategory;
}

std::vector<ColumnType> DecideTypes(std::span<const std::vector<std::string>> columns,
                                    char separator) {
  std::vector<ColumnType> types(columns.size());
  std::vector<size_t> unmarked;
  bool points = false;
  bool commas = false;
  for (size_t i = 0; i < columns.size(); ++i) {
    types[i].kind = DecideKind(columns[i]);
    types[i].na_is_code = std::ranges::any_of(columns[i], IsTwoLetterCode);
    if (types[i].kind == ColumnType::kCategory || separator == ',') continue;
    if (ShowsDecimalMark(columns[i], '.')) {
      points = true;
    } else if (ShowsDecimalMark(columns[i], ',')) {
      commas = true;
      types[i].decimal_mark = ',';
    } else {
      unmarked.push_back(i);
    }
  }
  for (const size_t i : unmarked) {
    if (!points && (commas || (separator == ';' && MayGroupWithPoints(columns[i])))) {
      types[i].decimal_mark = ',';
    }
  }
  return types;
}

absl::Status NotANumber(std::string_view name, std::string_view cell, char decimal_mark) {
  const std::string where =
      fmt::format("column {} holds numbers, but {}", Quoted(name), Quoted(cell));
  if (std::isinf(ParseNumber(cell, decimal_mark))) {
    return InvalidArgument("{} is infinite; write a finite number or leave the cell empty", where);
  }
  const std::string otherwise =
      fmt::format("or pass --categorical {} to read the column as categories", Quoted(name));
  if (LooksNumeric(cell)) {
    return InvalidArgument(
        "{} has a thousands separator, a currency or other sign, or an ambiguous decimal mark; "
        "save plain numbers such as 1234{}5, {}",
        where, decimal_mark, otherwise);
  }
  return InvalidArgument("{} is not one; correct or empty the cell, {}", where, otherwise);
}

}  // namespace freshet
