#include "core/fit/studies.h"

#include <algorithm>
#include <future>
#include <numeric>

#include "core/base/status.h"
#include "core/fit/dataset.h"
#include "core/fit/random.h"

namespace freshet::fit {
namespace {

// Beyond this, a held-out loss changes by far less than its own sampling error.
constexpr double kTrialTolerance = 1e-3;

constexpr uint64_t kComparedPasses = 100;

constexpr size_t kMostPoints = 9;
constexpr size_t kLeastPointRows = 16;

// More data helps if the last doubling took this share off the validation loss, or if the
// training loss is this much lower still.
constexpr double kWorthwhileGain = 0.01;
constexpr double kWideGap = 0.1;

struct Split {
  Split(const Problem& all, double share, uint64_t seed) : Split(all, HoldOut(all, share, seed)) {}

  absl::Status Check() const {
    if (held_out.row_count > 0 && kept.Check().ok()) return absl::OkStatus();
    return InvalidArgument(
        "--holdout leaves {} rows to fit, which must have both classes, and {} to test on; give "
        "more rows or change it",
        kept.row_count, held_out.row_count);
  }

  double BaselineLoss() const {
    const double margin = std::log(kept.positive_weight / (kept.weight - kept.positive_weight));
    return std::lerp(LogLoss(margin, false), LogLoss(margin, true),
                     held_out.positive_weight / held_out.weight);
  }

  Problem kept, held_out;

 private:
  Split(const Problem& all, std::pair<std::vector<Row>, std::vector<Row>> rows)
      : kept(std::move(rows.first), all.columns, all.l2, *all.group),
        held_out(std::move(rows.second), all.columns, all.l2, *all.group) {}
};

// `options` for a rougher fit of `part`, whose rows are some of `all`'s, in the same order.
SolveOptions ForPart(SolveOptions options, const Problem& all, const Problem& part) {
  options.tolerance = std::max(options.tolerance.value_or(0), kTrialTolerance);
  if (!options.probabilities || options.solver != "dfsdca") return options;
  std::vector<double> kept;
  for (size_t i = 0; i < all.rows.size() && kept.size() < part.rows.size(); ++i) {
    const Line& next = part.rows[kept.size()].x;
    if (all.rows[i].x.words == next.words && all.rows[i].x.size() == next.size()) {
      kept.push_back(options.probabilities->at(i));
    }
  }
  options.probabilities = std::move(kept);
  return options;
}

absl::StatusOr<std::optional<HeldOut>> Test(const Problem& problem, const SolveOptions& options,
                                            double share) {
  if (share == 0) return std::nullopt;
  const Split split(problem, share, options.seed);
  if (!split.Check().ok()) return std::nullopt;
  ASSIGN_OR_RETURN(const Solution trial, Solve(split.kept, ForPart(options, problem, split.kept)));
  return HeldOut{split.held_out.row_count, split.held_out.Loss(trial.weights),
                 split.BaselineLoss()};
}

// The standard error of the mean loss.
double LossError(const Problem& problem, std::span<const double> w, double mean) {
  double squares = 0;
  for (const Row& row : problem.rows) {
    const double deviation = row.weight * (LogLoss(row.x.Dot(w.data()), row.label) - mean);
    squares += deviation * deviation;
  }
  return std::sqrt(squares) / problem.weight;
}

void Judge(double validation_error, LearningCurve& curve) {
  const LearningCurve::Point& last = curve.points.back();
  const double before = curve.points[curve.points.size() - 2].validation_loss;
  const double gain = 1 - last.validation_loss / before;
  const double gap = last.validation_loss - last.training_loss;
  const bool overfits = gap - 2 * validation_error > kWideGap * last.validation_loss;
  curve.more_data_helps = gain > kWorthwhileGain || overfits;
  const std::string doubling = fmt::format("the last doubling {} the validation loss by {:.1f}%",
                                           gain < 0 ? "raised" : "cut", 100 * std::abs(gain));
  if (overfits) {
    curve.verdict = fmt::format(
        "More data will help: the training loss is {:.0f}% below the validation loss, and {}. "
        "A larger --l2 may help too.",
        100 * gap / last.validation_loss, doubling);
  } else if (curve.more_data_helps) {
    curve.verdict = fmt::format("More data will help: {}.", doubling);
  } else {
    curve.verdict = fmt::format(
        "More features will help, more data hardly: {}, and the training loss is close to it. "
        "Try new columns or --crosses.",
        doubling);
  }
}

}  // namespace

absl::StatusOr<Fit> FitAndTest(const Problem& problem, const SolveOptions& given, double share,
                               const Observer& observer) {
  RETURN_IF_ERROR(problem.Check());
  const auto [options, reason] = ResolveAuto(problem, given);
  RETURN_IF_ERROR(CheckFits(problem, options));
  // A solver that leaves threads idle has its two fits run together.
  const bool together = options.threads > 1 && !IsMapReduce(options.solver);
  auto test = std::async(together ? std::launch::async : std::launch::deferred, Test,
                         std::cref(problem), options, share);
  Fit fit;
  ASSIGN_OR_RETURN(fit.solution, Solve(problem, options, observer));
  ASSIGN_OR_RETURN(fit.held_out, test.get());
  fit.solution.reason = reason;
  fit.training_loss = fit.solution.end.objective - problem.Penalty(fit.solution.weights);
  return fit;
}

absl::StatusOr<std::vector<Trace>> Compare(const Problem& problem, const SolveOptions& options,
                                           double share, const Observer& observer) {
  RETURN_IF_ERROR(problem.Check());
  RETURN_IF_ERROR(CheckFits(problem, options));
  const Split split(problem, share, options.seed);
  RETURN_IF_ERROR(split.Check());
  std::vector<Trace> traces;
  for (SolveOptions& alternative : Alternatives(split.kept, options)) {
    alternative.passes = options.passes.value_or(kComparedPasses);
    Trace& trace = traces.emplace_back();
    const auto see = [&](const Checkpoint& checkpoint, std::span<const double> weights) {
      trace.points.push_back({checkpoint, split.held_out.Loss(weights)});
      if (observer.see) observer.see(checkpoint, weights);
    };
    ASSIGN_OR_RETURN(trace.solution, Solve(split.kept, alternative, {see, /*closely=*/true}));
    trace.solution.weights = std::vector<double>();
  }
  return traces;
}

absl::StatusOr<LearningCurve> TraceLearning(const Problem& problem, double l2,
                                            const SolveOptions& given, double share,
                                            const Observer& observer) {
  RETURN_IF_ERROR(problem.Check());
  const Split split(problem, share, given.seed);
  RETURN_IF_ERROR(split.Check());
  SolveOptions options = given;
  options.tolerance = given.tolerance.value_or(kTrialTolerance / 10);
  std::vector<uint32_t> order(split.kept.rows.size());
  std::iota(order.begin(), order.end(), 0);
  Random(options.seed).Shuffle(order);

  LearningCurve curve{};
  curve.validation_rows = split.held_out.rows.size();
  curve.baseline_loss = split.BaselineLoss();
  double validation_error = 0;
  for (size_t halvings = kMostPoints; halvings-- > 0;) {
    std::vector<uint32_t> chosen(order.begin(), order.begin() + (order.size() >> halvings));
    std::ranges::sort(chosen);  // Rows are quicker to read in the order of their memory.
    std::vector<Row> rows(chosen.size());
    std::ranges::transform(chosen, rows.begin(), [&](uint32_t i) { return split.kept.rows[i]; });
    const Problem part(std::move(rows), problem.columns, l2);
    if (part.rows.size() < kLeastPointRows || !part.Check().ok()) continue;
    ASSIGN_OR_RETURN(const Solution solution, Solve(part, options, observer));
    const double loss = split.held_out.Loss(solution.weights);
    curve.points.push_back(
        {part.rows.size(), part.Loss(solution.weights), loss, solution.converged});
    validation_error = LossError(split.held_out, solution.weights, loss);
  }
  if (curve.points.size() < 2) {
    return InvalidArgument(
        "a curve needs at least {} rows besides those held out, with both classes in half of "
        "them; give more rows",
        2 * kLeastPointRows);
  }
  Judge(validation_error, curve);
  return curve;
}

}  // namespace freshet::fit
