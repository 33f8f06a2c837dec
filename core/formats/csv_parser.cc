#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/formats/column_types.h"
#include "core/formats/csv_cells.h"
#include "core/formats/csv_header.h"
#include "core/formats/model_names.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

// A hash that ignores case, of text that is not empty.
constexpr size_t kSketches = 4096;
constexpr size_t Sketch(std::string_view text) {
  return ((text.front() & 31) | (text.back() & 31) << 5 | text.size() << 9) % kSketches;
}

// Rules out nearly every category that is not missing or a bool, with one well-predicted branch.
constexpr auto kMayBeSpecial = [] {
  std::array<bool, kSketches> table{};
  for (const std::string_view word : kMissingText) table[Sketch(word)] = true;
  for (const std::string_view word : kBools) table[Sketch(word)] = true;
  return table;
}();

enum class Role : uint8_t { kFeature, kLabel, kWeight, kId, kIndex, kUnnamed };

struct CsvColumn : Column {
  Role role = Role::kFeature;  // Only a feature has a kind.
};

// The cells point into the sample, or into `unescaped`.
std::vector<SampledColumn> SampleColumns(Sample sample, const CsvHeader& header,
                                         std::deque<std::string>& unescaped) {
  std::vector<SampledColumn> columns(header.names.size());
  for (size_t i = 0; i < columns.size(); ++i) columns[i].name = header.names[i];
  CellSplitter splitter(sample.dialect.separator);
  while (const std::optional<std::string_view> row = sample.Take()) {
    if (*row == header.text || !splitter.Split(*row).ok()) continue;
    if (splitter.cells().size() != columns.size()) continue;
    const bool quoted = row->find('"') != std::string_view::npos;
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string_view cell = splitter.cells()[i];
      if (!cell.empty()) columns[i].cells.push_back(quoted ? unescaped.emplace_back(cell) : cell);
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

// Lists the columns with two values, from the right, and first those that are evidently yes or no.
absl::Status NoLabel(const CsvHeader& header, std::span<const SampledColumn> columns,
                     const ReaderOptions& options) {
  std::vector<std::string> likely;
  size_t evident = 0;
  for (const SampledColumn& column : columns) {
    const std::set<std::string_view> values(column.cells.begin(), column.cells.end());
    if (values.size() != 2) continue;
    const bool is_evident = std::ranges::all_of(values, IsEvidentLabel);
    likely.insert(likely.begin() + static_cast<ptrdiff_t>(is_evident ? 0 : evident), column.name);
    evident += is_evident;
  }
  const bool numbered = header.text.empty() && options.columns.empty();
  return InvalidArgument(
      "{}; choose the label with --label NAME ({}: {})",
      numbered ? fmt::format("there is no header, so the columns are column1 to {} unless "
                             "--columns names them",
                             header.names.back())
               : "no column is named " + Quoted(options.label),
      likely.empty() ? "columns" : "likely ones", Listed(likely.empty() ? header.names : likely));
}

class CsvParser final : public RecordParser {
 public:
  CsvParser(CsvHeader header, char separator, const ReaderOptions& options, Labels& labels)
      : header_(std::move(header)), splitter_(separator), options_(options), labels_(labels) {}

  absl::Status SetUpColumns(Sample sample) {
    if (header_.names.empty()) return absl::OkStatus();
    std::deque<std::string> unescaped;
    std::vector<SampledColumn> sampled = SampleColumns(sample, header_, unescaped);
    if (options_.need_labels && !Find(options_.label)) return NoLabel(header_, sampled, options_);
    ASSIGN_OR_RETURN(const std::vector<Role> roles, Roles());
    for (size_t i = 0; i < roles.size(); ++i) sampled[i].is_feature = roles[i] == Role::kFeature;
    ASSIGN_OR_RETURN(std::vector<Column> columns,
                     DecideColumns(sampled, sample.dialect.separator, sample.whole_file, options_));
    for (size_t i = 0; i < roles.size(); ++i) columns_.push_back({std::move(columns[i]), roles[i]});
    return header_.text.empty() && options_.columns.empty() ? CheckPositions() : absl::OkStatus();
  }

  absl::StatusOr<bool> Parse(std::string_view record, EventSink& sink, Outcome& outcome) override {
    if (records_++ < header_.records || record == header_.text) return false;
    RETURN_IF_ERROR(splitter_.Split(record));
    if (splitter_.AllEmpty()) return false;
    if (splitter_.cells().size() != columns_.size()) return Ragged();

    CsvColumn* column = columns_.data();
    for (const std::string_view cell : splitter_.cells()) {
      const Column::Kind kind = column->kind;
      double number = 0;
      if (kind == Column::kCategory && !cell.empty() && !kMayBeSpecial[Sketch(cell)]) {
        sink.AddCategory(column->Field(sink), cell);
      } else if (kind == Column::kNumber && ParseFinite(cell, number, column->decimal_mark)) {
        sink.AddNumber(column->Field(sink), number);
      } else if (column->role != Role::kFeature) {
        RETURN_IF_ERROR(ReadOutcome(*column, cell, outcome));
      } else if (!cell.empty()) {
        RETURN_IF_ERROR(column->Add(cell, sink));
      }
      ++column;
    }
    return true;
  }

  void ForgetFields() override {
    for (Column& column : columns_) column.ForgetFields();
  }

  std::vector<ColumnReport> Columns() const override {
    constexpr std::array kTypes = {"", "label", "weight", "event id", "row id", "empty"};
    std::vector<ColumnReport> reports;
    for (const CsvColumn& column : columns_) {
      reports.push_back(column.Report());
      if (column.role != Role::kFeature)
        reports.back().type = kTypes[static_cast<int>(column.role)];
    }
    return reports;
  }

 private:
  // The column of exactly this name, or else of this name in another case.
  std::optional<size_t> Find(std::string_view name) const {
    const std::vector<std::string>& names = header_.names;
    auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      found = std::ranges::find_if(names, [&](auto& other) { return EqualInAnyCase(other, name); });
    }
    if (name.empty() || found == names.end()) return std::nullopt;
    return found - names.begin();
  }

  absl::StatusOr<std::vector<Role>> Roles() const {
    const auto absent = [&](std::string_view name, std::string_view flag) {
      return InvalidArgument("no column is named {}; give {} one of: {}", Quoted(name), flag,
                             Listed(header_.names));
    };
    for (const auto& [names, flag] : {std::pair(&options_.categorical, "--categorical"),
                                      std::pair(&options_.numeric, "--numeric")}) {
      for (const std::string& name : *names) {
        if (!Find(name)) return absent(name, flag);
      }
    }
    std::vector<Role> roles(header_.names.size());
    for (size_t i = 0; i < roles.size(); ++i) {
      // pandas and R write their row index first, with no name.
      if (header_.names[i].empty()) roles[i] = i == 0 ? Role::kIndex : Role::kUnnamed;
    }
    for (const auto& [name, flag, role] : {std::tuple(options_.label, "--label", Role::kLabel),
                                           std::tuple(options_.weight, "--weight", Role::kWeight),
                                           std::tuple(options_.id, "--id", Role::kId)}) {
      const std::optional<size_t> index = Find(name);
      if (!index) {
        if (options_.need_labels && !name.empty()) return absent(name, flag);
      } else if (std::exchange(roles[*index], role) != Role::kFeature) {
        return InvalidArgument("column {} has another use already; give {} its own column",
                               Quoted(name), flag);
      }
    }
    return roles;
  }

  // With no names to go by, a column left out would shift the others without a trace.
  absl::Status CheckPositions() const {
    if (!options_.ask_model) return absl::OkStatus();
    const std::string next = NumberedName(columns_.size());
    ASSIGN_OR_RETURN(const std::vector<LearnedAs> beyond, AskModel({&next, 1}, options_));
    const auto is_known = [](const CsvColumn& column) {
      return column.role == Role::kFeature && !column.new_to_model;
    };
    if (beyond[0] == LearnedAs::kNothing && std::ranges::any_of(columns_, is_known)) {
      return absl::OkStatus();
    }
    return InvalidArgument(
        "there is no header, and the model learned {}; add a header, or name the columns with "
        "--columns",
        beyond[0] == LearnedAs::kNothing ? "its features by name" : "from more columns than these");
  }

  absl::Status ReadOutcome(CsvColumn& column, std::string_view cell, Outcome& outcome) {
    if (column.role == Role::kLabel && options_.need_labels) {
      ASSIGN_OR_RETURN(outcome.label, labels_.Parse(cell));
    } else if (column.role == Role::kId) {
      // Rows that shared "NA" as their id would be taken for duplicates.
      if (!MeansMissing(cell)) outcome.id = cell;
    } else if (column.role == Role::kWeight && options_.need_labels) {
      if (MeansMissing(cell) || ParseFinite(cell, outcome.weight, column.decimal_mark)) {
        return absl::OkStatus();
      }
      if (KindOfCells({&cell, 1}) != Column::kNumber) {
        return InvalidArgument("the weight {} in column {} is not a number", Quoted(cell),
                               Quoted(column.name));
      }
      ASSIGN_OR_RETURN(outcome.weight, column.NumberIn(cell));
    } else if (column.role == Role::kUnnamed && !cell.empty()) {
      return InvalidArgument("column {} holds {} but has no name; name it in the header",
                             &column - columns_.data() + 1, Quoted(cell));
    }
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
  const ReaderOptions& options_;
  Labels& labels_;
  std::vector<CsvColumn> columns_;
  uint64_t records_ = 0;
};

}  // namespace

ParserOrError MakeCsvParser(Sample sample, const ReaderOptions& options, Labels& labels) {
  ASSIGN_OR_RETURN(CsvHeader header, TakeHeader(sample, options));
  auto parser =
      std::make_unique<CsvParser>(std::move(header), sample.dialect.separator, options, labels);
  RETURN_IF_ERROR(parser->SetUpColumns(sample));
  return parser;
}

}  // namespace freshet
