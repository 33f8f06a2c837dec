#include "bench/measure.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include "core/base/status.h"
#include "tests/support/server_process.h"

namespace freshet::bench {

double Quantile(std::vector<double> values, double share) {
  if (values.empty() || std::ranges::any_of(values, [](double x) { return std::isnan(x); })) {
    return kUnmeasured;
  }
  std::ranges::sort(values);
  const double position = share * (values.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - below);
}

double LogLoss(double probability, bool label) {
  constexpr double kClip = 1e-6;
  return -std::log(std::clamp(label ? probability : 1 - probability, kClip, 1 - kClip));
}

absl::StatusOr<std::vector<Figures>> Interleave(int repetitions, const std::vector<Trial>& trials) {
  std::vector<std::map<std::string, std::vector<double>>> samples(trials.size());
  std::vector<size_t> order(trials.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    std::ranges::shuffle(order, random);
    for (const size_t i : order) {
      const absl::StatusOr<Figures> figures = trials[i].run();
      RETURN_IF_ERROR(Annotate(figures.status(), trials[i].name));
      for (const auto& [name, value] : *figures) samples[i][name].push_back(value);
    }
  }
  std::vector<Figures> medians(trials.size());
  for (size_t i = 0; i < trials.size(); ++i) {
    for (const auto& [name, values] : samples[i]) medians[i][name] = Quantile(values, 0.5);
  }
  return medians;
}

absl::StatusOr<ProgramRun> TimeProgram(const std::vector<std::string>& command) {
  // GNU time starts it, since a child of this process would count this process's memory.
  std::vector<std::string> timed = {"time", "--quiet", "--format=\n%M"};
  timed.insert(timed.end(), command.begin(), command.end());
  const Stopwatch watch;
  CommandResult result = RunProgram(timed);
  const double seconds = watch.seconds();
  if (result.err.empty())
    return absl::NotFoundError("cannot run GNU time; install the package `time`");
  const size_t last_line = result.err.rfind('\n', result.err.size() - 2);
  if (result.exit_code != 0) {
    return Error(absl::StatusCode::kUnknown, "{} failed with exit code {}: {}", command.front(),
                 result.exit_code, result.err.substr(0, last_line));
  }
  return ProgramRun{seconds, std::move(result.out), 1024 * std::stod(result.err.substr(last_line))};
}

absl::StatusOr<ProgramRun> TimeFreshet(const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {FRESHET_PROGRAM};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return TimeProgram(command);
}

std::string Cell(double value, int decimals) {
  if (!std::isfinite(value)) return "-";
  if (decimals > 0 || value < 0) return fmt::format("{:.{}f}", value, decimals);
  return fmt::to_string(fmt::group_digits(std::llround(value)));
}

void PrintTable(const std::string& title, const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size(), 2);
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  const auto print = [&](Row row) {
    row.resize(widths.size());
    fmt::print("| {:<{}} |", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) fmt::print(" {:>{}} |", row[i], widths[i]);
    fmt::print("\n");
  };
  Row rule = {std::string(widths[0], '-')};
  for (size_t i = 1; i < widths.size(); ++i) rule.push_back(fmt::format("{:->{}}", ":", widths[i]));

  fmt::print("\n{}\n\n", title);
  print(rows.front());
  print(rule);
  std::for_each(rows.begin() + 1, rows.end(), print);
  std::fflush(stdout);
}

}  // namespace freshet::bench
