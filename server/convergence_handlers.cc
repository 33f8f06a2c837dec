// The calls that report how a model is doing.

#include "server/handlers.h"

namespace freshet {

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
  out.set_rolling_log_loss(metrics.rolling_log_loss);
  out.set_baseline_log_loss(metrics.baseline_log_loss);
  out.set_calibration(metrics.calibration);
  out.set_window_events(metrics.window_events);
  out.set_positive_rate(metrics.positive_rate);
  out.set_lifetime_log_loss(metrics.lifetime_log_loss);
  for (const Metrics::Point& point : metrics.history) {
    v1::HistoryPoint& added = *out.add_history();
    added.set_events(point.events);
    added.set_log_loss(point.log_loss);
    added.set_baseline_log_loss(point.baseline_log_loss);
  }
}

}  // namespace freshet
