#include "freshet/column_builder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "client/input_limits.h"

namespace freshet {
inline namespace client {
namespace {

// A batch of this size costs little per call and still fits a processor's cache.
constexpr size_t kFullEvents = 8192;
constexpr size_t kFullBytes = size_t{512} << 10;

// Names are remembered from batch to batch, unless they keep changing and pass this number.
constexpr size_t kMaxKeptColumns = 10'000;

// The most that a message spends, apart from text, on a value (a double and its row), an event
// (label, weight, sparse count and id length) and a column.
constexpr size_t kValueBytes = 11;
constexpr size_t kEventBytes = 15;
constexpr size_t kColumnBytes = 32;

// Leaves room in a message for the model's name, the batch's id and framing.
constexpr size_t kMaxBatchBytes = input::kMaxMessageBytes - 4096;

template <typename T, typename Values>
void CopyPadded(const Values& values, size_t size, T padding,
                google::protobuf::RepeatedField<T>& field) {
  if (values.empty()) return;
  field.Add(values.begin(), values.end());
  field.Resize(size, padding);
}

// A call of memcpy costs more than most texts do.
inline char* CopyText(std::string_view text, char* to) {
  const size_t size = text.size();
  const auto both_ends = [&](size_t width) {
    std::memcpy(to, text.data(), width);
    std::memcpy(to + size - width, text.data() + size - width, width);
  };
  if (size >= 8 && size <= 16) {
    both_ends(8);
  } else if (size >= 4 && size < 8) {
    both_ends(4);
  } else {
    std::copy(text.begin(), text.end(), to);
  }
  return to + size;
}

}  // namespace

void ColumnBuilder::Strings::AppendNames(
    std::span<const std::pair<std::string_view, double>> entries, size_t bytes) {
  if (buffer_.size() - used_ < bytes) buffer_.resize(2 * (used_ + bytes));
  lengths_.resize(lengths_.size() + entries.size());
  uint32_t* length = lengths_.data() + lengths_.size() - entries.size();
  char* end = buffer_.data() + std::exchange(used_, used_ + bytes);
  for (const auto& entry : entries) {
    *length++ = entry.first.size();
    end = CopyText(entry.first, end);
  }
}

inline void ColumnBuilder::Strings::Append(std::string_view text) {
  if (buffer_.size() - used_ < text.size()) [[unlikely]] {
    buffer_.resize(2 * (used_ + text.size()));
  }
  CopyText(text, buffer_.data() + used_);
  used_ += text.size();
  const uint32_t length = text.size();
  lengths_.push_back(length);
}

void ColumnBuilder::Strings::Truncate(size_t count) {
  for (; lengths_.size() > count; lengths_.pop_back()) used_ -= lengths_.back();
}

void ColumnBuilder::Strings::MoveTo(v1::PackedStrings& packed) {
  packed.mutable_data()->assign(std::string_view(buffer_.data(), used_));
  packed.mutable_lengths()->Add(lengths_.begin(), lengths_.end());
  used_ = 0;
  lengths_.clear();
}

absl::Status ColumnBuilder::Add(const Features& features, std::optional<bool> label,
                                const EventOptions& options) {
  AddFeatures(features, "", 1);
  for (const auto& [name, value] : options.sparse) AddSparse(name, value);
  return EndEvent(label, options.weight, options.id);
}

void ColumnBuilder::AddFeatures(const Features& features, const std::string& prefix, int depth) {
  for (const Feature& feature : features) {
    const auto field = [&] {
      return prefix.empty() ? Intern(feature.name) : Intern(prefix + feature.name);
    };
    const FeatureValue::Variant* value = &feature.value.get();
    if (const auto* number = std::get_if<double>(value)) {
      AddNumber(field(), *number);
    } else if (const auto* category = std::get_if<std::string>(value)) {
      AddCategory(field(), *category);
    } else if (const auto* flag = std::get_if<bool>(value)) {
      AddCategory(field(), *flag ? "true" : "false");
    } else if (const auto* set = std::get_if<FeatureValue::Set>(value)) {
      const Field set_field = field();
      for (const std::string& member : *set) AddCategory(set_field, member);
    } else if (const auto* nested = std::get_if<Features>(value)) {
      if (depth > input::kMaxNesting) return Refuse(prefix + feature.name, "nests too deeply");
      AddFeatures(*nested, prefix + feature.name + ".", depth + 1);
    }
  }
}

ColumnBuilder::Field ColumnBuilder::Intern(std::string_view name) {
  const auto [entry, added] =
      fields_.try_emplace(absl::string_view(name.data(), name.size()), columns_.size());
  if (added) columns_.emplace_back().name = name;
  return entry->second;
}

// Makes the column's next value belong to the current event, or refuses the event.
inline bool ColumnBuilder::Place(Field field, Kind kind) {
  Column& column = columns_[field];
  const bool regular = column.kind == kind && column.count > 0;
  if (regular && !column.rows.empty() && column.rows.back() != size_) {
    column.rows.push_back(size_);
  } else if (!(regular && column.rows.empty() && column.count == size_)) [[unlikely]] {
    if (!PlaceIrregular(field, kind)) return false;
  }
  ++column.count;
  ++load_.values;
  return true;
}

// Handles a column's first value, its first gap, a set, and every fault.
bool ColumnBuilder::PlaceIrregular(Field field, Kind kind) {
  Column& column = columns_[field];
  const auto refuse = [&](std::string_view fault) {
    Refuse(column.name, fault);
    return false;
  };
  if (column.kind == Kind::kUnknown) {
    if (column.name.size() > input::kMaxNameBytes) {
      return refuse(fmt::format("has a name of over {} bytes", input::kMaxNameBytes));
    }
    if (!input::IsUtf8(column.name)) return refuse("has a name that is not UTF-8");
    column.kind = kind;
    new_in_event_.push_back(field);
  }
  if (column.kind != kind) {
    return refuse(
        "is both a number and a category; leave out missing values, or give it as a string every "
        "time (in a file, declare it with --categorical)");
  }
  const bool repeated = column.rows.empty() ? column.count > size_ : column.rows.back() == size_;
  if (repeated && kind == Kind::kNumber) return refuse("has two numbers in one event");

  if (column.count == 0) load_.text_bytes += column.name.size() + kColumnBytes;
  if (column.rows.empty()) {
    if (column.count == size_) return true;
    column.rows.resize(column.count);
    std::iota(column.rows.begin(), column.rows.end(), 0);
  }
  column.rows.push_back(size_);
  return true;
}

void ColumnBuilder::AddNumber(Field field, double value) {
  if (!std::isfinite(value)) [[unlikely]] {
    return Refuse(columns_[field].name, "is NaN or infinite; leave out a missing value");
  }
  if (Place(field, Kind::kNumber)) columns_[field].numbers.push_back(value);
}

void ColumnBuilder::AddCategory(Field field, std::string_view value) {
  if (value.size() > input::kMaxCategoryBytes) [[unlikely]] {
    return Refuse(columns_[field].name,
                  fmt::format("has a value of over {} bytes", input::kMaxCategoryBytes));
  }
  if (!Place(field, Kind::kCategory)) return;
  load_.text_bytes += value.size();
  columns_[field].categories.Append(value);
}

void ColumnBuilder::AddSparse(std::string_view name, double value) {
  const std::pair entry(name, value);
  AddSparse({&entry, 1});
}

void ColumnBuilder::AddSparse(std::span<const std::pair<std::string_view, double>> entries) {
  size_t bytes = 0;
  bool all_ones = true;
  for (const auto& [name, value] : entries) {
    if (name.size() > input::kMaxNameBytes) [[unlikely]] {
      return Refuse(name, fmt::format("has a name of over {} bytes", input::kMaxNameBytes));
    }
    bytes += name.size();
    all_ones &= value == 1;
  }
  if (!all_ones) {
    sparse_values_.resize(sparse_names_.count(), 1);
    for (const auto& [name, value] : entries) {
      if (!std::isfinite(value)) [[unlikely]] {
        return Refuse(name, "has a sparse value that is NaN or infinite");
      }
      // The server cuts any sparse value to far less than this.
      constexpr double kLargest = std::numeric_limits<float>::max();
      sparse_values_.push_back(static_cast<float>(std::clamp(value, -kLargest, kLargest)));
    }
  }
  sparse_names_.AppendNames(entries, bytes);
  load_.values += entries.size();
  load_.text_bytes += bytes;
}

void ColumnBuilder::Refuse(std::string_view name, std::string_view fault) {
  fault_.Update(absl::InvalidArgumentError(input::FeatureFault(name, fault)));
}

absl::Status ColumnBuilder::CheckEvent(double weight, std::string_view id) const {
  if (!fault_.ok()) return fault_;
  if (!(weight >= 0 && std::isfinite(weight))) {
    return absl::InvalidArgumentError(
        fmt::format("the weight is {}; it must be finite, and zero or more", weight));
  }
  if (!id.empty() && (id.size() > input::kMaxNameBytes || !input::IsUtf8(id))) {
    return absl::InvalidArgumentError(
        fmt::format("an event's id must be UTF-8 of at most {} bytes", input::kMaxNameBytes));
  }
  if (load_.values - load_before_event_.values > input::kMaxEventValues) {
    return absl::InvalidArgumentError(
        fmt::format("the event has over {} values", input::kMaxEventValues));
  }
  const size_t bytes = load_.text_bytes + kValueBytes * load_.values + kEventBytes * (size_ + 1);
  if (size_ == input::kMaxBatchEvents || load_.values > input::kMaxBatchValues ||
      bytes > kMaxBatchBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a batch holds at most {} events, {} values and {} MiB; send less at a time",
                    input::kMaxBatchEvents, input::kMaxBatchValues, input::kMaxMessageBytes >> 20));
  }
  return absl::OkStatus();
}

absl::Status ColumnBuilder::EndEvent(std::optional<bool> label, double weight,
                                     std::string_view id) {
  load_.text_bytes += id.size();
  if (absl::Status status = CheckEvent(weight, id); !status.ok()) [[unlikely]] {
    DropEvent();
    return status;
  }
  if (label) labels_.push_back(*label);
  if (weight != 1) {
    weights_.resize(size_, 1);
    weights_.push_back(weight);
  }
  if (!id.empty()) {
    ids_.resize(size_);
    ids_.emplace_back(id);
  }
  if (sparse_names_.count() > sparse_before_event_) {
    sparse_counts_.resize(size_, 0);
    sparse_counts_.push_back(sparse_names_.count() - sparse_before_event_);
  }
  ++size_;
  load_before_event_ = load_;
  sparse_before_event_ = sparse_names_.count();
  new_in_event_.clear();
  return absl::OkStatus();
}

void ColumnBuilder::DropEvent() {
  for (Column& column : columns_) {
    if (column.rows.empty()) column.count = std::min(column.count, size_);
    for (; !column.rows.empty() && column.rows.back() == size_; column.rows.pop_back()) {
      --column.count;
    }
    if (column.kind == Kind::kNumber) column.numbers.resize(column.count);
    column.categories.Truncate(column.count);
  }
  for (const Field field : new_in_event_) columns_[field].kind = Kind::kUnknown;
  new_in_event_.clear();
  sparse_names_.Truncate(sparse_before_event_);
  sparse_values_.resize(std::min(sparse_values_.size(), sparse_before_event_));
  load_ = load_before_event_;
  fault_ = absl::OkStatus();
}

bool ColumnBuilder::full() const {
  return size_ >= kFullEvents || load_.text_bytes + kValueBytes * load_.values >= kFullBytes;
}

void ColumnBuilder::MoveColumn(Column& from, v1::Column& to) const {
  to.set_name(from.name);
  if (from.rows.empty() && from.count < size_) {
    from.rows.resize(from.count);
    std::iota(from.rows.begin(), from.rows.end(), 0);
  }
  to.mutable_rows()->Add(from.rows.begin(), from.rows.end());

  const auto fits_float = [](double value) { return static_cast<float>(value) == value; };
  if (from.kind == Kind::kCategory) {
    from.categories.MoveTo(*to.mutable_packed());
  } else if (std::all_of(from.numbers.begin(), from.numbers.end(), fits_float)) {
    to.mutable_floats()->Add(from.numbers.begin(), from.numbers.end());
  } else {
    to.mutable_numbers()->Add(from.numbers.begin(), from.numbers.end());
  }
  from.count = 0;
  from.rows.clear();
  from.numbers.clear();
}

v1::Columns ColumnBuilder::Take() {
  DropEvent();
  v1::Columns batch;
  batch.set_size(size_);
  for (Column& column : columns_) {
    if (column.count > 0) {
      MoveColumn(column, *batch.add_features());
    } else {
      // Frees the buffers of a name that has fallen out of use.
      Column idle;
      idle.kind = column.kind;
      idle.name = std::move(column.name);
      column = std::move(idle);
    }
  }
  if (labeled()) batch.mutable_labels()->Add(labels_.begin(), labels_.end());
  CopyPadded(weights_, size_, 1.0, *batch.mutable_weights());
  if (!ids_.empty()) ids_.resize(size_);
  for (std::string& id : ids_) batch.add_event_ids(std::move(id));
  if (sparse_names_.count() > 0) {
    v1::SparseColumn& sparse = *batch.mutable_sparse();
    CopyPadded(sparse_counts_, size_, 0U, *sparse.mutable_counts());
    CopyPadded(sparse_values_, sparse_names_.count(), 1.0F, *sparse.mutable_values());
    sparse_names_.MoveTo(*sparse.mutable_names());
  }

  if (columns_.size() > kMaxKeptColumns) {
    columns_.clear();
    fields_.clear();
  }
  size_ = 0;
  load_ = load_before_event_ = {};
  sparse_before_event_ = 0;
  labels_.clear();
  weights_.clear();
  ids_.clear();
  sparse_counts_.clear();
  sparse_values_.clear();
  return batch;
}

}  // namespace client
}  // namespace freshet
