#include "core/formats/csv_header.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "core/base/status.h"
#include "core/features/canonical.h"
#include "core/features/limits.h"
#include "core/formats/amounts.h"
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
      for (std::string& cell : rows.back().cells) cell = CanonicalText(cell);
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

bool IsNumeric(const std::string& cell) { return ParseAmount(cell, '.') || ParseAmount(cell, ','); }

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

bool HasNumber(const Row& row) { return std::ranges::any_of(row.cells, IsNumeric); }

// Whether `name` is that of a column in a table of this width with no header.
bool IsNumberedName(std::string_view name, size_t width) {
  for (size_t i = 0; i < width; ++i) {
    if (EqualInAnyCase(name, NumberedName(i))) return true;
  }
  return false;
}

struct Top {
  const Row* row;
  bool is_header;
};

Top FindTop(std::span<const Row> rows, const ReaderOptions& options) {
  const size_t width = CommonestShape(rows).width;
  auto table = std::ranges::find_if(rows, [&](const Row& row) { return !IsTitle(row, width); });
  if (table == rows.end()) table = rows.begin();

  const auto named = std::ranges::find_if(rows, [&](const Row& row) {
    return HasName(row, options.label) && (row.cells.size() > 1 || width == 1);
  });
  if (named != rows.end()) {
    // Further down, the label's name may be just a value. A header has numbers only below it.
    const bool starts_numbers = !HasNumber(*named) && std::any_of(named, rows.end(), HasNumber);
    if (named <= table || starts_numbers) return {&*named, true};
  }
  const bool told = IsNumberedName(options.label, width) || !options.columns.empty();
  const bool words_above_numbers = !HasNumber(*table) && std::any_of(table, rows.end(), HasNumber);
  if (!StartsWithData({table, rows.end()}) && (!told || words_above_numbers))
    return {&*table, true};
  // With no header below it, a short or half-empty row that has numbers is data too.
  return {&*std::find_if(rows.begin(), table, HasNumber), false};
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
    const bool named = std::ranges::any_of(rows, [&](const Row& row) {
      return row.cells.size() > 1 &&
             (HasName(row, options.label) || row.cells.size() == options.columns.size());
    });
    const std::tuple score(named, shape.width > 1 ? shape.rows : 0, shape.width);
    if ((named || (shape.width > 1 && shape.rows > 1) || rows.size() == 1) && score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

std::string NumberedName(size_t index) { return fmt::format("column{}", index + 1); }

absl::StatusOr<CsvHeader> TakeHeader(Sample& sample, const ReaderOptions& options) {
  const std::vector<Row> rows = FirstRows(sample);
  if (rows.empty()) return CsvHeader{};
  const auto [top, is_header] = FindTop(rows, options);

  CellSplitter splitter(sample.dialect.separator);
  RETURN_IF_ERROR(Annotate(splitter.Split(top->text), is_header ? "the header" : "the first row"));
  if (splitter.cells().size() > kMaxEventValues) {
    return InvalidArgument("the table has {} columns, and the limit is {}; use LIBSVM text",
                           splitter.cells().size(), kMaxEventValues);
  }
  CsvHeader header{top->cells, std::string(top->text), top->records};
  if (!is_header) {
    header = {std::vector<std::string>(CommonestShape(rows).width), "", top->records - 1};
    for (size_t i = 0; i < header.names.size(); ++i) header.names[i] = NumberedName(i);
  }
  if (!options.columns.empty()) {
    if (options.columns.size() != header.names.size()) {
      return InvalidArgument("--columns has {} names but the table has {} columns; name each one",
                             options.columns.size(), header.names.size());
    }
    header.names = options.columns;
  }
  absl::flat_hash_set<std::string_view> names;
  for (const std::string& name : header.names) {
    if (!name.empty() && !names.insert(name).second) {
      return InvalidArgument("two columns are named {}; rename or remove one", Quoted(name));
    }
  }
  for (size_t i = 0; i < header.records; ++i) sample.Take();
  return header;
}

}  // namespace freshet
