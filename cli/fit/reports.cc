#include "cli/fit/reports.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/fit/plot.h"
#include "cli/output.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

// A comparison notes when each solver first came within this share of the best objective.
constexpr double kNear = 1e-3;
constexpr double kLeastDrawnExcess = 1e-8;

std::string Count(double count) { return Grouped(static_cast<uint64_t>(count)); }

std::string Title(const fit::Solution& solution) {
  if (solution.sampling.empty()) return solution.solver;
  return fmt::format("{} ({})", solution.solver, solution.sampling);
}

std::string Ending(const fit::Solution& solution) {
  const fit::Checkpoint& end = solution.end;
  const std::string passes = Grouped(end.passes) + (end.passes == 1 ? " pass" : " passes");
  const std::string gap = fmt::format("{} {:.1e} above its minimum",
                                      solution.gap_is_bound ? "at most" : "an estimated", end.gap);
  if (solution.converged) return fmt::format("Converged in {}: the objective is {}.", passes, gap);
  const bool has_trend = solution.gap_is_bound || end.gap < end.objective;
  return fmt::format("Did not converge in {}{}. Raise --passes or --l2, or choose another solver.",
                     passes, has_trend ? ": the objective is " + gap : "");
}

std::string SolutionMembers(const fit::Solution& solution) {
  return fmt::format(
      R"("solver": {}, "sampling": {}, "converged": {}, "passes": {}, "objective": {}, "gap": {}, )"
      R"("gap_is_bound": {}, "tolerance": {}, "solve_seconds": {})",
      ToJson(solution.solver), ToJson(solution.sampling), solution.converged, solution.end.passes,
      solution.end.objective, solution.end.gap, solution.gap_is_bound, solution.tolerance,
      solution.end.seconds);
}

double BestObjective(std::span<const fit::Trace> traces) {
  double best = traces.front().solution.end.objective;
  for (const fit::Trace& trace : traces) best = std::min(best, trace.solution.end.objective);
  return best;
}

}  // namespace

std::string FitText(const FitReport& report) {
  const fit::Solution& solution = report.fit.solution;
  std::string text = fmt::format("Fitted {} rows and {} features with {} in {:.2f} s.\n",
                                 Count(report.problem.row_count), Grouped(report.problem.columns),
                                 Title(solution), report.seconds);
  if (report.data.duplicates > 0) {
    text += fmt::format("Skipped {} whose id had been seen.\n", Events(report.data.duplicates));
  }
  if (!solution.reason.empty()) text += solution.reason + "\n";
  text += fmt::format(
      "{}\n"
      "  objective      {:.8f}  mean log loss + (l2 / 2) * |w|^2, with l2 = {:.4g}\n"
      "  training loss  {:.8f}\n",
      Ending(solution), solution.end.objective, report.problem.l2, report.fit.training_loss);
  if (const auto& held_out = report.fit.held_out) {
    text += fmt::format(
        "  held-out loss  {:.8f}  on {} rows that a second fit left out\n"
        "  baseline       {:.8f}  the same, ignoring the features\n",
        held_out->loss, Count(held_out->rows), held_out->baseline_loss);
  }
  return text;
}

std::string FitJson(const FitReport& report) {
  const auto& held_out = report.fit.held_out;
  return fmt::format(
      R"({{{}, "reason": {}, "rows": {}, "duplicates": {}, "features": {}, "l2": {}, )"
      R"("intercept": {}, "training_loss": {}, "held_out_rows": {}, "held_out_loss": {}, )"
      R"("baseline_loss": {}, "read_seconds": {}, "seconds": {}}})"
      "\n",
      SolutionMembers(report.fit.solution), ToJson(report.fit.solution.reason),
      report.problem.row_count, report.data.duplicates, report.problem.columns, report.problem.l2,
      report.data.intercept, report.fit.training_loss, held_out ? held_out->rows : 0,
      held_out ? fmt::to_string(held_out->loss) : "null",
      held_out ? fmt::to_string(held_out->baseline_loss) : "null", report.read_seconds,
      report.seconds);
}

std::string ComparisonText(const fit::Problem& problem, std::span<const fit::Trace> traces) {
  constexpr const char* kRow = "{:<25}{:>7}{:>9}{:>12}{:>11}{:>10}{:>10}{:>8}{:>9}\n";
  const double best = BestObjective(traces);
  std::string text =
      fmt::format("{} rows and {} features, with l2 = {:.4g}.\n\n{:>101}\n",
                  Count(problem.row_count), Grouped(problem.columns), problem.l2, "To within 0.1%");
  text += fmt::format(kRow, "Solver", "Passes", "Seconds", "Objective", "Above best", "Held-out",
                      "Converged", "Passes", "Seconds");
  for (const fit::Trace& trace : traces) {
    const fit::Checkpoint& end = trace.solution.end;
    const auto near = std::ranges::find_if(trace.points, [&](const fit::Trace::Point& point) {
      return point.checkpoint.objective <= best * (1 + kNear);
    });
    const bool reached = near != trace.points.end();
    text += fmt::format(kRow, Title(trace.solution), end.passes, fmt::format("{:.3f}", end.seconds),
                        fmt::format("{:.8f}", end.objective),
                        fmt::format("{:.1e}", end.objective / best - 1),
                        fmt::format("{:.5f}", trace.points.back().held_out_loss),
                        trace.solution.converged ? "yes" : "no",
                        reached ? std::to_string(near->checkpoint.passes) : "-",
                        reached ? fmt::format("{:.3f}", near->checkpoint.seconds) : "-");
  }
  return text;
}

std::string ComparisonJson(const fit::Problem& problem, std::span<const fit::Trace> traces) {
  std::vector<std::string> solvers;
  for (const fit::Trace& trace : traces) {
    std::vector<std::string> points;
    points.reserve(trace.points.size());
    for (const auto& [checkpoint, held_out_loss] : trace.points) {
      points.push_back(
          fmt::format(R"({{"passes": {}, "seconds": {}, "objective": {}, "held_out_loss": {}}})",
                      checkpoint.passes, checkpoint.seconds, checkpoint.objective, held_out_loss));
    }
    solvers.push_back(fmt::format(R"({{{}, "trace": [{}]}})", SolutionMembers(trace.solution),
                                  fmt::join(points, ", ")));
  }
  return fmt::format(R"({{"rows": {}, "features": {}, "l2": {}, "solvers": [{}]}})"
                     "\n",
                     problem.row_count, problem.columns, problem.l2, fmt::join(solvers, ", "));
}

std::string ComparisonPlot(std::span<const fit::Trace> traces) {
  const double best = BestObjective(traces);
  const std::string excess = "Objective above the best, as a share";
  std::vector<Panel> panels = {{"Passes", excess, /*log_y=*/true},
                               {"Seconds", excess, /*log_y=*/true},
                               {"Passes", "Held-out loss"},
                               {"Seconds", "Held-out loss"}};
  std::vector<std::string> names;
  for (const fit::Trace& trace : traces) {
    names.push_back(Title(trace.solution));
    for (Panel& panel : panels) panel.lines.emplace_back();
    for (const auto& [checkpoint, held_out_loss] : trace.points) {
      const double xs[] = {static_cast<double>(checkpoint.passes), checkpoint.seconds};
      const double ys[] = {std::max(checkpoint.objective / best - 1, kLeastDrawnExcess),
                           held_out_loss};
      for (size_t i = 0; i < panels.size(); ++i) {
        panels[i].lines.back().push_back({xs[i % 2], ys[i / 2]});
      }
    }
  }
  return DrawSvg(panels, names);
}

std::string CurveText(const fit::LearningCurve& curve) {
  std::string text =
      fmt::format("{:>12}{:>15}{:>17}\n", "Rows", "Training loss", "Validation loss");
  for (const fit::LearningCurve::Point& point : curve.points) {
    text += fmt::format("{:>12}{:>15.5f}{:>17.5f}{}\n", Grouped(point.rows), point.training_loss,
                        point.validation_loss, point.converged ? "" : "  did not converge");
  }
  return text +
         fmt::format("\nValidated on {} rows, where ignoring the features gives {:.5f}.\n{}\n",
                     Grouped(curve.validation_rows), curve.baseline_loss, curve.verdict);
}

std::string CurveJson(const fit::LearningCurve& curve) {
  std::vector<std::string> points;
  points.reserve(curve.points.size());
  for (const fit::LearningCurve::Point& point : curve.points) {
    points.push_back(fmt::format(
        R"({{"rows": {}, "training_loss": {}, "validation_loss": {}, "converged": {}}})",
        point.rows, point.training_loss, point.validation_loss, point.converged));
  }
  return fmt::format(
      R"({{"verdict": "{}", "advice": {}, "validation_rows": {}, "baseline_loss": {}, )"
      R"("points": [{}]}})"
      "\n",
      curve.more_data_helps ? "more_data" : "more_features", ToJson(curve.verdict),
      curve.validation_rows, curve.baseline_loss, fmt::join(points, ", "));
}

std::string CurvePlot(const fit::LearningCurve& curve) {
  Panel panel = {"Rows fitted", "Log loss"};
  panel.lines.resize(2);
  for (const fit::LearningCurve::Point& point : curve.points) {
    panel.lines[0].push_back({static_cast<double>(point.rows), point.training_loss});
    panel.lines[1].push_back({static_cast<double>(point.rows), point.validation_loss});
  }
  return DrawSvg({&panel, 1}, {"Training", "Validation"});
}

}  // namespace freshet::cli
