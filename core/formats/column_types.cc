#include "core/formats/column_types.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>

#include "core/base/status.h"
#include "core/formats/amounts.h"
#include "core/formats/model_names.h"
#include "core/formats/row_ids.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

using Cells = std::span<const std::string_view>;

bool IsWhole(std::string_view cell) { return std::ranges::all_of(cell, IsDigit); }

bool HasMark(std::string_view cell) {
  return std::ranges::any_of(cell, [](char c) { return c == '.' || c == ','; });
}

// Whether a person would take the cell for a number, however it is formatted.
bool LooksNumeric(std::string_view cell) {
  return IsWhole(cell) || !std::isnan(ParseNumber(cell)) || ParseAmount(cell, '.') ||
         (HasMark(cell) && ParseAmount(cell, ','));
}

// The feature by which to ask a model about these cells, if they are dates or times. Otherwise
// empty. Since 20240305 and 12:30 can be other things, all of those must fit, and most of others.
std::string_view DateSuffix(Cells cells) {
  constexpr size_t kCellsToExamine = 100;
  size_t values = 0;
  size_t plain_dates = 0;
  size_t read = 0;
  bool has_day = false;
  for (const std::string_view cell : cells) {
    if (MeansMissing(cell)) continue;
    Moment moment;
    const DateReader::Result result = DateReader().Read(cell, moment);
    if (result != DateReader::kNotADate) {
      const bool is_day = result == DateReader::kAmbiguous || moment.day;
      ++read;
      has_day |= is_day;
      plain_dates += is_day && !IsWhole(cell);
    }
    if (++values == kCellsToExamine || (values >= 10 && read == 0)) break;
  }
  const bool few_numbers = values < 5 && IsWhole(cells.empty() ? "" : cells[0]);
  if (read == 0 || few_numbers || (read < values && 2 * plain_dates <= values)) return "";
  return has_day ? ".weekday" : ".hour";
}

// The mark of the first cell that can be read with only one, or else 0.
char ShownDecimalMark(Cells cells) {
  for (const std::string_view cell : cells) {
    if (!HasMark(cell)) continue;
    const bool point = ParseAmount(cell, '.').has_value();
    if (point != ParseAmount(cell, ',').has_value()) return point ? '.' : ',';
  }
  return 0;
}

// A column that does not show its mark follows the others, if they agree, and then the separator:
// commas go with decimal points, and semicolons with either.
void DecideMarks(std::span<const SampledColumn> sampled, char separator,
                 const ReaderOptions& options, std::span<Column> columns) {
  std::string marks(columns.size(), 0);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!options.decimal.empty()) {
      marks[i] = options.decimal == "comma" ? ',' : '.';
    } else if (columns[i].kind == Column::kNumber || !sampled[i].is_feature) {
      marks[i] = ShownDecimalMark(sampled[i].cells);
    }
  }
  const bool points = marks.find('.') != marks.npos;
  const bool commas = marks.find(',') != marks.npos;
  char usual = separator == ',' && !commas ? '.' : '\0';
  if (points != commas) usual = points ? '.' : ',';
  for (size_t i = 0; i < columns.size(); ++i) {
    const char mark = marks[i] != 0 ? marks[i] : usual;
    columns[i].mark_is_sure = mark != 0;
    columns[i].decimal_mark = mark != 0 || separator == ';' || commas ? mark : '.';
  }
}

// A column whose dates all fit several orders follows the others, if they agree.
void DecideDateOrders(std::span<const SampledColumn> sampled, const ReaderOptions& options,
                      std::span<Column> columns) {
  const DateReader::Orders allowed = DateOrdersNamed(options.date_order);
  DateReader::Orders shared = allowed;
  for (size_t i = 0; i < columns.size(); ++i) {
    DateReader& dates = columns[i].dates = DateReader(allowed);
    if (columns[i].kind != Column::kDate) continue;
    for (const std::string_view cell : sampled[i].cells) {
      if (std::has_single_bit(dates.orders())) break;
      Moment unused;
      const bool starts_with_year = cell.size() > 4 && IsWhole(cell.substr(0, 4));
      if (!starts_with_year) dates.Read(cell, unused);
    }
    shared &= dates.orders();
  }
  if (shared == 0) return;
  for (Column& column : columns) column.dates = DateReader(shared);
}

bool IsTwoLetterCode(std::string_view cell) {
  return cell.size() == 2 && cell != "NA" && std::ranges::all_of(cell, absl::ascii_isupper);
}

// Whether the cells are numbers with one unit, as in "2.5 kg", and too varied to be categories.
bool AreMeasurementsWithUnit(Cells cells) {
  absl::flat_hash_set<std::string_view> values;
  std::string_view unit;
  for (const std::string_view cell : cells) {
    if (MeansMissing(cell)) continue;
    if (values.empty()) unit = cell.substr(cell.find_last_of("0123456789") + 1);
    const std::string_view number = cell.substr(0, cell.size() - unit.size());
    if (unit.empty() || !cell.ends_with(unit) || number.empty() || !LooksNumeric(number))
      return false;
    values.insert(cell);
  }
  return values.size() >= 100 || (values.size() >= 20 && 2 * values.size() > cells.size());
}

Column::Kind KindOfNumbersOrWords(Cells cells) {
  if (AreMeasurementsWithUnit(cells)) return Column::kNumber;
  std::vector<std::string_view> numbers;
  std::vector<std::string_view> words;
  for (const std::string_view cell : cells) {
    if (!IsDigit(cell.front()) && MeansMissing(cell)) continue;
    (LooksNumeric(cell) ? numbers : words).push_back(cell);
    if (2 * words.size() >= cells.size()) return Column::kCategory;
  }
  if (numbers.empty() && words.empty()) return Column::kUndecided;

  // Ages such as 21, 26 and "50plus" are categories. Measurements with a stray word are not.
  const auto distinct = [](const std::vector<std::string_view>& values) {
    return absl::flat_hash_set<std::string_view>(values.begin(), values.end()).size();
  };
  const bool words_are_strays =
      numbers.size() > words.size() &&
      (numbers.size() >= 19 * words.size() || std::ranges::any_of(numbers, HasMark) ||
       distinct(numbers) >= 10 * distinct(words));
  return words_are_strays ? Column::kNumber : Column::kCategory;
}

// The kind that the options or the model call for, if any.
Column::Kind ImposedKind(const SampledColumn& column, const ModelName& known,
                         const ReaderOptions& options) {
  if (IsAmong(column.name, options.numeric)) return Column::kNumber;
  if (IsAmong(column.name, options.categorical) ||
      IsAmong(column.name, options.model_categorical)) {
    return Column::kCategory;
  }
  if (known.learned == LearnedAs::kNumber) return Column::kNumber;
  if (known.learned == LearnedAs::kDate) return Column::kDate;
  if (known.learned == LearnedAs::kNothing) return Column::kUndecided;
  // Measurements are not taught as categories in silence: the model will refuse them.
  const bool measurements = options.need_labels && column.stated != Column::kCategory &&
                            HasFraction(column.cells) &&
                            KindOfNumbersOrWords(column.cells) == Column::kNumber;
  return measurements ? Column::kUndecided : Column::kCategory;
}

}  // namespace

Column::Kind KindOfCells(Cells cells) {
  return DateSuffix(cells).empty() ? KindOfNumbersOrWords(cells) : Column::kDate;
}

bool HasFraction(Cells cells) {
  return std::ranges::any_of(cells, [](auto cell) { return HasMark(cell) && LooksNumeric(cell); });
}

absl::StatusOr<std::vector<Column>> DecideColumns(std::span<const SampledColumn> sampled,
                                                  char separator, bool whole_file,
                                                  const ReaderOptions& options) {
  std::vector<ModelName> names;
  for (const SampledColumn& column : sampled) {
    if (!column.is_feature) continue;
    const bool may_be_date = column.stated != Column::kNumber;
    names.push_back({column.name, std::string(may_be_date ? DateSuffix(column.cells) : "")});
  }
  RETURN_IF_ERROR(MatchNames(names, options));

  std::vector<Column> columns;
  const ModelName* next = names.data();
  for (const SampledColumn& source : sampled) {
    Column& column = columns.emplace_back();
    column.name = source.name;
    if (!source.is_feature) continue;
    const ModelName& known = *next++;
    column.feature = known.name;
    column.kind = ImposedKind(source, known, options);
    column.imposed = column.kind != Column::kUndecided;
    column.new_to_model =
        options.ask_model && known.learned == LearnedAs::kNothing && !known.declared;
    column.na_is_code = std::ranges::any_of(source.cells, IsTwoLetterCode);
    if (column.imposed) continue;
    const bool may_leave_out = !options.keep_all_columns && !known.declared;
    if (may_leave_out && known.suffix.empty() && IsRowId(source.name, source.cells, whole_file)) {
      column.kind = Column::kRowId;
    } else if (may_leave_out && column.new_to_model && !options.need_labels) {
      const bool empty =
          source.stated == Column::kUndecided && std::ranges::all_of(source.cells, MeansMissing);
      column.kind = empty ? Column::kUnknownAndEmpty : Column::kUnknown;
    } else if (!known.suffix.empty()) {
      column.kind = Column::kDate;
    } else {
      const bool stated = source.stated != Column::kUndecided;
      column.kind = stated ? source.stated : KindOfNumbersOrWords(source.cells);
    }
  }
  DecideMarks(sampled, separator, options, columns);
  DecideDateOrders(sampled, options, columns);
  return columns;
}

}  // namespace freshet
