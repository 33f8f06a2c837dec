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

constexpr Case kCases[] = {
    {"replay", "Speed and loss on a generated file, beside VW", ReplayCase},
    {"folder", "Speed and loss on the files of --data, beside VW", FolderCase},
    {"stream", "ObserveStream and BatchWriter beside VW, and the cost of durability", StreamCase},
    {"unary", "Predict and Observe beside an empty call", UnaryCase},
    {"cluster", "Streams, lag and calls on NATS, beside a lone server", ClusterCase},
    {"failover", "How long faults in a cluster stop learning", FailoverCase},
    {"json", "Predict as JSON over HTTP, beside gRPC", JsonCase},
    {"scrape", "The time and size of /metrics, up to 2,000 models", ScrapeCase},
    {"batch", "PredictBatch and ObserveBatch, as rows and as columns", BatchCase},
    {"snapshot", "Predict's latency during a snapshot, a stream and a long batch", SnapshotCase},
    {"pricing", "Profit lost on the shipping site, with a seed per repetition", PricingCase},
    {"pricing-vw", "The same for VW, under 24 settings", VwPricingCase},
    {"ranking", "Clicks in the phone shop, live and from biased logs", RankingCase},
    {"delay", "Calibration with quick clicks, slow silences and doubling traffic", DelayCase},
    {"decide", "Quote, Rank and Explain beside an empty call", DecideCase},
    {"memory", "Bytes per feature, and memory as known features recur", MemoryCase},
    {"cap", "Memory and loss under a cap, with ids that never repeat (needs 8 GiB)", CapCase},
    {"models", "The memory, stop and start of 10,000 small models", ModelsCase},
    {"restart", "Loading 10 million features, beside copying their snapshot", RestartCase},
    {"diagnosis", "Right states, false alarms, and how soon a flip is noticed", DiagnosisCase},
    {"monitor", "The cost of monitoring", MonitorCase},
    {"fit-accuracy", "Each solver's objective beside LIBLINEAR's, on --data too", FitAccuracyCase},
    {"fit-known", "Published results on SGD, averaging and sampling", FitKnownCase},
    {"fit-speed", "freshet fit beside LIBLINEAR on click rows", FitSpeedCase},
    {"fit-threads", "Map-reduce on one thread and on two", FitThreadsCase},
    {"rules", "Each live rule's loss and speed, on --data too", RulesCase},
    {"warm", "A warm start beside a cold one, on --data too", WarmCase},
    {"downsampling", "Calibration with a tenth of the negatives", DownsamplingCase}};

struct GenerateFlags {
  size_t events = 1'000'000;
  uint64_t seed = 1;
  std::string format = "vw";
};

const std::map<std::string, TextFormat>& Formats() {
  static const std::map<std::string, TextFormat> formats = {
      {"vw", TextFormat::kVw}, {"csv", TextFormat::kCsv}, {"jsonl", TextFormat::kJsonLines}};
  return formats;
}

CLI::App& AddGenerate(CLI::App& app, GenerateFlags& flags) {
  CLI::App& command = *app.add_subcommand("generate", "Write click-shaped events to stdout");
  command.option_defaults()->always_capture_default();
  command.add_option("--events", flags.events, "How many")->check(CLI::NonNegativeNumber);
  command.add_option("--seed", flags.seed, "Decides the events, but not the hidden model");
  command.add_option("--format", flags.format, "The kind of text")->check(CLI::IsMember(Formats()));
  return command;
}

absl::Status RunCases(const Settings& settings, const std::vector<std::string>& names) {
  const auto named = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  fmt::print("Scale {:g}. Timings that are compared are medians; interleaved runs of each: {}.\n",
             settings.scale, settings.repetitions);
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

  std::vector<std::string> known = {"all"};
  std::string footer = "Cases (the default is replay, or with --data, folder):\n";
  for (const Case& one : kCases) {
    known.emplace_back(one.name);
    footer += fmt::format("  {:<14}{}\n", one.name, one.measures);
  }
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
  app.add_flag("--quick", quick, "One small run: shows that the cases work, but not how fast")
      ->excludes(scale, repetitions);
  CLI11_PARSE(app, argc, argv);

  absl::Status status;
  if (generate_command.parsed()) {
    ClickStream stream({}, generate.seed);
    status = WriteClicks(stream, generate.events, Formats().at(generate.format), stdout);
  } else {
    if (quick) {
      settings.scale = kQuickScale;
      settings.repetitions = 1;
    }
    if (names.empty() && settings.data.empty()) names = {"replay"};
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
