// A CSV column or JSON key, and how its text becomes features.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/features/event_sink.h"
#include "core/formats/dates.h"
#include "core/formats/event_reader.h"
#include "core/formats/record_parser.h"

namespace freshet {

struct Column {
  enum Kind : uint8_t { kUndecided, kNumber, kCategory, kDate, kRowId, kUnknown, kUnknownAndEmpty };

  // Adds the features of a trimmed cell, which may be missing, or says why it does not fit. The
  // first value decides a kind that is still open.
  absl::Status Add(std::string_view cell, EventSink& sink);

  // The value of a cell that is not missing, in any format that the decimal mark allows.
  absl::StatusOr<double> NumberIn(std::string_view cell);

  bool left_out() const { return kind >= kRowId; }

  EventSink::Field Field(EventSink& sink) { return fields[0].Get(feature, sink); }
  void ForgetFields() { fields = {}; }

  ColumnReport Report() const;

  Kind kind = kUndecided;
  char decimal_mark = '.';    // For plain numbers. 0 if a point is as doubtful as a comma.
  bool mark_is_sure = false;  // Otherwise, a cell that could be read with either is an error.
  bool na_is_code = false;    // "NA" stands among codes such as "EU" or "NO", so it is one too.
  bool imposed = false;       // The kind comes from an option or the model, not from the sample.
  bool new_to_model = false;  // The model has learned events, but none with this feature.
  std::array<LazyField, 5> fields;  // Its own, and those of a date's parts.
  std::string name;                 // As in the file,
  std::string feature;              // and as the model spells it.
  std::string_view currency;
  DateReader dates;
};

// Only exact spellings are missing in a text column, where "None", "Nan" or "-" can be a value.
inline constexpr auto kMissingText = std::to_array<std::string_view>(
    {"NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "NaN", "nan", "?", "\\N"});
inline constexpr auto kBools = std::to_array<std::string_view>({"true", "false"});

}  // namespace freshet
