#include "cli/fit/fit.h"

#include "cli/fit/files.h"
#include "cli/fit/reports.h"
#include "cli/output.h"
#include "core/fit/warm_start.h"

namespace freshet::cli {
namespace {

absl::Status CheckFlags(const FitFlags& flags) {
  if (flags.l2 && !(*flags.l2 >= 1e-15 && *flags.l2 <= 1e15)) {
    return InvalidArgument(
        "--l2 is {}; it must be from 1e-15 to 1e15, since with no penalty there may be no minimum",
        *flags.l2);
  }
  if (!(flags.holdout >= 0 && flags.holdout < 1)) {
    return InvalidArgument("--holdout is {}; it must be at least 0 and below 1", flags.holdout);
  }
  fit::SolveOptions options = flags.options;
  if (!flags.probabilities.empty()) options.probabilities.emplace();
  // A comparison gives the batch size only to the solvers that take one.
  if (flags.compare && options.batch_size > 0U) options.batch_size.reset();
  RETURN_IF_ERROR(fit::CheckOptions(options, flags.group->size()));
  return flags.group->Agree(flags.group->rank() == 0 ? CheckOutputs(flags) : absl::OkStatus());
}

// A command's rows, with its clock and its line of progress.
class Job {
 public:
  explicit Job(const FitFlags& flags) : flags_(flags) {}

  absl::StatusOr<fit::Problem> Read() {
    RETURN_IF_ERROR(CheckFlags(flags_));
    ASSIGN_OR_RETURN(input, ReadInput(flags_));
    fit::Problem problem(input.data.Rows(), input.data.keys.size(), flags_.l2.value_or(0),
                         *flags_.group);
    RETURN_IF_ERROR(Annotate(problem.Check(), flags_.file.path));
    return problem;
  }

  bool leads() const { return flags_.group->rank() == 0; }
  double seconds() const { return progress_.seconds(); }

  fit::Observer observer() {
    if (!leads()) return {};
    return {[this](const fit::Checkpoint& now, std::span<const double>) {
      progress_.Show(fmt::format("Pass {}: objective {:.7g}, within {:.1e} of its minimum",
                                 Grouped(now.passes), now.objective, now.gap));
    }};
  }

  // The result goes to stderr if stdout is taken.
  absl::Status Report(const std::string& result) {
    progress_.Clear();
    const bool taken = flags_.weights == "-" || flags_.plot == "-";
    return taken ? Write(result, stderr, "standard error") : Print(result);
  }

  Input input;

 private:
  const FitFlags& flags_;
  Progress progress_;
};

absl::Status Compare(const FitFlags& flags, const fit::Problem& problem, Job& job) {
  ASSIGN_OR_RETURN(const auto traces,
                   fit::Compare(problem, flags.options, flags.holdout, job.observer()));
  if (!job.leads()) return absl::OkStatus();
  if (!flags.plot.empty()) RETURN_IF_ERROR(SaveText(ComparisonPlot(traces), flags.plot));
  return job.Report(flags.json ? ComparisonJson(problem, traces) : ComparisonText(problem, traces));
}

}  // namespace

absl::Status Fit(const FitFlags& flags) {
  Job job(flags);
  ASSIGN_OR_RETURN(const fit::Problem problem, job.Read());
  const double read_seconds = job.seconds();
  if (flags.compare) return Compare(flags, problem, job);

  fit::SolveOptions options = flags.options;
  if (!flags.probabilities.empty()) {
    ASSIGN_OR_RETURN(options.probabilities, ReadProbabilities(flags, job.input));
  }
  ASSIGN_OR_RETURN(const fit::Fit fit,
                   fit::FitAndTest(problem, options, flags.holdout, job.observer()));
  const std::vector<double>& weights = fit.solution.weights;
  if (!flags.out.empty()) {
    const std::vector<double> curvatures = problem.Curvatures(weights);
    if (!job.leads()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto model,
                     fit::WarmStart(flags.features, job.input.data, problem, weights, curvatures));
    RETURN_IF_ERROR(SaveModel(*model, flags.out));
  }
  if (!job.leads()) return absl::OkStatus();
  if (!flags.weights.empty()) {
    RETURN_IF_ERROR(SaveText(WeightLines(job.input.names, weights), flags.weights));
  }
  const FitReport report = {problem, job.input.data, fit, read_seconds, job.seconds()};
  return job.Report(flags.json ? FitJson(report) : FitText(report));
}

absl::Status Curve(const FitFlags& flags) {
  Job job(flags);
  ASSIGN_OR_RETURN(const fit::Problem problem, job.Read());
  ASSIGN_OR_RETURN(const fit::LearningCurve curve,
                   fit::TraceLearning(problem, flags.l2.value_or(0), flags.options, flags.holdout,
                                      job.observer()));
  if (!flags.plot.empty()) RETURN_IF_ERROR(SaveText(CurvePlot(curve), flags.plot));
  return job.Report(flags.json ? CurveJson(curve) : CurveText(curve));
}

}  // namespace freshet::cli
