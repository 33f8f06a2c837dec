#include "bench/table.h"

#include "core/base/status.h"

namespace freshet::bench {
namespace {

double FigureOf(const Figures& figures, const std::string& name) {
  return figures.contains(name) ? figures.at(name) : kUnmeasured;
}

std::string MicrosecondsCell(double seconds) { return Cell(seconds * 1e6, seconds < 1e-5 ? 1 : 0); }

std::string GoalCell(const Entry& entry, double rate, double p99) {
  const auto verdict = [](bool met, bool missed) { return met ? "met" : missed ? "MISSED" : "-"; };
  if (const double goal = entry.least_rate; goal > 0) {
    return fmt::format("speed >= {:g}: {}", goal, verdict(rate >= goal, rate < goal));
  }
  if (const double goal = entry.most_p99; goal > 0) {
    return fmt::format("p99 <= {:g}: {}", goal, verdict(p99 <= goal, p99 > goal));
  }
  return "-";
}

void DropEmptyColumns(std::vector<Row>& rows) {
  for (size_t column = rows.front().size(); column-- > 0;) {
    const auto empty = [&](const Row& row) { return row[column] == "-"; };
    if (!std::all_of(rows.begin() + 1, rows.end(), empty)) continue;
    for (Row& row : rows) row.erase(row.begin() + column);
  }
}

}  // namespace

size_t Table::Add(Entry entry) {
  entries_.push_back(std::move(entry));
  return entries_.size() - 1;
}

absl::Status Table::Print(const Settings& settings, const std::string& title) const {
  std::vector<Trial> trials;
  trials.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    trials.push_back(
        {fmt::format("{}, {}, {}", entry.feature, entry.interface, entry.input), entry.job});
  }
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));

  std::vector<Row> rows = {{"Feature", "Interface", "Input", "Seconds", "A second", "Speed / peer",
                            "Server CPU ns", "Offered/s", "Timed", "p50 us", "p99 us", "p99 / peer",
                            "MiB", "Log loss", "Loss / peer", "Goal"}};
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    const auto figure = [&](const char* name) { return FigureOf(results[i], name); };
    const auto ratio = [&](const char* name) {
      return entry.peer ? figure(name) / FigureOf(results[*entry.peer], name) : kUnmeasured;
    };
    rows.push_back({entry.feature, entry.interface, entry.input, Cell(figure("seconds"), 3),
                    Cell(figure("rate")), Cell(ratio("rate"), 2), Cell(figure("cpu") * 1e9),
                    Cell(figure("offered")), Cell(figure("timed")), MicrosecondsCell(figure("p50")),
                    MicrosecondsCell(figure("p99")), Cell(ratio("p99"), 2),
                    Cell(figure("bytes") / kMiB), Cell(figure("loss"), 5), Cell(ratio("loss"), 3),
                    GoalCell(entry, ratio("rate"), ratio("p99"))});
  }
  DropEmptyColumns(rows);
  PrintTable(title, rows);
  return absl::OkStatus();
}

Figures LatencyFigures(const std::vector<double>& latencies, double offered) {
  return {{"offered", offered},
          {"timed", latencies.size()},
          {"p50", Quantile(latencies, 0.5)},
          {"p99", Quantile(latencies, 0.99)}};
}

}  // namespace freshet::bench
