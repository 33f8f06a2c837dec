#include "core/formats/column.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/formats/amounts.h"
#include "core/formats/column_types.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr std::array kDateParts = {"year", "month", "weekday", "hour"};
constexpr std::array kMonths = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
constexpr std::array kWeekdays = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

// The category that a cell stands for: empty if it is missing.
std::string_view CategoryOf(std::string_view cell, bool na_is_code) {
  for (const std::string_view word : kBools) {
    if (EqualInAnyCase(cell, word)) return word;
  }
  if (na_is_code && cell == "NA") return cell;
  return std::ranges::count(kMissingText, cell) > 0 ? std::string_view() : cell;
}

absl::Status Misfit(const Column& column, std::string_view holds, std::string_view cell,
                    std::string_view fault) {
  const std::string name = Quoted(column.name);
  if (column.imposed) {
    return InvalidArgument(
        "column {} must hold {} for this model, but {} {}; correct or empty the cell", name, holds,
        Quoted(cell), fault);
  }
  return InvalidArgument(
      "column {} holds {}, but {} {}; correct or empty the cell, or pass --categorical {} to read "
      "the column as categories",
      name, holds, Quoted(cell), fault, name);
}

absl::Status AddDate(Column& column, std::string_view cell, EventSink& sink) {
  Moment moment;
  const DateReader::Result result = column.dates.Read(cell, moment);
  if (result == DateReader::kAmbiguous) {
    return InvalidArgument(
        "cannot tell the day from the month in {} in column {}; pass --date-order dmy if the day "
        "comes first, mdy if the month does, or ymd",
        Quoted(cell), Quoted(column.name));
  }
  if (result == DateReader::kNotADate) {
    const bool in_other_order = DateReader().Read(cell, moment) != DateReader::kNotADate;
    return Misfit(column, "dates or times", cell,
                  in_other_order ? "has its day and month in another order" : "is not one");
  }
  const auto field = [&](size_t part) {
    LazyField& lazy = column.fields[1 + part];
    return lazy.Get(lazy.known() ? "" : column.feature + "." + kDateParts[part], sink);
  };
  // The years 1 and 9999 stand for "never".
  if (moment.day && (moment.day->year() == 1 || moment.day->year() == 9999)) {
    return absl::OkStatus();
  }
  if (moment.day) {
    sink.AddNumber(field(0), static_cast<double>(moment.day->year()));
    sink.AddCategory(field(1), kMonths[moment.day->month() - 1]);
    sink.AddCategory(field(2), kWeekdays[static_cast<size_t>(absl::GetWeekday(*moment.day))]);
  }
  if (moment.hour) sink.AddCategory(field(3), fmt::format_int(*moment.hour).c_str());
  return absl::OkStatus();
}

}  // namespace

absl::Status Column::Add(std::string_view cell, EventSink& sink) {
  if (left_out() || (kind != kCategory && MeansMissing(cell))) return absl::OkStatus();
  if (kind == kUndecided) kind = KindOfCells({&cell, 1});
  if (kind == kDate) return AddDate(*this, cell, sink);
  if (kind == kCategory) {
    const std::string_view category = CategoryOf(cell, na_is_code);
    if (!category.empty()) sink.AddCategory(Field(sink), category);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const double number, NumberIn(cell));
  sink.AddNumber(Field(sink), number);
  return absl::OkStatus();
}

absl::StatusOr<double> Column::NumberIn(std::string_view cell) {
  const char mark = decimal_mark == ',' ? ',' : '.';
  std::optional<Amount> amount = ParseAmount(cell, mark);
  if (!amount || !mark_is_sure) {
    const std::optional<Amount> other = ParseAmount(cell, mark == ',' ? '.' : ',');
    if (other && mark_is_sure) {
      return Misfit(*this, mark == ',' ? "decimal commas" : "decimal points", cell,
                    "has the other decimal mark");
    }
    if (other && amount && other->value != amount->value) {
      return InvalidArgument(
          "cannot tell whether {} in column {} means {} or {}; name the decimal mark with "
          "--decimal point or --decimal comma",
          Quoted(cell), Quoted(name), amount->value, other->value);
    }
    if (!amount) amount = other;
  }
  if (!amount) {
    return Misfit(*this, "numbers", cell,
                  std::isinf(ParseNumber(cell, mark)) ? "is infinite" : "is not one");
  }
  if (currency.empty()) currency = amount->currency;
  if (!amount->currency.empty() && amount->currency != currency) {
    return InvalidArgument("column {} holds amounts in {}, but {} is not; convert to one currency",
                           Quoted(name), currency, Quoted(cell));
  }
  return amount->value;
}

ColumnReport Column::Report() const {
  constexpr std::array kTypes = {"empty",  "number",  "category", "date",
                                 "row id", "unknown", "empty"};
  return {name, kTypes[kind], left_out() ? "" : feature};
}

}  // namespace freshet
