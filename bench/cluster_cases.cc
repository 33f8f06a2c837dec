// Nodes that share their models through NATS: what it costs, and how long a fault stops learning.
#include <atomic>
#include <thread>

#include "bench/cases.h"
#include "bench/load.h"
#include "bench/measure.h"
#include "bench/small_calls.h"
#include "core/base/status.h"
#include "tests/support/fault_run.h"
#include "tests/support/test_cluster.h"

namespace freshet::bench {
namespace {

// When a node was seen to answer with each version.
using Sightings = std::vector<std::pair<double, uint64_t>>;

void WatchVersions(const std::stop_token& stop, const Client& client, const Stopwatch& clock,
                   Sightings& seen) {
  while (!stop.stop_requested()) {
    if (const auto answer = client.Predict({}); answer.ok()) {
      seen.emplace_back(clock.seconds(), answer->version());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// For each moment that the learner was looked at, how much later the replica had all it had then.
std::vector<double> Lags(const Sightings& learner, const Sightings& replica) {
  std::vector<double> lags;
  auto caught_up = replica.begin();
  for (const auto& [time, version] : learner) {
    while (caught_up != replica.end() && caught_up->second < version) ++caught_up;
    if (caught_up == replica.end()) break;
    if (version > 0) lags.push_back(std::max(0.0, caught_up->first - time));
  }
  return lags;
}

absl::StatusOr<Figures> StreamToLone(const std::vector<std::string>& batches) {
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  const Stopwatch clock;
  Sightings seen;
  const std::jthread watcher(WatchVersions, target.client(), std::cref(clock), std::ref(seen));
  const double before = target.CpuSeconds();
  ASSIGN_OR_RETURN(const double seconds, RunStream(target.address(), batches));
  return Figures{{"seconds", seconds},     {"learner", target.CpuSeconds() - before},
                 {"replica", kUnmeasured}, {"brokers", kUnmeasured},
                 {"p50", kUnmeasured},     {"p99", kUnmeasured}};
}

absl::StatusOr<Figures> StreamToCluster(int brokers, const std::vector<std::string>& batches) {
  TestCluster cluster({.brokers = brokers});
  RETURN_IF_ERROR(cluster.AddNodes(2));
  ASSIGN_OR_RETURN(const size_t learner, cluster.LearnerOf("default"));
  const auto cpu = [&] {
    Figures used = {{"learner", CpuSecondsOf(cluster.node(learner).pid())},
                    {"replica", CpuSecondsOf(cluster.node(1 - learner).pid())}};
    for (int i = 0; i < brokers; ++i) used["brokers"] += CpuSecondsOf(cluster.broker(i).pid());
    return used;
  };
  const Stopwatch clock;
  Sightings at_learner, at_replica;
  const Figures before = cpu();
  std::jthread ahead(WatchVersions, cluster.ClientOf(learner), std::cref(clock),
                     std::ref(at_learner));
  std::jthread behind(WatchVersions, cluster.ClientOf(1 - learner), std::cref(clock),
                      std::ref(at_replica));
  ASSIGN_OR_RETURN(const double seconds, RunStream(cluster.node(learner).address(), batches));
  ahead = {};
  Figures figures = cpu();
  RETURN_IF_ERROR(cluster.AwaitIdentical("default").status());
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  behind = {};
  for (auto& [name, used] : figures) used -= before.at(name);
  const std::vector<double> lags = Lags(at_learner, at_replica);
  figures.insert(
      {{"seconds", seconds}, {"p50", Quantile(lags, 0.5)}, {"p99", Quantile(lags, 0.99)}});
  return figures;
}

absl::Status CompareClusterStreams(const Settings& settings) {
  const size_t events = settings.Scaled(3e6);
  ClickStream stream;
  ASSIGN_OR_RETURN(const std::vector<std::string> batches, PackBatches(stream, events));
  std::vector<Trial> trials = {{"A lone server", [&] { return StreamToLone(batches); }},
                               {"One broker", [&] { return StreamToCluster(1, batches); }}};
  if (!settings.brief())
    trials.push_back({"Three brokers", [&] { return StreamToCluster(3, batches); }});
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> rows = {{"", "Events/s", "Learner CPU ns/event", "Lone CPU / that",
                            "A replica's", "All brokers'", "Lag p50 ms", "Lag p99 ms"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const Figures& result = results[i];
    const auto each = [&](const char* name) { return Cell(result.at(name) / events * 1e9); };
    rows.push_back({trials[i].name, Cell(events / result.at("seconds")), each("learner"),
                    Cell(results[0].at("learner") / result.at("learner"), 2), each("replica"),
                    each("brokers"), Cell(result.at("p50") * 1e3), Cell(result.at("p99") * 1e3)});
  }
  PrintTable(fmt::format("cluster: a stream of {} click events at full speed", Cell(events)), rows);
  return absl::OkStatus();
}

absl::Status CompareClusterCalls(const Settings& settings) {
  ASSIGN_OR_RETURN(const Target lone, StartTaught());
  TestCluster cluster({.brokers = settings.brief() ? 1 : 3});
  RETURN_IF_ERROR(cluster.AddNodes(2));
  ASSIGN_OR_RETURN(const size_t learner, cluster.LearnerOf("default"));
  RETURN_IF_ERROR(TeachTenFeatures(cluster.ClientOf(1 - learner)));
  ASSIGN_OR_RETURN(const Calls predict, PredictCalls());
  ASSIGN_OR_RETURN(const Calls observe, ObserveCalls());
  const auto trial = [&](const char* name, const std::string& address, const Calls& calls) {
    return Trial{name, [&settings, &address, &calls]() -> absl::StatusOr<Figures> {
                   const double seconds = settings.TrialSeconds() / 2;
                   ASSIGN_OR_RETURN(const auto many, RunClosedLoop(address, calls, 128, seconds));
                   ASSIGN_OR_RETURN(const auto one, RunClosedLoop(address, calls, 1, seconds / 2));
                   return Figures{{"rate", many.calls / many.seconds},
                                  {"p50", Quantile(one.latencies, 0.5)},
                                  {"p99", Quantile(one.latencies, 0.99)}};
                 }};
  };
  const std::string& replica = cluster.node(1 - learner).address();
  const std::vector<Trial> trials = {
      trial("Predict, a lone server", lone.address(), predict),
      trial("Predict, a replica", replica, predict),
      trial("Observe, a lone server", lone.address(), observe),
      trial("Observe, the learner", cluster.node(learner).address(), observe),
      trial("Observe, through a replica", replica, observe)};
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> rows = {{"", "Calls/s", "Speed / lone", "p50 us", "p99 us"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const Figures& result = results[i];
    rows.push_back({trials[i].name, Cell(result.at("rate")),
                    Cell(result.at("rate") / results[i < 2 ? 0 : 2].at("rate"), 2),
                    Cell(result.at("p50") * 1e6), Cell(result.at("p99") * 1e6)});
  }
  PrintTable("cluster: 128 calls in flight for the rate, and one for the latency", rows);
  return absl::OkStatus();
}

}  // namespace

absl::Status ClusterCase(const Settings& settings) {
  RETURN_IF_ERROR(CompareClusterStreams(settings));
  return CompareClusterCalls(settings);
}

absl::Status FailoverCase(const Settings& settings) {
  std::vector<std::pair<const char*, Fault>> faults = {{"The learner stops", Fault::kStopLearner}};
  if (!settings.brief()) {
    faults.insert(faults.end(), {{"The learner is killed", Fault::kKillLearner},
                                 {"The learner freezes", Fault::kFreezeLearner},
                                 {"The journal's leading broker is killed", Fault::kKillBroker},
                                 {"Another broker is killed", Fault::kKillOtherBroker}});
  }
  if (HasOwnNetwork())
    faults.insert(faults.begin(), {"The learner is cut off", Fault::kCutOffLearner});
  std::vector<Row> rows = {
      {"Fault", "Median pause s", "Longest s", "Events", "Predictions", "Failed"}};
  for (const auto& [name, fault] : faults) {
    FaultReport total;
    std::vector<double> pauses;
    for (int i = 0; i < settings.repetitions; ++i) {
      ASSIGN_OR_RETURN(const FaultReport report, RunFault(fault));
      pauses.push_back(report.longest_pause_seconds);
      total.events += report.events;
      total.predictions += report.predictions;
      total.failed_predictions += report.failed_predictions;
    }
    rows.push_back({name, Cell(Quantile(pauses, 0.5), 2), Cell(Quantile(pauses, 1), 2),
                    Cell(total.events), Cell(total.predictions), Cell(total.failed_predictions)});
  }
  PrintTable("failover: the longest that a write waited; each event was learned exactly once",
             rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
