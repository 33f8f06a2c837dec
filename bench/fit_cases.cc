// `freshet fit`, beside LIBLINEAR. Both are judged by the weights that they write.
#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <filesystem>

#include "bench/cases.h"
#include "bench/click_stream.h"
#include "bench/fit_trial.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

using reference::Examples;
using reference::Generate;

std::string Scientific(double value) {
  return std::isnan(value) ? "-" : fmt::format("{:.1e}", value);
}

// Categories are one-hot, and counts are logarithms of about unit size.
Examples Clicks(size_t rows) {
  ClickStream stream;
  absl::flat_hash_map<std::pair<size_t, std::string>, uint32_t> indexes;
  Examples examples(rows);
  for (reference::Example& example : examples) {
    const Click& click = stream.Next();
    example.label = click.label;
    for (uint32_t i = 0; i < kMostCounts; ++i) {
      const double x = std::round(std::log1p(click.counts[i]) * 250) / 1000;
      if (x != 0) example.values.emplace_back(i + 1, x);
    }
    for (size_t i = 0; i < kMostCategories; ++i) {
      const auto next = static_cast<uint32_t>(kMostCounts + 1 + indexes.size());
      const auto entry = indexes.try_emplace({i, std::string(click.category(i))}, next).first;
      example.values.emplace_back(entry->second, 1);
    }
    std::ranges::sort(example.values);
  }
  return examples;
}

// The most by which each solver ends above LIBLINEAR's objective, as a share of it, and its passes.
absl::StatusOr<Row> AccuracyColumn(const FitTrial& trial, const std::vector<Words>& methods) {
  ASSIGN_OR_RETURN(const Figures optimum, trial.Liblinear({}));
  Row cells;
  for (const Words& method : methods) {
    const absl::StatusOr<Figures> fit = trial.Freshet(method);
    if (!fit.ok() && Message(fit.status()).find("2sgd takes at most") != std::string::npos) {
      cells.emplace_back("too wide");
      continue;
    }
    RETURN_IF_ERROR(fit.status());
    cells.push_back(fmt::format("{} in {}{}",
                                Scientific(fit->at("objective") / optimum.at("objective") - 1),
                                Cell(fit->at("passes")), fit->at("converged") == 1 ? "" : "*"));
  }
  return cells;
}

// The first run in which `figure` is at most `goal`, of those that `run` makes from `settings`.
template <typename T, typename Run>
absl::StatusOr<T> FirstToReach(const std::string& figure, double goal, std::vector<T> settings,
                               Run run) {
  for (const T& setting : settings) {
    ASSIGN_OR_RETURN(const Figures figures, run(setting));
    if (figures.at(figure) <= goal) return setting;
  }
  return settings.back();
}

// LIBLINEAR at the loosest tolerance that brings `figure` down to `goal`.
absl::StatusOr<Trial> LoosestLiblinear(const FitTrial& trial, int solver, const std::string& figure,
                                       double goal) {
  const auto run = [&trial, solver](double epsilon) { return trial.Liblinear({solver, epsilon}); };
  std::vector<double> epsilons = {10, 1, 0.1};
  if (solver == 0) epsilons = {0.1, 0.03};
  epsilons.insert(epsilons.end(), {0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6});
  ASSIGN_OR_RETURN(const double epsilon, FirstToReach(figure, goal, epsilons, run));
  return Trial{fmt::format("LIBLINEAR -s {} -e {}", solver, epsilon), [=] { return run(epsilon); }};
}

absl::Status SgdAgainstTrustRegion(const Settings& settings) {
  reference::Shape shape = {settings.Scaled(780'000) + 100, 47'000, 90, true, 0, 8};
  const Examples rows = Generate(shape);
  shape.rows = shape.rows / 10;
  const FitTrial trial(rows, 1 / (2.5 * rows.size()), Generate(shape, 2));
  ASSIGN_OR_RETURN(const Figures optimum, trial.Liblinear({.epsilon = 1e-5}));
  const double goal = optimum.at("held_out") * 1.005;

  // With so loose a tolerance LIBLINEAR only reads, measures one gradient and writes.
  std::vector<Trial> trials = {{"LIBLINEAR, not solving", [&] {
                                  return trial.Liblinear({0, 1e9});
                                }}};
  ASSIGN_OR_RETURN(trials.emplace_back(), LoosestLiblinear(trial, 0, "held_out", goal));
  for (const std::string solver : {"sgd", "asgd"}) {
    const auto run = [&trial, solver](int passes) {
      return trial.Freshet({"--solver", solver, "--passes", std::to_string(passes)});
    };
    ASSIGN_OR_RETURN(const int passes,
                     FirstToReach<int>("held_out", goal, {1, 2, 3, 4, 6, 8, 12, 16, 24}, run));
    trials.push_back({fmt::format("{}, passes: {}", solver, passes), [=] { return run(passes); }});
  }
  ASSIGN_OR_RETURN(auto results, Interleave(settings.repetitions, trials));
  results[1]["solve_seconds"] = results[1].at("seconds") - results[0].at("seconds");
  std::vector<Row> table = {
      {"", "Held-out loss", "Solving, s", "Sooner", "With reading, s", "Sooner"}};
  for (size_t i = 1; i < trials.size(); ++i) {
    const auto sooner = [&](const char* time) { return results[1].at(time) / results[i].at(time); };
    const char* missed = results[i].at("held_out") > goal ? ", not there yet" : "";
    table.push_back({trials[i].name + missed, Cell(results[i].at("held_out"), 5),
                     Cell(results[i].at("solve_seconds"), 2), Cell(sooner("solve_seconds"), 1),
                     Cell(results[i].at("seconds"), 2), Cell(sooner("seconds"), 1)});
  }
  PrintTable(fmt::format("fit-known: to within 0.5% of the optimum's held-out loss, {:.5f}, on {} "
                         "text-like rows",
                         optimum.at("held_out"), Cell(rows.size())),
             table);
  return absl::OkStatus();
}

absl::Status AveragingInOnePass(const Settings& settings) {
  reference::Shape shape = {settings.Scaled(100'000) + 100, 200, 200};
  const Examples rows = Generate(shape);
  shape.rows /= 2;
  const FitTrial trial(rows, 1e-6, Generate(shape, 2));
  ASSIGN_OR_RETURN(const Figures optimum, trial.Liblinear({.epsilon = 1e-6}));
  std::vector<Row> table = {{"", "Objective above the optimum's", "Held-out loss above it"}};
  for (const char* solver : {"sgd", "asgd", "2sgd"}) {
    ASSIGN_OR_RETURN(const Figures fit, trial.Freshet({"--solver", solver, "--passes", "1"}));
    const auto above = [&](const char* figure) {
      return Cell(100 * (fit.at(figure) / optimum.at(figure) - 1), 2) + "%";
    };
    table.push_back({solver, above("objective"), above("held_out")});
  }
  PrintTable(fmt::format("fit-known: one pass over {} dense rows of 200", Cell(rows.size())),
             table);
  return absl::OkStatus();
}

absl::Status Race(const Settings& settings, const std::string& title, const reference::Shape& shape,
                  const std::vector<Words>& methods) {
  const Examples rows = Generate(shape);
  const FitTrial trial(rows, 1.0 / rows.size());
  std::vector<Trial> trials;
  trials.reserve(methods.size());
  for (const Words& method : methods) {
    trials.push_back({MethodName(method), [&] { return trial.Freshet(method); }});
  }
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> table = {{"", "Passes", "Solving, s"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    table.push_back(
        {trials[i].name, Cell(results[i].at("passes")), Cell(results[i].at("solve_seconds"), 3)});
  }
  PrintTable(fmt::format("fit-known: to a gap of 1e-6 on {} rows and {} columns, {}",
                         Cell(shape.rows), Cell(shape.columns), title),
             table);
  return absl::OkStatus();
}

}  // namespace

absl::Status FitAccuracyCase(const Settings& settings) {
  const std::vector<Words> methods = AllMethods();
  std::vector<Row> table = {{""}};
  for (const Words& method : methods) table.push_back({MethodName(method)});
  const auto add = [&](const std::string& name, const Examples& rows) -> absl::Status {
    ASSIGN_OR_RETURN(const Row cells, AccuracyColumn(FitTrial(rows, 1.0 / rows.size()), methods));
    table[0].push_back(name);
    for (size_t i = 0; i < cells.size(); ++i) table[i + 1].push_back(cells[i]);
    return absl::OkStatus();
  };
  const size_t rows = settings.Scaled(20'000) + 50;
  RETURN_IF_ERROR(add("text-like", Generate({rows, 900, 30, /*like_text=*/true})));
  RETURN_IF_ERROR(add("dense, uneven", Generate({rows, 50, 50, false, /*norm_spread=*/1})));
  if (!settings.data.empty()) {
    ASSIGN_OR_RETURN(const auto paths, ListStreams(settings.data));
    for (const std::filesystem::path& path : paths) {
      ASSIGN_OR_RETURN(Examples examples, reference::Convert(path));
      examples.resize(std::min(examples.size(), rows));
      RETURN_IF_ERROR(add(path.stem().stem(), examples));
    }
  }
  PrintTable(
      "fit-accuracy: the objective above LIBLINEAR's, as a share of it, and the passes taken.\n"
      "l2 is 1 / rows. A * means that the fit said it did not converge.",
      table);
  return absl::OkStatus();
}

absl::Status FitKnownCase(const Settings& settings) {
  RETURN_IF_ERROR(SgdAgainstTrustRegion(settings));
  RETURN_IF_ERROR(AveragingInOnePass(settings));
  const auto method = [](const char* solver, const char* sampling) {
    return Words{"--solver", solver, "--sampling", sampling};
  };
  const size_t many = settings.Scaled(50'000) + 100;
  const std::vector<Words> samplings = {method("dfsdca", "uniform"), method("dfsdca", "importance"),
                                        method("dfsdca", "adaptive"), method("dfsdca", "nice"),
                                        method("dfsdca", "importance-nice")};
  RETURN_IF_ERROR(Race(settings, "dense, uneven norms", {many, 50, 50, false, 1}, samplings));
  RETURN_IF_ERROR(
      Race(settings, "sparse, very uneven norms", {many, 1000, 20, false, 1.5}, samplings));

  const std::vector<Words> rivals = {method("nsync", "importance"), method("dfsdca", "importance")};
  for (const double offset : {0, 5}) {
    for (const auto& [rows, columns] : {std::pair<size_t, size_t>(100, many), {many, 100}}) {
      // Long rows make the problem hard enough for the choice to matter.
      const reference::Shape dense = {rows, columns, columns, false, 0, 0.1, 10, offset};
      RETURN_IF_ERROR(Race(settings, offset == 0 ? "independent" : "correlated", dense, rivals));
    }
  }
  return absl::OkStatus();
}

absl::Status FitSpeedCase(const Settings& settings) {
  const Examples rows = Clicks(settings.Scaled(1e6));
  const FitTrial trial(rows, 1.0 / rows.size());
  const auto fit = [&] { return trial.Freshet({"--holdout", "0.1"}); };
  ASSIGN_OR_RETURN(const Figures ours, fit());
  std::vector<Trial> trials = {{"freshet fit", fit}};
  for (const int solver : {7, 0}) {
    ASSIGN_OR_RETURN(trials.emplace_back(), LoosestLiblinear(trial, solver, "objective",
                                                             ours.at("objective") * (1 + 1e-6)));
  }
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> table = {{"", "Objective", "Seconds", "Time / freshet's"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    table.push_back({trials[i].name, Cell(results[i].at("objective"), 8),
                     Cell(results[i].at("seconds"), 2),
                     Cell(results[i].at("seconds") / results[0].at("seconds"), 2)});
  }
  PrintTable(fmt::format("fit-speed: {} click rows, from reading to writing the weights",
                         Cell(rows.size())),
             table);
  return absl::OkStatus();
}

absl::Status FitThreadsCase(const Settings& settings) {
  const Examples rows = Clicks(settings.Scaled(1e6));
  const FitTrial trial(rows, 1.0 / rows.size());
  std::vector<Row> table = {{"", "1 thread, s", "2 threads, s", "Speed-up"}};
  for (const char* solver : {"gd", "lbfgs"}) {
    std::vector<Trial> trials;
    for (const char* threads : {"1", "2"}) {
      const Words method = {"--solver", solver, "--passes", "30", "--threads", threads};
      trials.push_back({threads, [&trial, method] { return trial.Freshet(method); }});
    }
    ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
    const double one = results[0].at("solve_seconds");
    const double two = results[1].at("solve_seconds");
    table.push_back({solver, Cell(one, 2), Cell(two, 2), Cell(one / two, 2)});
  }
  PrintTable(fmt::format("fit-threads: 30 passes over {} click rows", Cell(rows.size())), table);
  return absl::OkStatus();
}

}  // namespace freshet::bench
