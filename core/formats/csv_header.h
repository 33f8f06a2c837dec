// Finding a CSV file's separator and header.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "core/formats/event_reader.h"
#include "core/formats/record_reader.h"

namespace freshet {

struct CsvHeader {
  std::vector<std::string> names;  // None if the file has no rows. Distinct, unless empty.
  std::string text;                // The row as written. Empty if there is none.
  size_t records = 0;              // How many records it and the titles above it take.
};

// The separator that gives a row with the label's name, or else the most regular table.
char FindSeparator(Sample sample, const ReaderOptions& options);

// The name of a column in a file with no header: "column1" for index 0.
std::string NumberedName(size_t index);

// Takes the header, if there is one, and all that is above the table from `sample`.
absl::StatusOr<CsvHeader> TakeHeader(Sample& sample, const ReaderOptions& options);

}  // namespace freshet
