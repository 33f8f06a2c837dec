#include "core/fit/solve.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "core/base/status.h"
#include "core/fit/choose.h"
#include "core/fit/solver.h"

namespace freshet::fit {
namespace {

enum class Family { kStochastic, kCoordinate, kMapReduce };

struct Method {
  std::string_view name;
  Family family;
  std::unique_ptr<Solver> (*make)(const Problem&, const SolverSettings&);
};

template <StepRule kRule>
std::unique_ptr<Solver> Stepping(const Problem& problem, const SolverSettings& settings) {
  return MakeStochastic(kRule, problem, settings);
}

constexpr Method kMethods[] = {
    {"sgd", Family::kStochastic, Stepping<StepRule::kSgd>},
    {"minibatch", Family::kStochastic, Stepping<StepRule::kMinibatch>},
    {"asgd", Family::kStochastic, Stepping<StepRule::kAveraged>},
    {"2sgd", Family::kStochastic, Stepping<StepRule::kSecondOrder>},
    {"sgd-qn", Family::kStochastic, Stepping<StepRule::kQuasiNewton>},
    {"nsync", Family::kCoordinate, MakeNsync},
    {"dfsdca", Family::kCoordinate, MakeDualFree},
    {"gd", Family::kMapReduce, MakeGradientDescent},
    {"lbfgs", Family::kMapReduce, MakeLbfgs},
};

struct NamedSampling {
  std::string_view name;
  Sampling sampling;
};

constexpr NamedSampling kSamplings[] = {
    {"uniform", Sampling::kUniform},   {"importance", Sampling::kImportance},
    {"nice", Sampling::kNice},         {"importance-nice", Sampling::kImportanceNice},
    {"adaptive", Sampling::kAdaptive},
};

constexpr uint32_t kDefaultBatchSize = 10;
constexpr double kBoundTolerance = 1e-6;
constexpr double kEstimateTolerance = 5e-4;

// The default limit on passes lets a solver visit this many non-zeros, within these bounds.
constexpr double kDefaultWork = 5e10;
constexpr double kLeastDefaultPasses = 1000;
constexpr double kMostDefaultPasses = 1e6;

template <typename T, size_t kCount>
const T* Find(const T (&table)[kCount], std::string_view name) {
  const T* entry = std::ranges::find(table, name, &T::name);
  return entry == table + kCount ? nullptr : entry;
}

template <typename T, size_t kCount>
std::string Names(const T (&table)[kCount]) {
  std::vector<std::string_view> names(kCount);
  std::ranges::transform(table, names.begin(), &T::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

bool Batches(const SolveOptions& options) {
  return options.solver == "minibatch" || options.sampling.ends_with("nice");
}

absl::Status CheckSampling(const SolveOptions& options, const Method* method) {
  const bool samples = method != nullptr && method->family == Family::kCoordinate;
  if (options.probabilities) {
    if (!samples) return InvalidArgument("--probabilities needs --solver nsync or dfsdca");
    if (!options.sampling.empty()) {
      return InvalidArgument("--probabilities is a sampling in itself; drop --sampling");
    }
  }
  if (options.sampling.empty()) return absl::OkStatus();
  if (Find(kSamplings, options.sampling) == nullptr) {
    return InvalidArgument("--sampling is {}; choose one of {}", Quoted(options.sampling),
                           Names(kSamplings));
  }
  if (method != nullptr && !samples) {
    return InvalidArgument("solver {} takes no --sampling; drop it, or choose nsync or dfsdca",
                           method->name);
  }
  if (options.solver == "nsync" && options.sampling == "adaptive") {
    return InvalidArgument("solver nsync has no adaptive sampling; choose another, or dfsdca");
  }
  return absl::OkStatus();
}

// How many passes to make before the next check, which may cost as much as one of them.
uint64_t PassesUntilCheck(Family family, bool closely, const Checkpoint& before,
                          const Checkpoint& now, double wanted_gap) {
  if (family == Family::kMapReduce) return 1;
  if (family == Family::kStochastic || closely) return 1 + now.passes / 10;
  // The gap falls by a steady factor per pass.
  const double most = std::max<double>(now.passes, 4);
  const double fall = std::log(before.gap / now.gap) / (now.passes - before.passes);
  const double needed = std::ceil(std::log(now.gap / wanted_gap) / fall);
  return static_cast<uint64_t>(fall > 0 && needed < most ? std::max(needed, 1.0) : most);
}

class Stopwatch {
 public:
  // Returns the time of all work so far.
  double Time(absl::FunctionRef<void()> work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    total_ += std::chrono::steady_clock::now() - start;
    return total_.count();
  }

 private:
  std::chrono::duration<double> total_{};
};

}  // namespace

bool IsMapReduce(std::string_view solver) {
  const Method* method = Find(kMethods, solver);
  return method != nullptr && method->family == Family::kMapReduce;
}

absl::Status CheckOptions(const SolveOptions& options, int group_size) {
  const Method* method = Find(kMethods, options.solver);
  if (method == nullptr && options.solver != "auto") {
    return InvalidArgument("--solver is {}; choose one of auto, {}", Quoted(options.solver),
                           Names(kMethods));
  }
  RETURN_IF_ERROR(CheckSampling(options, method));
  const bool spreads = method == nullptr ? options.sampling.empty() : IsMapReduce(method->name);
  if (group_size > 1 && !spreads) {
    return InvalidArgument("only gd and lbfgs run on several ranks; choose one of them");
  }
  if (options.batch_size && !Batches(options)) {
    return InvalidArgument(
        "--batch-size is for --solver minibatch and the nice samplings; drop it");
  }
  if (options.batch_size == 0) return InvalidArgument("--batch-size must be at least 1");
  if (options.passes == 0) return InvalidArgument("--passes must be at least 1");
  if (options.threads == 0) return InvalidArgument("--threads must be at least 1");
  if (options.tolerance && !(*options.tolerance >= 0 && *options.tolerance < 1)) {
    return InvalidArgument("--tolerance is {}; it must be at least 0 and below 1",
                           *options.tolerance);
  }
  return absl::OkStatus();
}

absl::Status CheckFits(const Problem& problem, const SolveOptions& options) {
  if (options.solver == "2sgd" && problem.columns > kMostSecondOrderColumns) {
    return InvalidArgument(
        "solver 2sgd takes at most {} features, and these rows have {}; choose sgd-qn or lbfgs",
        kMostSecondOrderColumns, problem.columns);
  }
  if (!options.probabilities) return absl::OkStatus();
  const bool by_column = options.solver == "nsync";
  const size_t items = by_column ? problem.columns : problem.rows.size();
  if (options.probabilities->size() != items) {
    return InvalidArgument("there are {} probabilities for {} {}; give one for each",
                           options.probabilities->size(), items, by_column ? "features" : "rows");
  }
  for (const double probability : *options.probabilities) {
    if (!(probability > 0 && probability <= 1e100)) {
      return InvalidArgument("a probability is {}; each must be a number above zero", probability);
    }
  }
  return absl::OkStatus();
}

std::pair<SolveOptions, std::string> ResolveAuto(const Problem& problem, SolveOptions options) {
  if (options.solver != "auto") return {std::move(options), ""};
  Choice choice = Choose(problem, options.sampling);
  options.solver = choice.solver;
  return {std::move(options), std::move(choice.reason)};
}

std::vector<SolveOptions> Alternatives(const Problem& problem, const SolveOptions& options) {
  std::vector<SolveOptions> all;
  const auto offer = [&](std::string_view solver, std::string_view sampling) {
    SolveOptions one = options;
    one.solver = solver;
    one.sampling = sampling;
    if (!Batches(one)) one.batch_size.reset();
    const bool wanted = (options.solver == "auto" || options.solver == solver) &&
                        (options.sampling.empty() || options.sampling == sampling);
    if (wanted && CheckOptions(one, problem.group->size()).ok() && CheckFits(problem, one).ok()) {
      all.push_back(std::move(one));
    }
  };
  for (const Method& method : kMethods) {
    if (method.family != Family::kCoordinate) offer(method.name, "");
    for (const NamedSampling& sampling : kSamplings) offer(method.name, sampling.name);
  }
  return all;
}

absl::StatusOr<Solution> Solve(const Problem& problem, const SolveOptions& given,
                               const Observer& observer) {
  RETURN_IF_ERROR(CheckOptions(given, problem.group->size()));
  RETURN_IF_ERROR(problem.Check());
  auto [options, reason] = ResolveAuto(problem, given);
  RETURN_IF_ERROR(CheckFits(problem, options));
  const Method& method = *Find(kMethods, options.solver);

  SolverSettings settings = {
      .threads = options.threads,
      .seed = options.seed,
      .batch_size = Batches(options) ? options.batch_size.value_or(kDefaultBatchSize) : 1};
  if (options.probabilities) {
    options.sampling = "given";
    settings.sampling = Sampling::kGiven;
    settings.probabilities = *options.probabilities;
  } else if (method.family == Family::kCoordinate) {
    if (options.sampling.empty()) options.sampling = DefaultSampling(options.solver);
    settings.sampling = Find(kSamplings, options.sampling)->sampling;
  }
  const bool bound = method.family != Family::kStochastic;
  const double tolerance = options.tolerance.value_or(bound ? kBoundTolerance : kEstimateTolerance);
  const uint64_t most_passes = options.passes.value_or(static_cast<uint64_t>(
      std::clamp(kDefaultWork / (problem.entries + 10 * (problem.row_count + problem.columns)),
                 kLeastDefaultPasses, kMostDefaultPasses)));

  Stopwatch stopwatch;
  std::unique_ptr<Solver> solver;
  stopwatch.Time([&] { solver = method.make(problem, settings); });
  Checkpoint before{};
  Checkpoint now{};
  bool converged = false;
  for (bool stalled = false; !converged && !stalled && now.passes < most_passes;) {
    const uint64_t passes = std::min(
        PassesUntilCheck(method.family, observer.closely, before, now, tolerance * now.objective),
        most_passes - now.passes);
    const double seconds = stopwatch.Time([&] {
      for (uint64_t i = 0; i < passes; ++i) solver->Pass();
    });
    const Solver::Standing standing = solver->Assess();
    if (!std::isfinite(standing.objective)) {
      return InvalidArgument("solver {} diverged; scale the values down, or choose lbfgs",
                             method.name);
    }
    // The minimum is above zero, so the objective bounds the gap too.
    before = std::exchange(now, {now.passes + passes, seconds, standing.objective,
                                 std::min(standing.gap, standing.objective)});
    converged = now.gap < tolerance * now.objective;
    stalled = standing.stalled;
    if (observer.see) observer.see(now, solver->weights());
  }
  return Solution{.solver = options.solver,
                  .sampling = options.sampling,
                  .reason = reason,
                  .weights = {solver->weights().begin(), solver->weights().end()},
                  .end = now,
                  .tolerance = tolerance,
                  .converged = converged,
                  .gap_is_bound = bound};
}

}  // namespace freshet::fit
