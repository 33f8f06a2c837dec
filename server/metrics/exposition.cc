#include "server/metrics/exposition.h"

#include <absl/strings/ascii.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>
#include <map>

#include "server/handlers.h"

namespace freshet {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

// Gathers series into their families.
class Families {
 public:
  prometheus::ClientMetric& Add(std::string_view name, std::string_view help, MetricType type,
                                Labels labels) {
    const auto [entry, added] = places_.emplace(name, families_.size());
    if (added) families_.push_back({fmt::format("freshet_{}", name), std::string(help), type, {}});
    prometheus::ClientMetric& series = families_[entry->second].metric.emplace_back();
    series.label = std::move(labels);
    return series;
  }

  // A counter if the name ends in "_total", and otherwise a gauge.
  void Add(std::string_view name, std::string_view help, double value, Labels labels = {}) {
    const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    prometheus::ClientMetric& series = Add(name, help, type, std::move(labels));
    series.counter.value = series.gauge.value = value;
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::map<std::string_view, size_t> places_;
  std::vector<prometheus::MetricFamily> families_;
};

// Calls `add` with each state and its label.
void ForEachState(const std::function<void(v1::Convergence::State, const std::string&)>& add) {
  for (int i = 1; i < v1::Convergence::State_ARRAYSIZE; ++i) {
    const auto state = static_cast<v1::Convergence::State>(i);
    add(state, absl::AsciiStrToLower(v1::Convergence::State_Name(state)));
  }
}

void AddConvergence(const std::string& model, const v1::Convergence& now, Families& out) {
  const auto add = [&](std::string_view name, std::string_view help, double value) {
    out.Add(name, help, value, {{"model", model}});
  };
  add("rolling_log_loss", "Log loss over the window, in nats.", now.rolling_log_loss());
  add("baseline_log_loss", "Log loss of the base rate over the window.", now.baseline_log_loss());
  add("lifetime_log_loss", "Log loss over all events.", now.lifetime_log_loss());
  add("log_loss_standard_error", "Of the rolling log loss.", now.log_loss_standard_error());
  add("normalised_entropy", "Rolling over baseline log loss.", now.normalised_entropy());
  add("auc", "Area under the ROC curve over the window.", now.auc());
  add("calibration", "Predicted over observed positives in the window.", now.calibration());
  add("positive_rate", "Share of positives in the window.", now.positive_rate());
  add("window_events", "Events in the window.", now.window_events());
  ForEachState([&](v1::Convergence::State state, const std::string& label) {
    out.Add("state", "1 for the model's state, and 0 for the others.", now.state() == state,
            {{"model", model}, {"state", label}});
  });
}

void AddDecisions(const std::string& model, const v1::DecisionCounts& counts, Families& out) {
  const Labels labels = {{"model", model}};
  out.Add("decisions_pending", "Decisions that await feedback.", counts.pending(), labels);
  out.Add("decisions_memory_bytes", "Memory that they hold.", counts.memory_bytes(), labels);
  out.Add("decisions_tracked_total", "Decisions held for feedback.", counts.tracked(), labels);
  out.Add("silences_paused", "1 while positives have stopped, so silences are not learned.",
          counts.silences_paused(), labels);
  for (const auto& [outcome, count] : {std::pair{"learned", counts.learned()},
                                       {"cancelled", counts.cancelled()},
                                       {"discarded", counts.discarded()},
                                       {"untracked", counts.untracked()}}) {
    out.Add("decisions_total", "Decisions, by what became of them.", count,
            {{"model", model}, {"outcome", outcome}});
  }
  for (const auto& [reason, count] : {std::pair{"late", counts.late_feedback()},
                                      {"repeated", counts.repeated_feedback()},
                                      {"unknown", counts.unknown_feedback()}}) {
    out.Add("feedback_ignored_total", "Feedback that changed nothing.", count,
            {{"model", model}, {"reason", reason}});
  }
}

void AddModel(const v1::Model& model, const LiveModel& live, Families& out) {
  const Labels labels = {{"model", model.name()}};
  out.Add("events_total", "Events learned: the model's version.", model.version(), labels);
  out.Add("features", "Weights held.", model.features(), labels);
  out.Add("memory_bytes", "Memory that the model holds.", model.memory_bytes(), labels);
  out.Add("memory_limit_bytes", "The model's cap.", model.config().max_memory_bytes(), labels);
  out.Add("evictions_total", "Features dropped at a memory cap.", model.evictions(), labels);
  out.Add("journal_bytes", "Journal since the latest snapshot.", live.journal_bytes(), labels);
  out.Add("problem", "1 while the model cannot learn.", !model.problem().empty(), labels);
  AddDecisions(model.name(), model.decisions(), out);
  if (!model.has_replica()) return;
  out.Add("lease_held", "1 on the node that learns the model.", model.replica().learns_here(),
          labels);
  out.Add("replica_lag_seconds", "How long changes take to reach this node.",
          model.replica().lag_seconds(), labels);
}

void AddCluster(const Cluster& cluster, const std::vector<v1::Model>& models, Families& out) {
  size_t leases = 0, unleased = 0;
  double lag = 0;
  for (const v1::Model& model : models) {
    leases += model.replica().learns_here() ? 1 : 0;
    unleased += model.replica().learner().empty() ? 1 : 0;
    lag = std::max(lag, model.replica().lag_seconds());
  }
  out.Add("cluster_broker_up", "1 while this node can reach NATS.", cluster.problem().ok());
  out.Add("cluster_nodes", "Nodes that are alive, this one included.", cluster.Nodes().size());
  out.Add("cluster_leases", "Models that this node learns.", leases);
  out.Add("cluster_unleased_models", "Models that no node learns.", unleased);
  out.Add("cluster_lag_seconds", "The greatest replica lag of any model.", lag);
}

// Those that have learned most come first.
std::vector<v1::Model> AllModels(Registry& registry) {
  std::vector<v1::Model> models;
  v1::ListModelsRequest request;
  do {
    v1::ListModelsResponse page;
    Handle(registry, request, page).IgnoreError();
    std::ranges::move(*page.mutable_models(), std::back_inserter(models));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  std::ranges::stable_sort(models, std::greater(), &v1::Model::version);
  return models;
}

void AddModels(Registry& registry, size_t most_listed, Families& out) {
  const std::vector<v1::Model> models = AllModels(registry);
  std::map<v1::Convergence::State, size_t> unlisted_in;
  size_t listed = 0, unlisted_problems = 0;
  uint64_t memory_bytes = 0;
  for (const v1::Model& model : models) {
    const auto live = registry.Find(model.name());
    if (!live.ok()) continue;  // It has just been deleted.
    memory_bytes += model.memory_bytes() + model.decisions().memory_bytes();
    v1::GetConvergenceRequest request;
    request.set_model(model.name());
    v1::Convergence convergence;
    const bool loaded = Handle(registry, request, convergence).ok();
    if (listed < most_listed) {
      ++listed;
      if (loaded) AddConvergence(model.name(), convergence, out);
      AddModel(model, **live, out);
    } else {
      ++unlisted_in[convergence.state()];
      unlisted_problems += !model.problem().empty();
    }
  }
  if (registry.cluster() != nullptr) AddCluster(*registry.cluster(), models, out);
  out.Add("models", "Models on the server.", models.size());
  out.Add("server_memory_bytes", "Memory that all models and decisions hold.", memory_bytes);
  out.Add("unlisted_problems", "Models past --max-metric-models that cannot learn.",
          unlisted_problems);
  ForEachState([&](v1::Convergence::State state, const std::string& label) {
    out.Add("unlisted_models", "Models past --max-metric-models, by state.", unlisted_in[state],
            {{"state", label}});
  });
}

void AddCall(const CallStats::Totals& totals, const Labels& labels, Families& out) {
  prometheus::ClientMetric::Histogram histogram;
  for (size_t i = 0; i < totals.buckets.size(); ++i) {
    histogram.sample_count += totals.buckets[i];
    histogram.bucket.push_back(
        {histogram.sample_count, i < CallStats::kBounds.size()
                                     ? CallStats::kBounds[i] / 1e6
                                     : std::numeric_limits<double>::infinity()});
  }
  if (histogram.sample_count == 0) return;
  histogram.sample_sum = totals.time.count();
  out.Add("call_duration_seconds", "From a unary call's arrival to its result.",
          MetricType::Histogram, labels)
      .histogram = std::move(histogram);
  for (size_t code = 0; code < totals.errors.size(); ++code) {
    if (totals.errors[code] == 0) continue;
    Labels with_code = labels;
    with_code.push_back({"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))});
    out.Add("call_errors_total", "Unary calls that failed.", totals.errors[code],
            std::move(with_code));
  }
}

}  // namespace

std::string Exposition(Backend& backend, const ServerOptions& options) {
  Families out;
  AddModels(backend.models, options.max_metric_models, out);
  out.Add("server_memory_limit_bytes", "--max-memory.", options.models.max_memory_bytes);
  out.Add("pending_bytes", "Memory held by calls that wait.", backend.pending.used());
  out.Add("pending_limit_bytes", "--max-pending.", backend.pending.limit());
  out.Add("open_streams", "gRPC streams in progress.", backend.streams.size());
  for (size_t protocol = 0; protocol < std::size(kProtocolNames); ++protocol) {
    for (size_t method = 0; method < std::size(kMethodNames); ++method) {
      AddCall(backend.call_stats[protocol][method].Read(),
              {{"call", std::string(kMethodNames[method])},
               {"protocol", std::string(kProtocolNames[protocol])}},
              out);
    }
  }
  return out.Text();
}

}  // namespace freshet
