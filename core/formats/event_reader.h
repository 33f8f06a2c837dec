#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/features/event_sink.h"
#include "core/formats/byte_source.h"

namespace freshet {

struct ReaderOptions {
  // "csv" (any separator), "jsonl", "libsvm" or "vw". Empty: found from the content.
  std::string format;

  // The column or key that holds the label. It is never a feature.
  std::string label = "label";

  // The label value that means yes, where that is not evident.
  std::string positive;

  // The column or key that holds the importance weight, and the event id. Empty for none.
  std::string weight;
  std::string id;

  // Columns to read as categories even if they look like numbers.
  std::vector<std::string> categorical;

  // The same, for names that a model declares. Unlike those above, the file need not have them.
  std::vector<std::string> model_categorical;

  // False to predict: labels may then be absent, and are not interpreted.
  bool need_labels = true;
};

// For reading past events.
class DiscardingSink final : public EventSink {
 public:
  Field Intern(std::string_view /*name*/) override { return 0; }
  void AddNumber(Field /*field*/, double /*value*/) override {}
  void AddCategory(Field /*field*/, std::string_view /*value*/) override {}
  void AddSparse(std::string_view /*name*/, double /*value*/) override {}
  absl::Status EndEvent(const Outcome& /*outcome*/) override { return absl::OkStatus(); }
};

// Streams the events of a file in constant memory. For one thread at a time.
class EventReader {
 public:
  // Opens a plain or gzip file; "-" is standard input.
  static absl::StatusOr<std::unique_ptr<EventReader>> Open(const std::string& path,
                                                           const ReaderOptions& options);

  // The same for bytes from anywhere. `name` stands for them in messages.
  static absl::StatusOr<std::unique_ptr<EventReader>> Open(std::unique_ptr<ByteSource> source,
                                                           const std::string& name,
                                                           const ReaderOptions& options);

  virtual ~EventReader() = default;

  // Passes up to `max_events` (at least 1) events to `sink` and returns how many: 0 only at the
  // end. It stops early after about a megabyte of text, so that one call always fits a batch, and
  // when a pipe has nothing more for now. No field is kept from one call to the next. An error
  // names the file and line; the events before that line have reached the sink, perhaps followed
  // by values of an event that is never ended, and the reader is then spent.
  virtual absl::StatusOr<size_t> Read(size_t max_events, EventSink& sink) = 0;

  // The share of the file read so far, in [0, 1], or nothing for a pipe.
  virtual std::optional<double> Progress() const = 0;
};

}  // namespace freshet
