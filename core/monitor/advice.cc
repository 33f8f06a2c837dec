// The diagnosis in words, for people who are not specialists.

#include "core/monitor/diagnosis.h"

namespace freshet {
namespace {

using enum ModelState;
using Cause = Diagnosis::Cause;

constexpr std::string_view kBaseline = "always guessing the usual rate of yes";

std::string WarmingUp(const Metrics& metrics) {
  if (metrics.events == 0) return "Nothing has been learned yet. Send events with their labels.";
  if (metrics.events >= kBlockEvents && metrics.baseline_log_loss == 0) {
    return "Recent events all have a weight of 0, so they teach nothing. Check their weights.";
  }
  if (metrics.events >= kBlockEvents &&
      (metrics.positive_rate == 0 || metrics.positive_rate == 1)) {
    return fmt::format(
        "Every recent event was a {}, so there is nothing to tell apart yet. Check that both "
        "outcomes are being sent.",
        metrics.positive_rate == 0 ? "no" : "yes");
  }
  if (metrics.events >= 1000 && metrics.normalised_entropy > 1.1) {
    return fmt::format(
        "It is still settling, and for now predicts worse than {}. Keep sending events, and look "
        "again.",
        kBaseline);
  }
  return "It is too early to tell whether the features help. Keep sending events: it can take a "
         "few hundred of each outcome.";
}

// "It predicts 12% better than ...".
std::string Standing(const Metrics& metrics) {
  const double percent = 100 * (1 - metrics.normalised_entropy);
  if (percent < 1) return fmt::format("On the whole it predicts better than {}", kBaseline);
  return fmt::format("It predicts {:.0f}% better than {}", std::min(percent, 99.0), kBaseline);
}

std::string Drift(const Diagnosis& diagnosis, const ReportOptions& options) {
  const Cause cause = diagnosis.cause();
  return fmt::format(
      "Something changed shortly before event {}: {}. The model is learning the new pattern by "
      "itself. If you expected no change, check the data being sent.{}",
      fmt::group_digits(diagnosis.changed_at()),
      cause == Cause::kMoreYes    ? "more events were a yes than the model expected"
      : cause == Cause::kFewerYes ? "fewer events were a yes than the model expected"
                                  : "the features stopped meaning what they did",
      options.has_learning_rate ? " If this lasts, a higher learning rate adapts faster." : "");
}

std::string Stalled(const Diagnosis& diagnosis, const ReportOptions& options) {
  if (options.labels_stopped) {
    return "Predictions are still being asked for, but outcomes have stopped arriving, so the "
           "model is not learning. Check whatever sends Observe or Feedback calls.";
  }
  if (options.positives_stopped) {
    return "No yes has arrived for far longer than usual, so decisions without feedback are not "
           "being learned as a no. Check whatever sends Feedback, and that what is offered can "
           "still be accepted; learning resumes at the next yes.";
  }
  const bool only_yes = diagnosis.cause() == Cause::kOnlyYes;
  return fmt::format(
      "No {0} has arrived for far longer than usual, and the model is learning that every answer "
      "is {1}. Check whatever reports a {0}; if it was broken, roll the model back.",
      only_yes ? "no" : "yes", only_yes ? "yes" : "no");
}

std::string Advice(const Diagnosis& diagnosis, const ReportOptions& options,
                   const Metrics& metrics) {
  switch (metrics.state) {
    case kWarmingUp:
      return WarmingUp(metrics);
    case kImproving:
      return Standing(metrics) + ", and has not levelled off yet. Keep sending events.";
    case kConverged:
      return Standing(metrics) +
             ", and has levelled off. Keep sending events so that it stays current; to do better, "
             "add features.";
    case kNoSignal:
      return fmt::format(
          "It predicts no better than {}. Add features that bear on the outcome, and check that "
          "each label is sent with the right event.",
          kBaseline);
    case kDiverging:
      return fmt::format(
          "Its answers swing too far, so it does {} than {}, and it is not recovering. {}",
          metrics.normalised_entropy > 1.02 ? "worse" : "no better", kBaseline,
          options.has_learning_rate
              ? "Lower the learning rate, say to a tenth, or use the default rule, which needs "
                "none. A new model will get there sooner than this one."
              : "Check the events for wrong labels and extreme weights or values, "
                "and roll the model back if it has learned from bad data.");
    case kDrift:
      return Drift(diagnosis, options);
    case kStalled:
      return Stalled(diagnosis, options);
  }
  return "";
}

}  // namespace

std::string_view StateName(ModelState state) {
  constexpr std::string_view kNames[] = {"WARMING_UP", "IMPROVING", "CONVERGED", "NO_SIGNAL",
                                         "DIVERGING",  "DRIFT",     "STALLED"};
  return kNames[static_cast<size_t>(state) - 1];
}

void Advise(const Diagnosis& diagnosis, const Sums& window, const ReportOptions& options,
            Metrics& metrics) {
  const bool stopped = options.labels_stopped || options.positives_stopped;
  metrics.state = stopped ? kStalled : diagnosis.state();
  metrics.advice = Advice(diagnosis, options, metrics);
  if ((metrics.state == kImproving || metrics.state == kConverged) && options.has_learning_rate &&
      TooSure(window)) {
    metrics.advice += " Its answers swing too far, so a lower learning rate may do better.";
  }
}

}  // namespace freshet
