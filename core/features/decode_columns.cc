#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>

#include "core/base/flatten.h"
#include "core/base/status.h"
#include "core/features/decode.h"
#include "core/features/limits.h"

namespace freshet {
namespace {

using Field = BatchBuilder::Field;

// Reads packed strings in order. CheckPacked must have passed.
class PackedCursor {
 public:
  explicit PackedCursor(const v1::PackedStrings& packed)
      : data_(packed.data().data()), length_(packed.lengths().data()) {}

  std::string_view Next() {
    const std::string_view text(data_, *length_++);
    data_ += text.size();
    return text;
  }

 private:
  const char* data_;
  const uint32_t* length_;
};

absl::Status CheckPacked(const v1::PackedStrings& packed) {
  const size_t total = std::accumulate(packed.lengths().begin(), packed.lengths().end(), size_t{0});
  if (total == packed.data().size()) return absl::OkStatus();
  return InvalidArgument("its `lengths` add up to {} but `data` has {} bytes; they must agree",
                         total, packed.data().size());
}

size_t ValueCount(const v1::Column& column) {
  if (!column.codes().empty()) return column.codes_size();
  return column.numbers_size() + column.floats_size() + column.bools_size() +
         column.strings_size() + column.packed().lengths_size();
}

absl::Status CheckLength(std::string_view what, size_t length, size_t events) {
  if (length == events) return absl::OkStatus();
  return InvalidArgument("event {}: {} has {} values for {} events; send one per event",
                         std::min(length, events), what, length, events);
}

absl::Status CheckValues(const v1::Column& column, size_t events) {
  const int dictionary = column.strings_size() + column.packed().lengths_size();
  const bool filled[] = {!column.numbers().empty(),
                         !column.floats().empty(),
                         !column.bools().empty(),
                         !column.strings().empty(),
                         !column.packed().lengths().empty(),
                         !column.codes().empty() && dictionary == 0};
  if (std::ranges::count(filled, true) > 1) {
    return InvalidArgument("it has several kinds of value; fill one of them");
  }
  RETURN_IF_ERROR(CheckPacked(column.packed()));
  for (const int32_t code : column.codes()) {
    if (code < -1 || code >= dictionary) {
      return InvalidArgument("code {} is outside its dictionary of {}; use -1 for missing", code,
                             dictionary);
    }
  }
  const auto& rows = column.rows();
  if (rows.empty()) return absl::OkStatus();
  if (ValueCount(column) != static_cast<size_t>(rows.size())) {
    return InvalidArgument("it has {} values and {} `rows`; give each value its event",
                           ValueCount(column), rows.size());
  }
  if (!std::is_sorted(rows.begin(), rows.end()) || *rows.rbegin() >= events) {
    return InvalidArgument("its `rows` must never decrease and must stay below `size`, {}", events);
  }
  return absl::OkStatus();
}

absl::Status CheckSparse(const v1::SparseColumn& sparse, size_t events) {
  const size_t entries = std::accumulate(sparse.counts().begin(), sparse.counts().end(), size_t{0});
  const size_t names = sparse.names().lengths_size();
  const size_t values = sparse.values_size();
  if (entries != names || (values != 0 && values != names)) {
    return InvalidArgument("sparse: `counts` add up to {} but there are {} names and {} values",
                           entries, names, values);
  }
  RETURN_IF_ERROR(Annotate(CheckPacked(sparse.names()), "sparse.names"));
  if (sparse.counts().empty()) return absl::OkStatus();
  return CheckLength("sparse.counts", sparse.counts_size(), events);
}

absl::Status CheckShape(const v1::Columns& columns, size_t events, Purpose purpose) {
  size_t values = columns.sparse().names().lengths_size();
  for (const v1::Column& column : columns.features()) values += ValueCount(column);
  if (events > kMaxBatchEvents || values > kMaxBatchValues) {
    return InvalidArgument("the batch is past the limit of {} events or {} values; split it",
                           kMaxBatchEvents, kMaxBatchValues);
  }
  for (const v1::Column& column : columns.features()) {
    const auto name = [&] { return fmt::format("feature {}", Quoted(column.name())); };
    if (const absl::Status status = CheckValues(column, events); !status.ok()) {
      return Annotate(status, name());
    }
    if (column.rows().empty() && ValueCount(column) != events) {
      return CheckLength(name(), ValueCount(column), events);
    }
  }
  RETURN_IF_ERROR(CheckSparse(columns.sparse(), events));
  if (purpose != Purpose::kLearn) return absl::OkStatus();

  RETURN_IF_ERROR(CheckLength("`labels`", columns.labels_size(), events));
  if (!columns.weights().empty()) {
    RETURN_IF_ERROR(CheckLength("`weights`", columns.weights_size(), events));
  }
  if (!columns.event_ids().empty()) {
    RETURN_IF_ERROR(CheckLength("`event_ids`", columns.event_ids_size(), events));
  }
  return absl::OkStatus();
}

// Passes a checked sparse column's entries to the builder, in order.
class SparseCursor {
 public:
  explicit SparseCursor(const v1::SparseColumn& sparse)
      : names_(sparse.names()),
        values_(sparse.values().empty() ? nullptr : sparse.values().data()) {
    // The last few names are too near the end to be read as blocks.
    const auto& lengths = sparse.names().lengths();
    size_t after = 0;
    for (padded_ = lengths.size(); padded_ > 0; --padded_) {
      after += lengths[static_cast<int>(padded_) - 1];
      if (after >= NameBlock::kBytes) break;
    }
  }

  FRESHET_FLATTEN void AddNext(size_t count, BatchBuilder& builder) {
    PackedCursor names = names_;
    const float* values = values_;
    const auto next = [&] {
      return BatchBuilder::SparseEntry(names.Next(), values != nullptr ? *values++ : 1);
    };
    const size_t padded = std::min(count, padded_);
    builder.AddSparseEntries(padded, next);
    for (size_t i = padded; i < count; ++i) {
      const auto [name, value] = next();
      builder.AddSparse(name, value);
    }
    padded_ -= padded;
    names_ = names;
    values_ = values;
  }

 private:
  PackedCursor names_;
  const float* values_;  // Null for all ones.
  size_t padded_;
};

// Passes one checked column's values to the builder, in order.
class ColumnCursor {
 public:
  ColumnCursor(const v1::Column& column, Field field, BatchBuilder& builder)
      : column_(&column), field_(field), form_(FormOf(column)), packed_(column.packed()) {
    if (form_ != Form::kCodes) return;
    const auto add = [&](std::string_view text) {
      dictionary_.push_back({text, builder.CategoryKey(field, text)});
    };
    for (const std::string& text : column.strings()) add(text);
    for (int i = 0; i < column.packed().lengths_size(); ++i) add(packed_.Next());
  }

  FRESHET_FLATTEN [[gnu::always_inline]] void AddNext(BatchBuilder& builder) {
    if (form_ == Form::kPacked) return builder.AddCategory(field_, packed_.Next());
    const int i = next_++;
    if (form_ == Form::kFloats) {
      builder.AddNumber(field_, column_->floats(i));
    } else if (form_ == Form::kNumbers) {
      builder.AddNumber(field_, column_->numbers(i));
    } else if (form_ == Form::kStrings) {
      builder.AddCategory(field_, column_->strings(i));
    } else if (form_ == Form::kBools) {
      builder.AddCategory(field_, column_->bools(i) ? "true" : "false");
    } else if (const int32_t code = column_->codes(i); code >= 0) {
      builder.AddCategory(field_, dictionary_[code].text, dictionary_[code].key);
    }
  }

 private:
  enum class Form { kNumbers, kFloats, kBools, kStrings, kPacked, kCodes };

  struct Entry {
    std::string_view text;
    uint64_t key;
  };

  static Form FormOf(const v1::Column& column) {
    if (!column.codes().empty()) return Form::kCodes;
    if (!column.numbers().empty()) return Form::kNumbers;
    if (!column.floats().empty()) return Form::kFloats;
    if (!column.bools().empty()) return Form::kBools;
    return column.strings().empty() ? Form::kPacked : Form::kStrings;
  }

  const v1::Column* column_;
  Field field_;
  Form form_;
  int next_ = 0;
  PackedCursor packed_;
  std::vector<Entry> dictionary_;
};

// Columns that have `rows`, arranged so that an event costs only as much as the values it has.
class GappedColumns {
 public:
  void Add(const v1::Column& column, ColumnCursor cursor) {
    columns_.push_back(&column);
    cursors_.push_back(std::move(cursor));
  }

  // A counting sort of the values by event.
  void Arrange(size_t events) {
    if (columns_.empty()) return;
    ends_.assign(events + 1, 0);
    for (const v1::Column* column : columns_) {
      for (const uint32_t row : column->rows()) ++ends_[row + 1];
    }
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    column_of_value_.resize(ends_.back());
    for (size_t i = 0; i < columns_.size(); ++i) {
      for (const uint32_t row : columns_[i]->rows()) column_of_value_[ends_[row]++] = i;
    }
  }

  // Call for each event in turn.
  void AddValuesOf(size_t event, BatchBuilder& builder) {
    if (columns_.empty()) return;
    for (; next_ < ends_[event]; ++next_) cursors_[column_of_value_[next_]].AddNext(builder);
  }

 private:
  std::vector<const v1::Column*> columns_;
  std::vector<ColumnCursor> cursors_;
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> column_of_value_;
  size_t next_ = 0;
};

}  // namespace

size_t EventCount(const v1::Columns& columns) {
  if (columns.size() != 0) return columns.size();
  if (!columns.labels().empty()) return columns.labels_size();
  for (const v1::Column& column : columns.features()) {
    if (column.rows().empty() && ValueCount(column) != 0) return ValueCount(column);
  }
  return columns.sparse().counts_size();
}

absl::Status DecodeColumns(const v1::Columns& columns, BatchBuilder& builder, const Ids* ids) {
  const size_t events = ids != nullptr ? ids->size() : EventCount(columns);
  const Field id_field = ids != nullptr ? builder.Intern(kIdFeature) : 0;
  RETURN_IF_ERROR(CheckShape(columns, events, builder.purpose()));

  std::vector<ColumnCursor> full;
  GappedColumns gapped;
  absl::flat_hash_set<Field> fields;
  for (const v1::Column& column : columns.features()) {
    if (ValueCount(column) == 0) continue;
    const Field field = builder.Intern(column.name());
    if (!fields.insert(field).second) {
      return InvalidArgument("feature {} has two columns; send one", Quoted(column.name()));
    }
    if (column.rows().empty()) {
      full.emplace_back(column, field, builder);
    } else {
      gapped.Add(column, ColumnCursor(column, field, builder));
    }
  }
  gapped.Arrange(events);

  const v1::SparseColumn& sparse = columns.sparse();
  SparseCursor entries(sparse);
  for (int event = 0; event < static_cast<int>(events); ++event) {
    for (ColumnCursor& cursor : full) cursor.AddNext(builder);
    gapped.AddValuesOf(event, builder);
    if (ids != nullptr) builder.AddCategory(id_field, (*ids)[event]);
    if (!sparse.counts().empty()) entries.AddNext(sparse.counts(event), builder);
    Outcome outcome;
    if (builder.purpose() == Purpose::kLearn) {
      outcome.label = columns.labels(event);
      if (!columns.weights().empty()) outcome.weight = columns.weights(event);
      if (!columns.event_ids().empty()) outcome.id = columns.event_ids(event);
    }
    if (const absl::Status status = builder.EndEvent(outcome); !status.ok()) {
      return Annotate(status, fmt::format("{} {}", ids != nullptr ? "candidate" : "event", event));
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
