// freshet status: a model's convergence, in words and as a curve.
#include "core/base/status.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cli/output.h"
#include "cli/remote.h"
#include "cli/subcommands.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

constexpr size_t kCurveColumns = 64;
constexpr int kCurveRows = 12;

struct Losses {
  double model = 0;
  double baseline = 0;
};

// The mean losses over `columns` equal spans of the events that the history covers.
std::vector<Losses> Resample(const v1::Convergence& convergence, size_t columns) {
  const double span = static_cast<double>(convergence.history().rbegin()->events()) / columns;
  std::vector<Losses> means(columns);
  double start = 0;
  for (const v1::HistoryPoint& point : convergence.history()) {
    const double end = point.events() / span;
    for (auto column = static_cast<size_t>(start); column < columns && column < end; ++column) {
      const double share = std::min(end, column + 1.0) - std::max<double>(start, column);
      means[column].model += share * point.log_loss();
      means[column].baseline += share * point.baseline_log_loss();
    }
    start = end;
  }
  return means;
}

std::string Curve(const v1::Convergence& convergence) {
  const std::vector<Losses> means = Resample(convergence, kCurveColumns);
  double low = means.front().model;
  double high = low;
  for (const Losses& mean : means) {
    low = std::min({low, mean.model, mean.baseline});
    high = std::max({high, mean.model, mean.baseline});
  }
  const double step = std::max((high - low) / (kCurveRows - 1), 0.001);
  const auto row_of = [&](double loss) { return std::lround((loss - low) / step); };

  std::string text = "Log loss over its life:  * the model   - the baseline\n";
  for (auto row = row_of(high); row >= 0; --row) {
    std::string marks;
    for (const Losses& mean : means) {
      marks += row_of(mean.model) == row ? '*' : row_of(mean.baseline) == row ? '-' : ' ';
    }
    marks.erase(marks.find_last_not_of(' ') + 1);
    text += fmt::format("{:7.3f} |{}\n", low + row * step, marks);
  }
  const std::string end = Events(convergence.history().rbegin()->events());
  return text + "        +" + std::string(kCurveColumns, '-') + "\n        0" +
         std::string(kCurveColumns - end.size(), ' ') + end + "\n";
}

std::string AgainstBaseline(const v1::Convergence& convergence) {
  if (convergence.baseline_log_loss() <= 0) return "lower is better";
  const double gain = 1 - convergence.rolling_log_loss() / convergence.baseline_log_loss();
  return fmt::format("{:.1f}% {} than the baseline", 100 * std::abs(gain),
                     gain >= 0 ? "better" : "worse");
}

std::string Figures(const v1::Convergence& convergence) {
  std::string text = fmt::format("Over the last {}, each predicted before it was learned:\n",
                                 Events(convergence.window_events()));
  const auto row = [&](std::string_view name, double value, std::string_view meaning) {
    text += fmt::format("  {:<13}{:.4f}  {}\n", name, value, meaning);
  };
  row("log loss", convergence.rolling_log_loss(), AgainstBaseline(convergence));
  row("baseline", convergence.baseline_log_loss(), "the loss of ignoring the features");
  row("rate of yes", convergence.positive_rate(), "the share of events that were yes");
  if (convergence.positive_rate() > 0) {
    row("calibration", convergence.calibration(), "predicted yes over observed yes; 1 is ideal");
  }
  return text;
}

}  // namespace

absl::Status ShowStatus(const StatusFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Convergence convergence, client.GetConvergence());
  if (flags.json) return Print(ToJson(convergence) + "\n");

  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  std::string text = "Model " + Quoted(model.name());
  if (convergence.events() == 0) {
    text += fmt::format(
        " has learned nothing yet.\nTeach it from a file with a \"label\" column: "
        "freshet observe FILE{}\n",
        model.name() == ClientOptions().model ? "" : " --model " + model.name());
  } else {
    text += fmt::format(" has learned {}, with a mean log loss of {:.4f}.\n\n{}",
                        Events(convergence.events()), convergence.lifetime_log_loss(),
                        Figures(convergence));
  }
  if (convergence.history_size() > 1) text += "\n" + Curve(convergence);
  if (!model.problem().empty()) text += "\nIt cannot learn now: " + model.problem() + "\n";
  return Print(text);
}

}  // namespace freshet::cli
