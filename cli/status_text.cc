#include "cli/status_text.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cli/output.h"
#include "core/base/status.h"
#include "freshet/options.h"

namespace freshet::cli {
namespace {

constexpr size_t kWidth = 80;
constexpr size_t kCurveColumns = 64;
constexpr size_t kMostCurveRows = 12, kLeastCurveRows = 4;
constexpr size_t kLinesAroundCurve = 4;

using Points = google::protobuf::RepeatedPtrField<v1::HistoryPoint>;

struct Losses {
  double model = 0;
  double baseline = 0;
};

// The mean losses over equal spans of the events after the first `skipped`.
std::vector<Losses> Resample(const Points& points, uint64_t skipped) {
  const double span = static_cast<double>(points.rbegin()->events() - skipped) / kCurveColumns;
  std::vector<Losses> means(kCurveColumns);
  double start = 0;
  for (const v1::HistoryPoint& point : points) {
    const double end = (point.events() - skipped) / span;
    for (auto column = static_cast<size_t>(start); column < kCurveColumns && column < end;
         ++column) {
      const double share = std::min(end, column + 1.0) - std::max<double>(start, column);
      means[column].model += share * point.log_loss();
      means[column].baseline += share * point.baseline_log_loss();
    }
    start = end;
  }
  return means;
}

std::string Plot(std::string_view title, const Points& points, uint64_t skipped, size_t rows) {
  const std::vector<Losses> means = Resample(points, skipped);
  double low = means.front().model;
  double high = low;
  for (const Losses& mean : means) {
    low = std::min({low, mean.model, mean.baseline});
    high = std::max({high, mean.model, mean.baseline});
  }
  const double step = std::max((high - low) / static_cast<double>(rows - 1), 0.001);
  const auto row_of = [&](double loss) { return std::lround((loss - low) / step); };

  std::string text = fmt::format("\n{}:  * the model   - the baseline\n", title);
  for (auto row = row_of(high); row >= 0; --row) {
    std::string marks;
    for (const Losses& mean : means) {
      marks += row_of(mean.model) == row ? '*' : row_of(mean.baseline) == row ? '-' : ' ';
    }
    marks.erase(marks.find_last_not_of(' ') + 1);
    text += fmt::format("{:7.3f} |{}\n", low + row * step, marks);
  }
  return text + fmt::format("        +{:-<{}}\n        {:<30}{:>{}}\n", "", kCurveColumns,
                            Grouped(skipped), Events(points.rbegin()->events()),
                            kCurveColumns - 29);
}

std::string Curve(const v1::Convergence& convergence, size_t rows) {
  if (const Points& curve = convergence.curve(); curve.size() > 1) {
    // At most a point to a column, so that each is drawn as it is.
    const Points latest(curve.end() - std::min<int>(curve.size(), kCurveColumns), curve.end());
    return Plot("Log loss per " + Events(convergence.curve_window()), latest,
                latest[0].events() - convergence.curve_window(), rows);
  }
  if (convergence.history_size() < 2) return "";
  return Plot("Log loss over its life", convergence.history(), 0, rows);
}

std::string AgainstBaseline(const v1::Convergence& convergence) {
  if (convergence.baseline_log_loss() <= 0) return "lower is better";
  const double gain = 1 - convergence.rolling_log_loss() / convergence.baseline_log_loss();
  return fmt::format("{:.1f}% {} than the baseline", 100 * std::abs(gain),
                     gain >= 0 ? "better" : "worse");
}

std::string Figures(const v1::Convergence& convergence) {
  std::string text = fmt::format("\nOver the last {}, each predicted before it was learned:\n",
                                 Events(convergence.window_events()));
  const auto row = [&](std::string_view name, double value, std::string_view meaning) {
    text += fmt::format("  {:<13}{:.4f}  {}\n", name, value, meaning);
  };
  row("log loss", convergence.rolling_log_loss(),
      fmt::format("± {:.4f}; {}", convergence.log_loss_standard_error(),
                  AgainstBaseline(convergence)));
  row("baseline", convergence.baseline_log_loss(), "the loss of ignoring the features");
  row("normalised", convergence.normalised_entropy(), "their ratio; below 1, the features help");
  row("rate of yes", convergence.positive_rate(), "the share of events that were yes");
  if (convergence.positive_rate() > 0) {
    row("calibration", convergence.calibration(), "predicted yes over observed yes; 1 is ideal");
  }
  if (convergence.positive_rate() > 0 && convergence.positive_rate() < 1) {
    row("AUC", convergence.auc(), "how often a yes outranks a no; 0.5 is chance");
  }
  return text;
}

std::string Reliability(const v1::Convergence& convergence) {
  if (convergence.reliability_size() < 2) return "";
  const auto percent = [](double share) {
    return fmt::format("{:6.{}f}", 100 * share, share < 0.1 ? 2 : 1);
  };
  std::string predicted = "  predicted";
  std::string observed = "  observed ";
  for (const v1::ReliabilityBin& bin : convergence.reliability()) {
    predicted += percent(bin.predicted());
    observed += percent(bin.observed());
  }
  return fmt::format("\nPercent yes, from the lowest predictions to the highest:\n{}\n{}\n",
                     predicted, observed);
}

std::string Segments(const v1::Model& model, const v1::Convergence& convergence) {
  if (convergence.segments().empty()) return "";
  // The name comes last, so that no length or width of it can upset the columns.
  std::string text = "\n   events  log loss  baseline  rate of yes  calibration    AUC  " +
                     Quoted(model.config().segment_feature()) + "\n";
  for (const v1::Segment& segment : convergence.segments()) {
    const double rate = segment.positive_rate();
    const auto cell = [](bool known, double value) {
      return known ? fmt::format("{:.3f}", value) : "-";
    };
    text += fmt::format("{:>9}{:10.4f}{:10.4f}{:13.4f}{:>13}{:>7}  {}\n",
                        Grouped(segment.window_events()), segment.rolling_log_loss(),
                        segment.baseline_log_loss(), rate, cell(rate > 0, segment.calibration()),
                        cell(rate > 0 && rate < 1, segment.auc()),
                        segment.other() ? "all others" : Quoted(segment.value()));
  }
  return text;
}

std::string Decisions(const v1::DecisionCounts& counts) {
  if (counts.tracked() == 0 && counts.untracked() == 0 && counts.pending() == 0) return "";
  std::string text =
      fmt::format("Decisions: {} tracked, {} awaiting feedback, {} learned",
                  Grouped(counts.tracked()), Grouped(counts.pending()), Grouped(counts.learned()));
  const auto add = [&](uint64_t count, std::string_view what) {
    if (count > 0) text += fmt::format(", {} {}", Grouped(count), what);
  };
  add(counts.cancelled(), "cancelled");
  add(counts.discarded(), "discarded while no yes arrived");
  add(counts.untracked(), "not tracked for lack of memory");
  add(counts.late_feedback(), "with late feedback");
  add(counts.repeated_feedback(), "with repeated feedback");
  add(counts.unknown_feedback(), "with an unknown id");
  return "\n" + Wrapped(text + ".");
}

std::string Replication(const v1::Model& model) {
  if (!model.has_replica()) return "";
  const v1::Replica& replica = model.replica();
  if (replica.learner().empty()) return "No node of the cluster holds its lease now.\n";
  if (replica.learns_here()) {
    return fmt::format("This node, {}, holds its lease.\n", Quoted(replica.learner()));
  }
  return Wrapped(fmt::format("Node {} holds its lease; the copy here lags by {:.0f} ms.",
                             Quoted(replica.learner()), replica.lag_seconds() * 1000));
}

size_t Lines(std::string_view text) { return std::ranges::count(text, '\n'); }

}  // namespace

std::string Wrapped(std::string_view text) {
  std::string lines;
  while (text.size() > kWidth) {
    const size_t space = text.rfind(' ', kWidth);
    if (space == std::string_view::npos) break;
    lines.append(text.substr(0, space)) += '\n';
    text.remove_prefix(space + 1);
  }
  return lines.append(text) + '\n';
}

std::string StatusText(const v1::Model& model, const v1::Convergence& convergence, size_t lines) {
  std::string text = "Model " + Quoted(model.name());
  if (convergence.events() == 0) {
    text += fmt::format(
        " has learned nothing yet.\nTeach it from a file with a \"label\" column: "
        "freshet observe FILE{}\n",
        model.name() == ClientOptions().model ? "" : " --model " + model.name());
  } else {
    text += fmt::format(" has learned {}, with a mean log loss of {:.4f}.\n",
                        Events(convergence.events()), convergence.lifetime_log_loss());
  }
  text += Replication(model);
  if (!model.problem().empty()) text += "\nIt cannot learn now: " + model.problem() + "\n";
  if (convergence.events() > 0 || convergence.state() == v1::Convergence::STALLED) {
    text += "\n" +
            Wrapped(v1::Convergence::State_Name(convergence.state()) + ": " + convergence.advice());
  }
  text += Decisions(model.decisions());
  if (convergence.events() > 0) text += Figures(convergence);

  const std::string reliability = Reliability(convergence);
  const std::string segments = Segments(model, convergence);
  const size_t taken = Lines(text) + kLinesAroundCurve + Lines(segments);
  if (taken + Lines(reliability) + kMostCurveRows <= lines) text += reliability;
  text += Curve(convergence,
                std::clamp(lines - std::min(lines, taken), kLeastCurveRows, kMostCurveRows));
  text += segments;
  for (size_t count = Lines(text); count > std::max<size_t>(lines, 1); --count) {
    text.erase(text.rfind('\n', text.size() - 2) + 1);
  }
  return text;
}

}  // namespace freshet::cli
