// Timing, repeating and tabulating measurements.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace freshet::bench {

// A figure that could not be measured. It spreads through arithmetic, and is printed as "-".
inline constexpr double kUnmeasured = std::numeric_limits<double>::quiet_NaN();

inline constexpr double kMiB = 1 << 20;

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Interpolates between the two nearest values. Unmeasured if there are none, or if one is.
double Quantile(std::vector<double> values, double share);

// The loss of one prediction, clipped at 1e-6.
double LogLoss(double probability, bool label);

// What one run measured, by name.
using Figures = std::map<std::string, double>;

struct Trial {
  std::string name;
  std::function<absl::StatusOr<Figures>()> run;
};

// Runs the trials in turn, `repetitions` times over, so that all meet the same disturbances.
// Each round has its own order, since a trial runs faster on memory that the last has just freed.
// Returns each trial's medians, in order.
absl::StatusOr<std::vector<Figures>> Interleave(int repetitions, const std::vector<Trial>& trials);

struct ProgramRun {
  double seconds = 0;
  std::string out;
  double peak_bytes = 0;  // Resident.
};

// Time a program, or `freshet`, from its start to its exit. A failure holds its stderr.
absl::StatusOr<ProgramRun> TimeProgram(const std::vector<std::string>& command);
absl::StatusOr<ProgramRun> TimeFreshet(const std::vector<std::string>& arguments);

// A table's cell. Whole numbers have their thousands grouped.
std::string Cell(double value, int decimals = 0);

using Row = std::vector<std::string>;

// Prints a title and a Markdown table whose first row holds the headings.
void PrintTable(const std::string& title, const std::vector<Row>& rows);

}  // namespace freshet::bench
