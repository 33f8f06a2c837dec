// One parser per file format.
#pragma once

#include <absl/status/statusor.h>

#include <limits>
#include <memory>
#include <string_view>

#include "core/features/event_sink.h"
#include "core/formats/event_reader.h"
#include "core/formats/labels.h"
#include "core/formats/record_reader.h"

namespace freshet {

// Is given each record of a file in turn, from the first.
class RecordParser {
 public:
  virtual ~RecordParser() = default;

  // Adds the values of a padded record to `sink` and fills `outcome`, whose id is valid until the
  // next call. The caller ends the event. Returns false if the record holds no event.
  virtual absl::StatusOr<bool> Parse(std::string_view record, EventSink& sink,
                                     Outcome& outcome) = 0;

  // Drops the fields it has had from the sink.
  virtual void ForgetFields() = 0;

  virtual std::vector<ColumnReport> Columns() const { return {}; }
};

// A sink's field, asked for when it is first needed.
class LazyField {
 public:
  EventSink::Field Get(std::string_view name, EventSink& sink) {
    if (field_ == kUnknown) [[unlikely]] {
      field_ = sink.Intern(name);
    }
    return field_;
  }

  bool known() const { return field_ != kUnknown; }
  void Forget() { field_ = kUnknown; }

 private:
  static constexpr EventSink::Field kUnknown = std::numeric_limits<EventSink::Field>::max();
  EventSink::Field field_ = kUnknown;
};

// In LIBSVM and VW text.
inline bool IsEmptyOrComment(std::string_view trimmed_line) {
  return trimmed_line.empty() || trimmed_line.front() == '#';
}

using ParserOrError = absl::StatusOr<std::unique_ptr<RecordParser>>;

// `options` and `labels` must outlive the parser; the sample need not. A CSV sample's dialect has
// its separator.
ParserOrError MakeCsvParser(Sample sample, const ReaderOptions& options, Labels& labels);
ParserOrError MakeJsonParser(Sample sample, const ReaderOptions& options, Labels& labels);
ParserOrError MakeLibsvmParser(const ReaderOptions& options, Labels& labels);
ParserOrError MakeVwParser(Sample sample, const ReaderOptions& options, Labels& labels);

}  // namespace freshet
