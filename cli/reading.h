// What the commands that read a file of events share: fitting it to a model, and telling the user
// how it was read.
#pragma once

#include <string>

#include "core/formats/event_reader.h"
#include "freshet/v1/config.pb.h"

namespace freshet::cli {

// `options`, for a model with these settings.
ReaderOptions WithSettings(ReaderOptions options, const v1::ModelConfig& config);

// The same where the settings are the command's own flags, so the file must have their categories.
ReaderOptions WithOwnSettings(ReaderOptions options, const v1::ModelConfig& config);

// Lists the columns by type on stderr, if that is a terminal.
void ShowColumns(const EventReader& reader);

// The same as a JSON list of objects with "name", "type" and perhaps "feature".
std::string ColumnsJson(const EventReader& reader);

// Names on stderr any columns that cannot affect the model's answers.
void WarnOfNewColumns(const EventReader& reader);

// Says on stderr if the events that were read came sorted by label.
void WarnIfSorted(const EventReader& reader);

}  // namespace freshet::cli
