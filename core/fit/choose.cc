// A solver's cost is its passes times the work of a pass, in visits to a non-zero. The passes
// follow each method's bound, with constants from trials on tables, text and click logs.

#include "core/fit/choose.h"

#include <fmt/format.h>

#include <algorithm>

namespace freshet::fit {
namespace {

constexpr double kLeastEstimatedPasses = 10;

// What a row or column costs apart from its entries: a draw, an exp, a cache miss.
constexpr double kItemWork = 15;

struct Estimate {
  std::string_view solver;
  double passes, work_per_pass;

  double cost() const { return passes * work_per_pass; }
};

// Means over the non-zeros of the squared norm of their row, and of their column. Over K, these are
// the passes of SDCA and NSync (Csiba and Richtárik, "Primal or Dual?", 2016).
std::pair<double, double> MeanNorms(const Problem& problem) {
  struct Column {
    float count, squares;
  };
  // An even sample of the rows tells enough.
  constexpr size_t kSampleRows = 50'000;
  const size_t stride = 1 + problem.rows.size() / kSampleRows;
  std::vector<Column> columns(problem.columns);
  double by_row = 0;
  double entries = 1e-9;
  for (size_t i = 0; i < problem.rows.size(); i += stride) {
    const Row& row = problem.rows[i];
    const double weight = row.weight * problem.row_count / problem.weight;
    by_row += static_cast<double>(row.x.size()) * weight * row.x.SquaredNorm();
    entries += static_cast<double>(row.x.size());
    row.x.ForEach([&](uint32_t j, double x) {
      columns[j] = {columns[j].count + 1, columns[j].squares + static_cast<float>(weight * x * x)};
    });
  }
  double by_column = 0;
  for (const Column& column : columns) by_column += double{column.count} * column.squares;
  return {by_row / entries, by_column * static_cast<double>(stride) / entries};
}

}  // namespace

Choice Choose(const Problem& problem, std::string_view sampling) {
  if (problem.group->size() > 1) return {"lbfgs", "Chose lbfgs: the rows are on several ranks."};
  if (sampling == "adaptive") return {"dfsdca", "Chose dfsdca: it alone has adaptive sampling."};

  const double rows = problem.row_count;
  const auto columns = static_cast<double>(problem.columns);
  const double width = problem.entries / rows;
  const double stiffness = 4 * rows * problem.l2;
  const auto [row_norm, column_norm] = MeanNorms(problem);
  std::vector<Estimate> estimates = {
      {"dfsdca", kLeastEstimatedPasses + 2.5 * row_norm / stiffness,
       1.4 * (problem.entries + kItemWork * rows)},
      // Extrapolation takes the square root of a long run.
      {"nsync",
       kLeastEstimatedPasses +
           std::min(2.5 * column_norm / stiffness, 10 * std::sqrt(column_norm / stiffness)),
       2.5 * (problem.entries + kItemWork * columns + rows)}};
  if (sampling.empty()) {
    // Its scaling takes out the size of large values.
    const double condition = std::min(row_norm, width) / (4 * problem.l2);
    estimates.push_back({"lbfgs",
                         kLeastEstimatedPasses + std::min(0.8 * std::sqrt(condition), 3 * columns),
                         problem.entries + kItemWork * rows + 25 * columns});
  }
  std::ranges::stable_sort(estimates, {}, &Estimate::cost);

  const Estimate& best = estimates.front();
  std::string reason = fmt::format(
      "Chose {}: at {:.3g} non-zeros a row, of squared norm {:.3g}, and this l2, it should need "
      "about {:.0f} passes",
      best.solver, width, row_norm, best.passes);
  for (const Estimate& other : std::span(estimates).subspan(1)) {
    reason += fmt::format("; {} would cost {:.1f} times as much", other.solver,
                          other.cost() / best.cost());
  }
  return {std::string(best.solver), reason + "."};
}

std::string_view DefaultSampling(std::string_view solver) {
  return solver == "nsync" ? "uniform" : "adaptive";
}

}  // namespace freshet::fit
