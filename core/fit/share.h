// Opening one part of a file, for a group whose members each read their own.
#pragma once

#include "core/formats/event_reader.h"

namespace freshet::fit {

// The events of part `rank` of `size`. The parts, in order, are the file's events.
//
// A plain file is cut at line ends into runs of about equal bytes. Every member also reads its
// first megabyte or so, which holds the header and decides the columns' types. A compressed or
// small file cannot be cut so: each member parses all of it and keeps its part.
absl::StatusOr<std::unique_ptr<EventReader>> OpenShare(const std::string& path,
                                                       const ReaderOptions& options, int rank,
                                                       int size);

}  // namespace freshet::fit
