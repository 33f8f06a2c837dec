// Telling a file's format from its first lines.
#pragma once

#include <absl/status/status.h>

#include <string_view>

#include "core/formats/event_reader.h"
#include "core/formats/record_reader.h"

namespace freshet {

enum class Format { kCsv, kJsonLines, kLibsvm, kVw };

// How many of a file's first bytes the next two functions need.
inline constexpr size_t kHeadBytes = 8;

// Fails for UTF-16 and for binary files such as archives and workbooks.
absl::Status CheckIsText(std::string_view head);

bool StartsJson(std::string_view head);

// Text that is none of the other formats is taken for CSV.
Format DetectFormat(Sample sample, const ReaderOptions& options);

}  // namespace freshet
