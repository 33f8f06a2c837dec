// Learning from files, beside VW.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <set>

#include "bench/cases.h"
#include "bench/measure.h"
#include "core/base/status.h"
#include "tests/support/temp_dir.h"

namespace freshet::bench {
namespace {

absl::StatusOr<Figures> TimeVw(const Vw& vw, const std::string& path) {
  ASSIGN_OR_RETURN(const ProgramRun run, vw.Time(path));
  return Figures{{"seconds", run.seconds}};
}

absl::StatusOr<Figures> TimeReplay(const std::string& path) {
  ASSIGN_OR_RETURN(const ProgramRun run, TimeFreshet({"replay", path}));
  return Figures{{"seconds", run.seconds}};
}

// Scored as VW is, from the predictions. `vw_text` holds the same events, or the first of them.
absl::StatusOr<double> ReplayLoss(const std::string& path, const std::string& vw_text) {
  const TempDir folder;
  const std::string predictions = folder.Path("predictions");
  RETURN_IF_ERROR(TimeFreshet({"replay", path, "--predictions", predictions}).status());
  return MeanLoss(predictions, vw_text);
}

// The column `vw_tuned` by the column `name`. Empty if there is no such file.
absl::StatusOr<Figures> ReadBaselines(const std::string& path) {
  std::ifstream file(path);
  Figures tuned;
  Row headings;
  for (std::string line; std::getline(file, line);) {
    const Row cells = absl::StrSplit(absl::StripAsciiWhitespace(line), ',');
    if (headings.empty()) {
      headings = cells;
    } else if (cells != Row{""}) {
      std::map<std::string, std::string> row;
      for (size_t i = 0; i < std::min(cells.size(), headings.size()); ++i) {
        row[headings[i]] = cells[i];
      }
      if (!row.contains("name") || !absl::SimpleAtod(row["vw_tuned"], &tuned[row["name"]])) {
        return InvalidArgument("{}: the row {} needs a `name`, and a number under `vw_tuned`", path,
                               Quoted(line));
      }
    }
  }
  return tuned;
}

std::string FirstLines(const std::string& path, int count) {
  std::ifstream file(path);
  std::string lines;
  for (std::string line; count-- > 0 && std::getline(file, line);) lines += line + "\n";
  return lines;
}

absl::StatusOr<Figures> CompareOnFile(const Settings& settings, const std::string& path) {
  const TempDir folder;
  const std::string text = folder.Path("events.vw");
  RETURN_IF_ERROR(ConvertToVw(path, text));
  std::ifstream lines(text);
  const double events = std::count(std::istreambuf_iterator(lines), {}, '\n');
  ASSIGN_OR_RETURN(const double loss, ReplayLoss(path, text));
  ASSIGN_OR_RETURN(const double vw_loss, settings.vw.Loss(text));
  const std::string early = folder.Write("early.vw", FirstLines(text, 1000));
  ASSIGN_OR_RETURN(const double early_loss, ReplayLoss(path, early));
  ASSIGN_OR_RETURN(const double early_vw_loss, settings.vw.Loss(early));
  const std::vector<Trial> trials = {{"freshet replay", [&] { return TimeReplay(path); }},
                                     {"VW", [&] { return TimeVw(settings.vw, text); }}};
  ASSIGN_OR_RETURN(const auto times, Interleave(settings.repetitions, trials));
  return Figures{{"events", events},
                 {"speed", events / times[0].at("seconds")},
                 {"vw_speed", events / times[1].at("seconds")},
                 {"loss", loss},
                 {"vw_loss", vw_loss},
                 {"early_loss", early_loss},
                 {"early_vw_loss", early_vw_loss}};
}

double GeometricMean(const std::vector<double>& values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / values.size());
}

}  // namespace

absl::StatusOr<std::set<std::filesystem::path>> ListStreams(const std::string& folder) {
  const std::set<std::filesystem::path> extensions = {".csv", ".tsv",    ".jsonl",
                                                      ".svm", ".libsvm", ".vw"};
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    const std::filesystem::path name = path.extension() == ".gz" ? path.stem() : path.filename();
    if (name != "baselines.csv" && extensions.contains(name.extension())) paths.insert(path);
  }
  if (!paths.empty()) return paths;
  return InvalidArgument("{} has no .csv, .tsv, .jsonl, .svm, .libsvm or .vw file, plain or .gz",
                         Quoted(folder));
}

absl::Status FolderCase(const Settings& settings) {
  if (settings.data.empty()) return InvalidArgument("name the folder with --data");
  ASSIGN_OR_RETURN(const auto paths, ListStreams(settings.data));
  ASSIGN_OR_RETURN(const Figures tuned, ReadBaselines(settings.data + "/baselines.csv"));

  std::vector<Row> rows = {{"Stream", "Events", "Events/s", "VW events/s", "Log loss", "VW loss",
                            "Loss / VW", "Loss / tuned VW", "First 1,000", "First 1,000 / VW"}};
  std::vector<double> over_vw;
  std::vector<double> over_tuned;
  std::vector<double> over_vw_early;
  for (const std::filesystem::path& path : paths) {
    const std::string name = (path.extension() == ".gz" ? path.stem() : path).stem();
    ASSIGN_OR_RETURN(const Figures result, CompareOnFile(settings, path));
    const double loss = result.at("loss");
    over_vw.push_back(loss / result.at("vw_loss"));
    over_vw_early.push_back(result.at("early_loss") / result.at("early_vw_loss"));
    if (tuned.contains(name)) over_tuned.push_back(loss / tuned.at(name));
    rows.push_back({name, Cell(result.at("events")), Cell(result.at("speed")),
                    Cell(result.at("vw_speed")), Cell(loss, 5), Cell(result.at("vw_loss"), 5),
                    Cell(over_vw.back(), 4),
                    Cell(tuned.contains(name) ? over_tuned.back() : kUnmeasured, 4),
                    Cell(result.at("early_loss"), 4), Cell(over_vw_early.back(), 3)});
  }
  rows.push_back({"Geometric mean", "", "", "", "", "", Cell(GeometricMean(over_vw), 4),
                  Cell(GeometricMean(over_tuned), 4), "", Cell(GeometricMean(over_vw_early), 3)});
  rows.push_back({"Worst", "", "", "", "", "", Cell(Quantile(over_vw, 1), 4),
                  Cell(Quantile(over_tuned, 1), 4), "", Cell(Quantile(over_vw_early, 1), 3)});
  PrintTable(
      "folder: Freshet reads each file as it is, and VW an uncompressed copy in its own format.\n"
      "On a small file, speed is mostly the cost of starting.",
      rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
