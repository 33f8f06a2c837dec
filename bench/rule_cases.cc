// The live rules beside each other, and a warm start beside a cold one.
#include <cmath>

#include "bench/cases.h"
#include "bench/click_stream.h"
#include "bench/fit_trial.h"
#include "bench/target.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLiveEvents = 1000;

// A generated click stream in `folder`, then the files of --data.
absl::StatusOr<std::vector<fs::path>> Streams(const Settings& settings, const TempDir& folder) {
  std::vector<fs::path> paths = {folder.Path("clicks.csv")};
  RETURN_IF_ERROR(WriteClickFile(settings.Scaled(2e5) + 200, TextFormat::kCsv, paths[0]));
  if (settings.data.empty()) return paths;
  ASSIGN_OR_RETURN(const auto given, ListStreams(settings.data));
  paths.insert(paths.end(), given.begin(), given.end());
  return paths;
}

// The mean loss of a new server over `events`, starting from a model file if one is named.
absl::StatusOr<double> LiveLoss(const std::string& model, const std::string& events) {
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  if (!model.empty()) RETURN_IF_ERROR(target.client().ImportModel(model).status());
  RETURN_IF_ERROR(TimeFreshet({"observe", events, "--server", target.address()}).status());
  ASSIGN_OR_RETURN(const v1::Convergence convergence, target.client().GetConvergence());
  return convergence.lifetime_log_loss();
}

absl::StatusOr<Row> WarmAndCold(const fs::path& path) {
  ASSIGN_OR_RETURN(const ProgramRun text, TimeProgram({"gzip", "-dcf", path}));
  std::istringstream stream(text.out);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line + "\n");
  const bool table = path.filename().string().find("sv.") != std::string::npos ||
                     path.extension() == ".csv" || path.extension() == ".tsv";
  const size_t first = table ? 1 : 0;
  const size_t middle = (first + lines.size()) / 2;
  const auto part = [&](size_t begin, size_t end) {
    std::string joined = table ? lines[0] : "";
    for (size_t i = begin; i < std::min(end, lines.size()); ++i) joined += lines[i];
    return joined;
  };
  const TempDir folder;
  const std::string history = folder.Write("history", part(first, middle));
  const std::string live = folder.Write("live", part(middle, middle + kLiveEvents));
  const std::string model = folder.Path("model");
  RETURN_IF_ERROR(TimeFreshet({"fit", history, "--out", model}).status());
  ASSIGN_OR_RETURN(const double warm, LiveLoss(model, live));
  ASSIGN_OR_RETURN(const double cold, LiveLoss("", live));
  return Row{path.stem().stem(), Cell(middle - first), Cell(warm, 4), Cell(cold, 4),
             Cell(warm / cold, 3)};
}

}  // namespace

absl::Status RulesCase(const Settings& settings) {
  const TempDir folder;
  ASSIGN_OR_RETURN(const auto paths, Streams(settings, folder));
  std::vector<Row> table = {
      {"Rule", "Click events/s", "Loss / adaptive's: geometric mean", "Worst"}};
  std::vector<double> adaptive;
  for (const char* rule : kRuleNames) {
    double speed = 0;
    double logs = 0;
    double worst = 0;
    for (size_t i = 0; i < paths.size(); ++i) {
      ASSIGN_OR_RETURN(const Figures run, FreshetFigures({"replay", paths[i], "--rule", rule}));
      if (i == 0) speed = run.at("events_per_second");
      if (adaptive.size() == i) adaptive.push_back(run.at("log_loss"));
      logs += std::log(run.at("log_loss") / adaptive[i]);
      worst = std::max(worst, run.at("log_loss") / adaptive[i]);
    }
    table.push_back({rule, Cell(speed), Cell(std::exp(logs / paths.size()), 3), Cell(worst, 3)});
  }
  PrintTable(fmt::format("rules: each at its defaults; streams replayed: {}", paths.size()), table);
  return absl::OkStatus();
}

absl::Status WarmCase(const Settings& settings) {
  const TempDir folder;
  ASSIGN_OR_RETURN(const auto paths, Streams(settings, folder));
  std::vector<Row> table = {{"Stream", "Rows fitted", "Warm", "Cold", "Warm / cold"}};
  for (const fs::path& path : paths) {
    ASSIGN_OR_RETURN(table.emplace_back(), WarmAndCold(path));
  }
  PrintTable("warm: mean loss over the 1,000 events that follow the fitted first half of a stream",
             table);
  return absl::OkStatus();
}

}  // namespace freshet::bench
