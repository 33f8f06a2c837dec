#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/features/event_sink.h"
#include "core/formats/byte_source.h"

namespace freshet {

// What a model has learned a name as. The first three match v1::Model::FeatureKind and FieldKind.
// Only a reader finds kDate, from the features of its parts.
enum class LearnedAs : uint8_t { kNothing, kNumber, kCategory, kDate };

struct ReaderOptions {
  // "csv" (any separator), "jsonl", "libsvm" or "vw". Empty: found from the content.
  std::string format;

  // A name that iconv knows. Empty: UTF-8.
  std::string encoding;

  // Names for the columns of a CSV file, in place of its header if it has one.
  std::vector<std::string> columns;

  // "point" or "comma", and "dmy", "mdy" or "ymd". Empty: found from the content.
  std::string decimal;
  std::string date_order;

  // The column or key that holds the label. It is never a feature.
  std::string label = "label";

  // The label value that means yes, where that is not evident.
  std::string positive;

  // The column or key that holds the importance weight, and the event id. Empty for none.
  std::string weight;
  std::string id;

  // Columns to read as categories, and as numbers, whatever they look like.
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;

  // The names that the model's settings make categories, all that they mention, and those that they
  // ignore. Unlike those above, the file need not have them.
  std::vector<std::string> model_categorical;
  std::vector<std::string> model_names;
  std::vector<std::string> model_ignored;

  // What the model has learned each name as. Empty if it has learned nothing. Open and Read call
  // it.
  std::function<absl::StatusOr<std::vector<LearnedAs>>(std::span<const std::string>)> ask_model;

  // Gives the events in an order that the seed decides. The first Read then reads and checks the
  // whole file, and holds it in at most this many bytes.
  bool shuffle = false;
  uint64_t shuffle_seed = 1;
  uint64_t max_shuffle_bytes = uint64_t{2} << 30;

  // Otherwise row ids are left out, and so, to predict, are columns that the model has not learned.
  // The candidates for a page all differ and yet come again, and may be new.
  bool keep_all_columns = false;

  // False to predict: labels may then be absent, and are not interpreted.
  bool need_labels = true;
};

struct ColumnReport {
  std::string name;

  // "number", "category", "date", "empty" (so far), "row id", "unknown" (to the model), "label",
  // "weight" or "event id".
  std::string type;

  std::string feature;  // Its name in the model. Empty if it gives no feature.
};

// The labels read so far.
struct LabelRuns {
  uint64_t events = 0;
  uint64_t yes = 0;
  uint64_t runs = 0;  // Stretches of equal labels.

  // Whether there are too many events of each class for their two runs to be chance.
  bool sorted() const { return runs == 2 && yes >= 10 && events - yes >= 10; }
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

// Streams the events of a file in constant memory, unless it shuffles them. For one thread at a
// time.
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

  // How the columns or keys in the sample are read. VW text lists only its numbers.
  virtual std::vector<ColumnReport> Columns() const { return {}; }

  virtual LabelRuns Runs() const { return {}; }
};

}  // namespace freshet
