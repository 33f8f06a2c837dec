#include "core/formats/row_ids.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/formats/text.h"

namespace freshet {
namespace {

using Cells = std::span<const std::string_view>;

// Fewer values can differ, or count up, by chance.
constexpr size_t kFewestRows = 20;

constexpr auto kIdNames = std::to_array<std::string_view>(
    {"id", "uuid", "guid", "row_id", "rowid", "event_id", "unnamed: 0"});

// Things that come back, though perhaps not within the sample.
constexpr auto kRecurring =
    std::to_array<std::string_view>({"user", "customer", "client", "member", "account", "visitor",
                                     "device", "session", "item", "product"});

bool AllDiffer(Cells cells) {
  absl::flat_hash_set<std::string_view> seen;
  return std::ranges::all_of(cells,
                             [&](std::string_view cell) { return seen.insert(cell).second; });
}

// order_id, orderId or OrderID, but not paid.
bool EndsWithId(std::string_view name) {
  for (const std::string_view word : {"uuid", "guid", "id"}) {
    if (name.size() <= word.size()) continue;
    const size_t start = name.size() - word.size();
    if (!EqualInAnyCase(name.substr(start), word)) continue;
    return !absl::ascii_isalpha(name[start - 1]) ||
           (absl::ascii_islower(name[start - 1]) && absl::ascii_isupper(name[start]));
  }
  return false;
}

// A UUID or a digest.
bool IsLongHex(std::string_view cell) {
  return cell.size() >= 24 &&
         std::ranges::all_of(cell, [](char c) { return absl::ascii_isxdigit(c) || c == '-'; });
}

// Whether the cells are whole numbers after one prefix ("17", "A-0017") of which most are next to
// another: in any order, and with some rows left out.
bool IsCounter(Cells cells) {
  const std::string_view prefix = cells[0].substr(0, cells[0].find_first_of("0123456789"));
  std::vector<double> numbers;
  for (const std::string_view cell : cells) {
    if (!cell.starts_with(prefix)) return false;
    numbers.push_back(ParseNumber(cell.substr(prefix.size())));
    if (numbers.back() != std::floor(numbers.back())) return false;
  }
  std::ranges::sort(numbers);
  size_t neighbours = 0;
  for (size_t i = 1; i < numbers.size(); ++i) neighbours += numbers[i] == numbers[i - 1] + 1;
  return 2 * neighbours > numbers.size();
}

}  // namespace

bool IsRowId(std::string_view name, Cells cells, bool whole_file) {
  if (cells.empty() || !AllDiffer(cells)) return false;
  const std::string lower = absl::AsciiStrToLower({name.data(), name.size()});
  if (std::ranges::count(kIdNames, lower) > 0) return true;
  if (cells.size() < kFewestRows) return false;
  if (IsCounter(cells)) return true;
  const auto is_in_name = [&](std::string_view word) { return lower.find(word) != lower.npos; };
  if (!whole_file && std::ranges::any_of(kRecurring, is_in_name)) return false;
  return EndsWithId(name) || std::ranges::all_of(cells, IsLongHex);
}

}  // namespace freshet
