#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/formats/csv_cells.h"
#include "core/formats/csv_header.h"
#include "core/formats/csv_types.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

// Only exact spellings are missing in a text column, where "None", "Nan" or "-" can be a value.
constexpr auto kMissingText = std::to_array<std::string_view>(
    {"NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "NaN", "nan", "?", "\\N"});
constexpr auto kBools = std::to_array<std::string_view>({"true", "false"});

// A hash that ignores case, of text that is not empty.
constexpr size_t kSketches = 4096;
constexpr size_t Sketch(std::string_view text) {
  return ((text.front() & 31) | (text.back() & 31) << 5 | text.size() << 9) % kSketches;
}

// Rules out nearly every category that is none of those words, with one well-predicted branch.
constexpr auto kMayBeSpecial = [] {
  std::array<bool, kSketches> table{};
  for (const std::string_view word : kMissingText) table[Sketch(word)] = true;
  for (const std::string_view word : kBools) table[Sketch(word)] = true;
  return table;
}();

// The category that a cell stands for: empty if it is missing.
std::string_view CategoryOf(std::string_view cell, bool na_is_code) {
  for (const std::string_view word : kBools) {
    if (EqualInAnyCase(cell, word)) return word;
  }
  if (na_is_code && cell == "NA") return cell;
  return std::ranges::count(kMissingText, cell) > 0 ? std::string_view() : cell;
}

enum class Role : uint8_t { kFeature, kLabel, kWeight, kId, kIgnored, kUnnamed };

struct Column {
  Role role = Role::kFeature;
  ColumnType type;  // Only a feature has a kind.
  LazyField field;
  std::string name;
};

using SampledCells = std::vector<std::vector<std::string>>;  // By column, without empty ones.

SampledCells SampleCells(Sample sample, const CsvHeader& header) {
  SampledCells columns(header.names.size());
  CellSplitter splitter(sample.dialect.separator);
  while (const std::optional<std::string_view> row = sample.Take()) {
    if (*row == header.text || !splitter.Split(*row).ok()) continue;
    if (splitter.cells().size() != columns.size()) continue;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!splitter.cells()[i].empty()) columns[i].emplace_back(splitter.cells()[i]);
    }
  }
  return columns;
}

std::string Listed(std::span<const std::string> names) {
  constexpr size_t kMost = 12;
  std::vector<std::string> quoted;
  for (const std::string& name : names.first(std::min(names.size(), kMost))) {
    quoted.push_back(Quoted(name));
  }
  return fmt::format("{}{}", fmt::join(quoted, ", "), names.size() > kMost ? ", ..." : "");
}

// The columns with two values. Those that are evidently yes or no come first, from the right.
std::vector<std::string> LikelyLabels(const CsvHeader& header, const SampledCells& cells) {
  std::vector<std::string> names;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::set<std::string_view> values(cells[i].begin(), cells[i].end());
    if (values.size() != 2) continue;
    const bool evident = std::ranges::all_of(values, IsEvidentLabel);
    names.insert(evident ? names.begin() : names.end(), header.names[i]);
  }
  return names;
}

class CsvParser final : public RecordParser {
 public:
  CsvParser(CsvHeader header, char separator, Labels& labels)
      : header_(std::move(header)), splitter_(separator), labels_(labels) {}

  absl::Status SetUpColumns(Sample sample, const ReaderOptions& options) {
    if (header_.names.empty()) return absl::OkStatus();
    const SampledCells cells = SampleCells(sample, header_);
    const std::vector<ColumnType> types = DecideTypes(cells, sample.dialect.separator);
    for (size_t i = 0; i < types.size(); ++i) {
      columns_.push_back({Role::kFeature, types[i], {}, header_.names[i]});
      // pandas and R write their row index first, with no name.
      if (header_.names[i].empty()) SetRole(columns_[i], i == 0 ? Role::kIgnored : Role::kUnnamed);
    }
    if (options.need_labels && Find(options.label) == nullptr) {
      const std::vector<std::string> likely = LikelyLabels(header_, cells);
      return InvalidArgument("no column is named {}; choose the label with --label NAME ({}: {})",
                             Quoted(options.label), likely.empty() ? "columns" : "likely ones",
                             Listed(likely.empty() ? header_.names : likely));
    }
    return ApplyOptions(options);
  }

  absl::StatusOr<bool> Parse(std::string_view record, EventSink& sink, Outcome& outcome) override {
    if (records_++ < header_.records || record == header_.text) return false;
    RETURN_IF_ERROR(splitter_.Split(record));
    if (splitter_.AllEmpty()) return false;
    if (splitter_.cells().size() != columns_.size()) return Ragged();

    Column* column = columns_.data();
    for (const std::string_view cell : splitter_.cells()) {
      const ColumnType type = column->type;
      double number = 0;
      if (type.kind == ColumnType::kCategory && !cell.empty() && !kMayBeSpecial[Sketch(cell)]) {
        sink.AddCategory(column->field.Get(column->name, sink), cell);
      } else if (type.kind == ColumnType::kNumber && ParseFinite(cell, number, type.decimal_mark)) {
        sink.AddNumber(column->field.Get(column->name, sink), number);
      } else if (column->role != Role::kFeature) {
        RETURN_IF_ERROR(ReadOutcome(*column, cell, outcome));
      } else if (!cell.empty()) {
        RETURN_IF_ERROR(AddUnusual(*column, cell, sink));
      }
      ++column;
    }
    return true;
  }

  void ForgetFields() override {
    for (Column& column : columns_) column.field.Forget();
  }

 private:
  static void SetRole(Column& column, Role role) {
    column.role = role;
    column.type.kind = ColumnType::kUndecided;
  }

  // The column of exactly this name, or else of this name in another case, or else null.
  Column* Find(std::string_view name) {
    if (name.empty()) return nullptr;
    auto found = std::ranges::find(columns_, name, &Column::name);
    if (found == columns_.end()) {
      found = std::ranges::find_if(columns_, [&](auto& c) { return EqualInAnyCase(c.name, name); });
    }
    return found == columns_.end() ? nullptr : &*found;
  }

  absl::Status ApplyOptions(const ReaderOptions& options) {
    const auto absent = [&](std::string_view name, std::string_view flag) {
      return InvalidArgument("no column is named {}; give {} one of: {}", Quoted(name), flag,
                             Listed(header_.names));
    };
    for (const std::string& name : options.model_categorical) {
      if (Column* column = Find(name)) column->type.kind = ColumnType::kCategory;
    }
    for (const std::string& name : options.categorical) {
      Column* column = Find(name);
      if (column == nullptr) return absent(name, "--categorical");
      column->type.kind = ColumnType::kCategory;
    }
    for (const auto& [name, flag, role] : {std::tuple(options.label, "--label", Role::kLabel),
                                           std::tuple(options.weight, "--weight", Role::kWeight),
                                           std::tuple(options.id, "--id", Role::kId)}) {
      Column* column = Find(name);
      if (column == nullptr) {
        if (options.need_labels && !name.empty()) return absent(name, flag);
      } else if (column->role != Role::kFeature) {
        return InvalidArgument("column {} has another use already; give {} its own column",
                               Quoted(name), flag);
      } else {
        SetRole(*column, options.need_labels || role == Role::kId ? role : Role::kIgnored);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadOutcome(const Column& column, std::string_view cell, Outcome& outcome) {
    if (column.role == Role::kLabel) {
      ASSIGN_OR_RETURN(outcome.label, labels_.Parse(cell));
    } else if (column.role == Role::kId) {
      // Rows that shared "NA" as their id would be taken for duplicates.
      if (!MeansMissing(cell)) outcome.id = cell;
    } else if (column.role == Role::kWeight) {
      if (!MeansMissing(cell) && !ParseFinite(cell, outcome.weight, column.type.decimal_mark)) {
        return InvalidArgument("the weight {} in column {} is not a plain, finite number",
                               Quoted(cell), Quoted(column.name));
      }
    } else if (column.role == Role::kUnnamed && !cell.empty()) {
      return InvalidArgument("column {} holds {} but has no name; name it in the header",
                             &column - columns_.data() + 1, Quoted(cell));
    }
    return absl::OkStatus();
  }

  // A feature's cell that may be missing, a bool, a mistake or the first value of its column.
  static absl::Status AddUnusual(Column& column, std::string_view cell, EventSink& sink) {
    ColumnType& type = column.type;
    if (type.kind != ColumnType::kCategory && MeansMissing(cell)) return absl::OkStatus();
    if (type.kind == ColumnType::kUndecided) type.kind = DecideKind(std::array{std::string(cell)});
    if (type.kind == ColumnType::kCategory) {
      const std::string_view category = CategoryOf(cell, type.na_is_code);
      if (!category.empty()) sink.AddCategory(column.field.Get(column.name, sink), category);
      return absl::OkStatus();
    }
    double number = 0;
    if (!ParseFinite(cell, number, type.decimal_mark)) {
      return NotANumber(column.name, cell, type.decimal_mark);
    }
    sink.AddNumber(column.field.Get(column.name, sink), number);
    return absl::OkStatus();
  }

  absl::Status Ragged() const {
    const size_t width = splitter_.cells().size();
    if (width < columns_.size()) {
      return InvalidArgument(
          "the row ends before column {}, with {} of the header's {} cells; complete or remove it",
          Quoted(columns_[width].name), width, columns_.size());
    }
    return InvalidArgument(
        "the row has {} cells but the header has {}; put quotes around a cell that holds the "
        "separator, or name column {} in the header",
        width, columns_.size(), columns_.size() + 1);
  }

  CsvHeader header_;
  CellSplitter splitter_;
  Labels& labels_;
  std::vector<Column> columns_;
  uint64_t records_ = 0;
};

}  // namespace

ParserOrError MakeCsvParser(Sample sample, const ReaderOptions& options, Labels& labels) {
  ASSIGN_OR_RETURN(CsvHeader header, TakeHeader(sample, options));
  auto parser = std::make_unique<CsvParser>(std::move(header), sample.dialect.separator, labels);
  RETURN_IF_ERROR(parser->SetUpColumns(sample, options));
  return parser;
}

}  // namespace freshet
