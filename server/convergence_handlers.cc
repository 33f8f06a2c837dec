// The calls that report how a model is doing.

#include "server/handlers.h"

namespace freshet {
namespace {

static_assert(static_cast<int>(ModelState::kWarmingUp) == v1::Convergence::WARMING_UP &&
              static_cast<int>(ModelState::kStalled) == v1::Convergence::State_MAX);

// `out` is a Convergence or a Segment.
void DescribeWindow(const WindowFigures& figures, auto& out) {
  out.set_window_events(figures.window_events);
  out.set_rolling_log_loss(figures.rolling_log_loss);
  out.set_baseline_log_loss(figures.baseline_log_loss);
  out.set_log_loss_standard_error(figures.log_loss_standard_error);
  out.set_normalised_entropy(figures.normalised_entropy);
  out.set_auc(figures.auc);
  out.set_calibration(figures.calibration);
  out.set_positive_rate(figures.positive_rate);
  for (const WindowFigures::Bin& bin : figures.reliability) {
    v1::ReliabilityBin& added = *out.add_reliability();
    added.set_events(bin.events);
    added.set_predicted(bin.predicted);
    added.set_observed(bin.observed);
  }
}

void DescribePoint(const Metrics::Point& point, v1::HistoryPoint& out) {
  out.set_events(point.events);
  out.set_log_loss(point.log_loss);
  out.set_baseline_log_loss(point.baseline_log_loss);
}

}  // namespace

absl::Status Handle(Registry& models, const v1::GetConvergenceRequest& request,
                    v1::Convergence& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, models.Find(request.model()));
  ASSIGN_OR_RETURN(const Metrics metrics, live->Report(request.curve_window()));
  Describe(metrics, response);
  return absl::OkStatus();
}

void Describe(const Metrics& metrics, v1::Convergence& out) {
  out.Clear();
  out.set_events(metrics.events);
  out.set_state(static_cast<v1::Convergence::State>(metrics.state));
  out.set_advice(metrics.advice);
  out.set_lifetime_log_loss(metrics.lifetime_log_loss);
  out.set_curve_window(metrics.curve_window);
  DescribeWindow(metrics, out);
  for (const Metrics::Point& point : metrics.history) DescribePoint(point, *out.add_history());
  for (const Metrics::Point& point : metrics.curve) DescribePoint(point, *out.add_curve());
  for (const Metrics::Segment& segment : metrics.segments) {
    v1::Segment& added = *out.add_segments();
    added.set_value(segment.value);
    added.set_other(segment.other);
    DescribeWindow(segment, added);
  }
}

}  // namespace freshet
