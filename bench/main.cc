#include <CLI/CLI.hpp>

#include "bench/cases.h"
#include "bench/click_stream.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

constexpr double kQuickScale = 0.05;

struct Case {
  const char* name;
  const char* measures;
  absl::Status (*run)(const Settings&);
};

constexpr Case kTableSections[] = {
    {"shapes", "Replay, observe and streams of each shape, beside VW", ShapesCase},
    {"formats", "Replay, observe and predict in each file format, beside VW", FormatsCase},
    {"learners", "Each rule in replay and in a server, beside VW", LearnersCase},
    {"fitting", "freshet fit on each shape, beside one pass of VW", FittingCase},
    {"calls", "Predict, Observe and Explain with ten features, beside an empty call", CallsCase},
    {"call-shapes", "Calls of each shape, to 1,000 models, and on 256 connections", CallShapesCase},
    {"batches", "PredictBatch and ObserveBatch, as rows and as columns", BatchesCase},
    {"decisions", "Quote, Rank and Feedback", DecisionsCase},
    {"concurrency", "Predict beside a learner; two models; two threads", ConcurrencyCase},
    {"sharing", "Predicting and learning on two threads, with no network", SharingCase},
    {"large", "Calls, snapshot, export and restart with 20 million features", LargeCase},
    {"scaling", "The cost of ten times the input", ScalingCase}};

constexpr Case kCases[] = {
    {"folder", "Speed and loss on the files of --data, beside VW", FolderCase},
    {"cluster", "Streams, lag and calls on NATS, beside a lone server", ClusterCase},
    {"failover", "How long faults in a cluster stop learning", FailoverCase},
    {"scrape", "The time and size of /metrics, up to 2,000 models", ScrapeCase},
    {"pricing", "Profit lost on the shipping site, with a seed per repetition", PricingCase},
    {"pricing-vw", "The same for VW, under 24 settings", VwPricingCase},
    {"ranking", "Clicks in the phone shop, live and from biased logs", RankingCase},
    {"delay", "Calibration with quick clicks, slow silences and doubling traffic", DelayCase},
    {"memory", "Bytes per feature, and memory as known features recur", MemoryCase},
    {"cap", "Memory and loss under a cap, with ids that never repeat (needs 8 GiB)", CapCase},
    {"models", "The memory, stop and start of 10,000 small models", ModelsCase},
    {"diagnosis", "Right states, false alarms, and how soon a flip is noticed", DiagnosisCase},
    {"monitor", "The cost of monitoring", MonitorCase},
    {"fit-accuracy", "Each solver's objective beside LIBLINEAR's, on --data too", FitAccuracyCase},
    {"fit-known", "Published results on SGD, averaging and sampling", FitKnownCase},
    {"fit-speed", "freshet fit beside LIBLINEAR on click rows", FitSpeedCase},
    {"fit-threads", "Map-reduce on one thread and on two", FitThreadsCase},
    {"accuracy", "Loss and cost of found crosses on generated streams", AccuracyCase},
    {"rules", "Each live rule's loss and speed, on --data too", RulesCase},
    {"warm", "A warm start beside a cold one, on --data too", WarmCase},
    {"downsampling", "Calibration with a tenth of the negatives", DownsamplingCase}};

struct GenerateFlags {
  std::optional<size_t> events;
  uint64_t seed = 1;
  std::string format = "vw";
  std::string shape = kEventShapes[0].name;
};

const std::map<std::string, TextFormat>& Formats() {
  static const std::map<std::string, TextFormat> formats = {{"vw", TextFormat::kVw},
                                                            {"csv", TextFormat::kCsv},
                                                            {"jsonl", TextFormat::kJsonLines},
                                                            {"libsvm", TextFormat::kLibsvm}};
  return formats;
}

std::map<std::string, NamedShape> ShapesByName() {
  std::map<std::string, NamedShape> shapes;
  for (const NamedShape& shape : kEventShapes) shapes.emplace(shape.name, shape);
  return shapes;
}

CLI::App& AddGenerate(CLI::App& app, GenerateFlags& flags) {
  CLI::App& command = *app.add_subcommand("generate", "Write generated events to stdout");
  command.option_defaults()->always_capture_default();
  command.add_option("--events", flags.events, "How many; by default, as in the case `shapes`")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--shape", flags.shape, "The kind of event")
      ->check(CLI::IsMember(ShapesByName()));
  command.add_option("--seed", flags.seed, "Decides the events, but not the hidden model");
  command.add_option("--format", flags.format, "The kind of text")->check(CLI::IsMember(Formats()));
  return command;
}

absl::Status RunCases(const Settings& settings, const std::vector<std::string>& names) {
  const auto named = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  fmt::print("Scale {:g}. Timings that are compared are medians; interleaved runs of each: {}.\n",
             settings.scale, settings.repetitions);
  for (const Case& one : kTableSections) {
    if (named("all") || named("table") || named(one.name)) {
      RETURN_IF_ERROR(Annotate(one.run(settings), one.name));
    }
  }
  for (const Case& one : kCases) {
    const bool wanted = one.run != FolderCase
                            ? named("all")
                            : !settings.data.empty() && (names.empty() || named("all"));
    if (wanted || named(one.name)) RETURN_IF_ERROR(Annotate(one.run(settings), one.name));
  }
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  CLI::App app("Measures Freshet, beside Vowpal Wabbit (VW) where VW does the same job.",
               "freshet-bench");
  GenerateFlags generate;
  const CLI::App& generate_command = AddGenerate(app, generate);

  std::vector<std::string> known = {"all", "table"};
  std::string footer = "The sections of `table`, which is the default without --data:\n";
  const auto list = [&](const Case& one) {
    known.emplace_back(one.name);
    footer += fmt::format("  {:<14}{}\n", one.name, one.measures);
  };
  std::ranges::for_each(kTableSections, list);
  footer += "\nOther cases (with --data, the default is folder):\n";
  std::ranges::for_each(kCases, list);
  app.footer(footer + "  all           Every one of them");

  Settings settings;
  std::vector<std::string> names;
  std::string python;
  bool quick = false;
  app.add_option("CASE", names, "What to measure")->check(CLI::IsMember(known).description(""));
  app.add_option("--data", settings.data,
                 "A folder of labelled files. A baselines.csv there, with the columns name and "
                 "vw_tuned, gives further losses to compare with.")
      ->check(CLI::ExistingDirectory);
  app.add_option("--vw", python, "A Python that has VW")->envname("FRESHET_VW");
  auto* scale = app.add_option("--scale", settings.scale, "Multiplies every size and duration")
                    ->check(CLI::Range(0.001, 10.0));
  auto* repetitions = app.add_option("--repetitions", settings.repetitions, "Runs of each trial")
                          ->check(CLI::Range(1, 100))
                          ->capture_default_str();
  app.add_option("--longer", settings.longer,
                 "Multiplies how long calls are timed, for a steadier p99")
      ->check(CLI::Range(1.0, 100.0));
  app.add_flag("--quick", quick, "One small run: shows that the cases work, but not how fast")
      ->excludes(scale, repetitions);
  CLI11_PARSE(app, argc, argv);

  absl::Status status;
  if (generate_command.parsed()) {
    const NamedShape shape = ShapesByName().at(generate.shape);
    ClickStream stream(shape.shape, generate.seed);
    status = WriteClicks(stream, generate.events.value_or(shape.events),
                         Formats().at(generate.format), stdout);
  } else {
    if (quick) {
      settings.scale = kQuickScale;
      settings.repetitions = 1;
    }
    if (names.empty() && settings.data.empty()) names = {"table"};
    if (python.empty()) {
      fmt::print(
          stderr,
          "VW's figures are left out. To have them, install it and add --vw DIR/bin/python:\n"
          "  micromamba create -p DIR -c conda-forge vowpalwabbit 'setuptools<80'\n");
    }
    settings.vw = Vw(python);
    status = RunCases(settings, names);
  }
  if (!status.ok()) fmt::print(stderr, "freshet-bench: {}\n", Message(status));
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace freshet::bench

int main(int argc, char** argv) { return freshet::bench::Main(argc, argv); }
