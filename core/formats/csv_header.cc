#include "core/formats/csv_header.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "core/base/status.h"
#include "core/features/limits.h"
#include "core/formats/csv_cells.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr size_t kRowsToExamine = 100;

struct Row {
  std::vector<std::string> cells;
  std::string_view text;
  size_t records;  // Up to and including this one.
};

// The first rows that are not empty. One with a misplaced quote counts as a single cell.
std::vector<Row> FirstRows(Sample sample) {
  CellSplitter splitter(sample.dialect.separator);
  std::vector<Row> rows;
  for (size_t records = 1; rows.size() < kRowsToExamine; ++records) {
    const std::optional<std::string_view> text = sample.Take();
    if (!text) break;
    if (!splitter.Split(*text).ok() || splitter.cells().size() > kMaxEventValues) {
      rows.push_back({{std::string(*text)}, *text, records});
    } else if (!splitter.AllEmpty()) {
      rows.push_back({{splitter.cells().begin(), splitter.cells().end()}, *text, records});
    }
  }
  return rows;
}

struct Shape {
  size_t rows = 0;
  size_t width = 0;
};

// The commonest width and how many rows have it. Titles can outnumber the rows of a short table,
// so a width of one counts only if the last row has it.
Shape CommonestShape(std::span<const Row> rows) {
  std::map<size_t, size_t> counts;
  for (const Row& row : rows) {
    if (row.cells.size() > 1 || rows.back().cells.size() == 1) ++counts[row.cells.size()];
  }
  Shape best;
  for (const auto& [width, count] : counts) {
    if (count >= best.rows) best = {count, width};
  }
  return best;
}

bool HasName(const Row& row, std::string_view name) {
  return std::ranges::any_of(row.cells, [&](auto& cell) { return EqualInAnyCase(cell, name); });
}

bool IsNumeric(const std::string& cell) {
  return IsNumber(cell) || std::isfinite(ParseNumber(cell, ','));
}

// A spreadsheet pads a title with separators to the table's width.
bool IsTitle(const Row& row, size_t width) {
  const size_t filled = row.cells.size() - std::ranges::count(row.cells, "");
  const bool padded = row.cells.back().empty() && 2 * filled <= width;
  return row.cells.size() != width || padded;
}

// Names such as 0, 1, 2 or 2019, 2020, 2021.
bool CountsUp(const Row& row) {
  std::vector<double> numbers;
  for (const std::string& cell : row.cells) {
    if (IsNumeric(cell)) numbers.push_back(ParseNumber(cell));
  }
  const auto is_gap = [](double a, double b) { return b != a + 1; };
  return numbers.size() >= 3 && std::ranges::adjacent_find(numbers, is_gap) == numbers.end();
}

// Whether the first of `rows` holds numbers, or a value that comes again in its column.
bool StartsWithData(std::span<const Row> rows) {
  const Row& first = rows.front();
  if (std::ranges::any_of(first.cells, IsNumeric)) return !CountsUp(first);
  return std::ranges::any_of(rows, [&](const Row& row) {
    if (row.cells.size() != first.cells.size() || row.cells == first.cells) return false;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (!row.cells[i].empty() && row.cells[i] == first.cells[i]) return true;
    }
    return false;
  });
}

absl::StatusOr<const Row*> ChooseHeader(std::span<const Row> rows, const ReaderOptions& options) {
  const size_t width = CommonestShape(rows).width;
  auto table = std::ranges::find_if(rows, [&](const Row& row) { return !IsTitle(row, width); });
  if (table == rows.end()) table = rows.begin();

  const auto named = std::ranges::find_if(rows, [&](const Row& row) {
    return HasName(row, options.label) && (row.cells.size() > 1 || width == 1);
  });
  if (named != rows.end()) {
    // Further down, the label's name may be just a value. A header has numbers only below it.
    const auto has_number = [](const Row& row) {
      return std::ranges::any_of(row.cells, IsNumeric);
    };
    const bool starts_numbers = !has_number(*named) && std::any_of(named, rows.end(), has_number);
    if (named <= table || starts_numbers) return &*named;
  }
  if (StartsWithData({table, rows.end()})) {
    return InvalidArgument(
        "there is no header: the table starts with the data {}; add a first line that names each "
        "column, or name the format with --format",
        Quoted(table->text));
  }
  return &*table;
}

}  // namespace

char FindSeparator(Sample sample, const ReaderOptions& options) {
  char best = ',';
  std::tuple<bool, size_t, size_t> best_score;
  // A tie goes to the earlier, since commas are the likeliest to be part of a cell.
  for (const char separator : {'\t', ';', '|', ','}) {
    sample.dialect.separator = separator;
    const std::vector<Row> rows = FirstRows(sample);
    const Shape shape = CommonestShape(rows);
    const bool named = std::ranges::any_of(
        rows, [&](const Row& row) { return row.cells.size() > 1 && HasName(row, options.label); });
    const std::tuple score(named, shape.width > 1 ? shape.rows : 0, shape.width);
    if ((named || (shape.width > 1 && shape.rows > 1) || rows.size() == 1) && score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

absl::StatusOr<CsvHeader> TakeHeader(Sample& sample, const ReaderOptions& options) {
  const std::vector<Row> rows = FirstRows(sample);
  if (rows.empty()) return CsvHeader{};
  ASSIGN_OR_RETURN(const Row* header, ChooseHeader(rows, options));

  CellSplitter splitter(sample.dialect.separator);
  RETURN_IF_ERROR(Annotate(splitter.Split(header->text), "the header"));
  if (splitter.cells().size() > kMaxEventValues) {
    return InvalidArgument("the header has {} columns, and the limit is {}; use LIBSVM text",
                           splitter.cells().size(), kMaxEventValues);
  }
  absl::flat_hash_set<std::string_view> names;
  for (const std::string& name : header->cells) {
    if (!name.empty() && !names.insert(name).second) {
      return InvalidArgument("two columns are named {}; rename or remove one", Quoted(name));
    }
  }
  for (size_t i = 0; i < header->records; ++i) sample.Take();
  return CsvHeader{header->cells, std::string(header->text), header->records};
}

}  // namespace freshet
