#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "freshet/features.h"
#include "freshet/v1/events.pb.h"

namespace freshet {
inline namespace client {

// Packs events into columns, the fastest form to send, for BatchWriter::Write and
// Client::PredictColumns. Keep one builder for many batches: it reuses its memory, and remembers
// which names are numbers and which are categories. For one thread at a time.
//
// An event that the server would refuse for its own content is refused here, and the batch keeps
// the events before it.
class ColumnBuilder {
 public:
  // Stands for a feature's full name ("user.age") until the batch is taken.
  using Field = uint32_t;

  // Adds a whole event. A label is needed to observe, but not to predict.
  absl::Status Add(const Features& features, std::optional<bool> label = std::nullopt,
                   const EventOptions& options = {});

  // The fast way to add an event: its values in any order, then EndEvent, which reports any fault
  // in them. A missing value is simply not given. Several categories under one field make a set.
  Field Intern(std::string_view name);
  void AddNumber(Field field, double value);
  void AddCategory(Field field, std::string_view value);
  void AddSparse(std::string_view name, double value);
  void AddSparse(std::span<const std::pair<std::string_view, double>> entries);
  absl::Status EndEvent(std::optional<bool> label = std::nullopt, double weight = 1,
                        std::string_view id = {});

  // The number of events in the batch.
  size_t size() const { return size_; }

  // Whether every event has a label.
  bool labeled() const { return labels_.size() == size_; }

  // Whether the batch has reached a good size to send. It can go on growing to the server's limits.
  bool full() const;

  // Returns the batch and starts an empty one. The values of an event not yet ended are dropped.
  v1::Columns Take();

 private:
  enum class Kind : uint8_t { kUnknown, kNumber, kCategory };

  // Strings laid end to end.
  class Strings {
   public:
    void Append(std::string_view text);

    // The names of entries, which have this many bytes in all.
    void AppendNames(std::span<const std::pair<std::string_view, double>> entries, size_t bytes);

    void Truncate(size_t count);
    void MoveTo(v1::PackedStrings& packed);
    size_t count() const { return lengths_.size(); }

   private:
    std::vector<char> buffer_;  // The first `used_` bytes hold the strings.
    size_t used_ = 0;
    std::vector<uint32_t> lengths_;
  };

  struct Column {
    Kind kind = Kind::kUnknown;
    uint32_t count = 0;
    std::vector<uint32_t> rows;  // Empty while value i belongs to event i.
    std::vector<double> numbers;
    Strings categories;
    std::string name;
  };

  // What the limits on an event and a batch count.
  struct Load {
    size_t values = 0;
    size_t text_bytes = 0;
  };

  void AddFeatures(const Features& features, const std::string& prefix, int depth);
  bool Place(Field field, Kind kind);
  bool PlaceIrregular(Field field, Kind kind);
  void Refuse(std::string_view name, std::string_view fault);
  absl::Status CheckEvent(double weight, std::string_view id) const;
  void DropEvent();
  void MoveColumn(Column& from, v1::Column& to) const;

  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, Field> fields_;
  uint32_t size_ = 0;
  Load load_;
  std::vector<uint8_t> labels_;

  // These four stop at the last event or entry that differs from the default; Take pads them.
  std::vector<double> weights_;
  std::vector<std::string> ids_;
  std::vector<uint32_t> sparse_counts_;
  std::vector<float> sparse_values_;
  Strings sparse_names_;

  // The event being added.
  Load load_before_event_;
  size_t sparse_before_event_ = 0;
  std::vector<Field> new_in_event_;  // The fields whose kind it decided.
  absl::Status fault_;
};

}  // namespace client
}  // namespace freshet
