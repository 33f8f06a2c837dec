// Deciding what each column holds: from the options, else from the model, else from the sample.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/column.h"
#include "core/formats/event_reader.h"

namespace freshet {

struct SampledColumn {
  std::string name;
  std::vector<std::string_view> cells;       // Without empty ones.
  Column::Kind stated = Column::kUndecided;  // By the file itself, as JSON does.
  bool is_feature = true;                    // Otherwise only its decimal mark is decided.
};

// Undecided if all the cells are missing values. A column that is evidently meant to hold numbers
// or dates has that kind even if some cells cannot be read so, and reading those is an error.
Column::Kind KindOfCells(std::span<const std::string_view> cells);

// Whether some cell is a number with a point or comma in it.
bool HasFraction(std::span<const std::string_view> cells);

// `separator` hints at the decimal mark. `whole_file` says that the sample is all there is.
absl::StatusOr<std::vector<Column>> DecideColumns(std::span<const SampledColumn> sampled,
                                                  char separator, bool whole_file,
                                                  const ReaderOptions& options);

}  // namespace freshet
