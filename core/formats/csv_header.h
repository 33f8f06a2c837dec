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
  std::string text;                // The row as written.
  size_t records = 0;              // How many records it and the titles above it take.
};

// The separator that gives a row with the label's name, or else the most regular table.
char FindSeparator(Sample sample, const ReaderOptions& options);

// Takes the header, and all above it, from `sample`. Fails if the table starts with data.
absl::StatusOr<CsvHeader> TakeHeader(Sample& sample, const ReaderOptions& options);

}  // namespace freshet
