// The flags and help of `fit` and `curve`.
#include <sched.h>

#include <iostream>
#include <sstream>

#include "cli/fit/fit.h"
#include "cli/flags.h"
#include "core/base/status.h"

namespace freshet::cli {
namespace {

constexpr size_t kMostThreads = 256;

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

CLI::Option* AddPath(CLI::App& command, const char* name, std::string& path, const char* help) {
  return command.add_option(name, path, help)->type_name("OUT")->check(NotEmpty());
}

void AddSharedFlags(CLI::App& command, FitFlags& flags) {
  command.add_option("--l2", flags.l2, "The penalty (l2 / 2) * |w|^2 on the mean loss (1 / rows)")
      ->type_name("X")
      ->check(NotEmpty());
  command.add_flag("--no-intercept", flags.no_intercept, "Fit no constant term");
  command.add_option("--holdout", flags.holdout, "The share of rows to measure held-out loss on")
      ->type_name("X")
      ->capture_default_str();

  fit::SolveOptions& options = flags.options;
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)
        ->type_name(type)
        ->check(NotEmpty())
        ->group("Solver");
  };
  add("--solver", options.solver, "NAME",
      "auto (default), sgd, minibatch, asgd, 2sgd, sgd-qn, nsync,\ndfsdca, gd or lbfgs");
  add("--sampling", options.sampling, "NAME",
      "nsync, dfsdca: uniform, importance, nice or importance-nice;\ndfsdca also adaptive");
  add("--batch-size", options.batch_size, "N", "minibatch, nice samplings: items per step (10)")
      ->transform(Count());
  add("--passes", options.passes, "N", "Stop after this many passes over the data")
      ->transform(Count());
  add("--tolerance", options.tolerance, "X",
      "Stop within this share of the least objective\n(1e-6; 5e-4 for the SGD family)");
  options.threads = std::min(UsableCores(), kMostThreads);
  add("--threads", options.threads, "N", "The most threads for solving (one a core)")
      ->transform(Count())
      ->check(CLI::Range(size_t{1}, kMostThreads).description(""));
  add("--seed", options.seed, "N", "Decides the order of rows, and which are held out (1)")
      ->transform(Count());
  AddFileFlags(command, flags.file);
  AddFeatureFlags(command, flags.features);
}

FitFlags& AddFit(CLI::App& app, Action& action, const std::string& examples) {
  const auto [command, flags] =
      AddCommand(app, action, "fit", "Fit a model to all the rows of a file", examples, Fit);
  AddSharedFlags(command, flags);
  CLI::Option* given = command
                           .add_option("--probabilities", flags.probabilities,
                                       "Your own sampling: a line for each row (dfsdca),\n"
                                       "or NAME<TAB>NUMBER for each feature (nsync)")
                           ->type_name("FILE")
                           ->check(NotEmpty())
                           ->group("Solver");
  CLI::Option* out = AddPath(command, "--out", flags.out, "Write a model for `model import`");
  CLI::Option* weights =
      AddPath(command, "--weights", flags.weights, "Write a NAME<TAB>WEIGHT line for each feature");
  CLI::Option* compare =
      command.add_flag("--compare", flags.compare, "Run the solvers side by side instead")
          ->excludes(out, weights, given);
  AddPath(command, "--plot", flags.plot, "Draw the comparison, as SVG")->needs(compare);
  return flags;
}

}  // namespace

void AddFitCommands(CLI::App& app, Action& action) {
  AddFit(app, action,
         "freshet fit orders.csv --label accepted --out orders.model\n"
         "  freshet fit news.svm --solver dfsdca --l2 1e-5 --weights weights.tsv\n"
         "  freshet fit news.svm --compare --plot solvers.svg");
  const auto [command, flags] =
      AddCommand(app, action, "curve", "Show whether more data would help, or more features",
                 "freshet curve orders.csv --label accepted --plot curve.svg", Curve);
  flags.holdout = 0.2;
  AddSharedFlags(command, flags);
  AddPath(command, "--plot", flags.plot, "Draw the curve, as SVG");
}

int RunFitProgram(int argc, char** argv, fit::Group& group) {
  CLI::App app("`freshet fit` on the ranks of mpirun, each of which reads its share of the file.",
               "freshet-mpi");
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);
  Action action;
  FitFlags& flags =
      AddFit(app, action, "mpirun -n 4 freshet-mpi fit clicks.svm --out clicks.model");
  flags.group = &group;
  flags.options.threads = 1;
  app.get_subcommand("fit")->get_option("--threads")->description("Threads for each rank (1)");

  std::ostringstream unheard;
  std::ostream& errors = group.rank() == 0 ? std::cerr : unheard;
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error, group.rank() == 0 ? std::cout : unheard, errors) == 0 ? 0 : 2;
  }
  const absl::Status status = group.Agree(action());
  if (!status.ok()) errors << "freshet-mpi: " << Message(status) << "\n";
  return status.ok() ? 0 : 1;
}

}  // namespace freshet::cli
