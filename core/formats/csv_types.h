// Deciding whether a CSV column holds numbers or categories.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

struct ColumnType {
  enum Kind : uint8_t { kUndecided, kNumber, kCategory };

  Kind kind = kUndecided;
  char decimal_mark = '.';
  bool na_is_code = false;  // "NA" stands among codes such as "EU" or "NO", so it is one too.
};

// Undecided if all the cells are missing values. A column that is evidently meant to hold numbers
// is kNumber even if some cells cannot be read as such, so that reading them is an error.
ColumnType::Kind DecideKind(std::span<const std::string> cells);

// The type of each column of a file, from its sampled cells.
std::vector<ColumnType> DecideTypes(std::span<const std::vector<std::string>> columns,
                                    char separator);

// Why `cell` does not fit the numeric column `name`, and what to do about it.
absl::Status NotANumber(std::string_view name, std::string_view cell, char decimal_mark);

}  // namespace freshet
