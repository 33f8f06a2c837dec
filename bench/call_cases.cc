// The throughput and latency of unary calls.
#include <ctime>
#include <thread>

#include "bench/cases.h"
#include "bench/load.h"
#include "bench/measure.h"
#include "bench/small_calls.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

constexpr double kMicro = 1e6;

Figures Percentiles(const std::vector<double>& latencies) {
  return {{"calls", latencies.size()},
          {"p50", Quantile(latencies, 0.5) * kMicro},
          {"p99", Quantile(latencies, 0.99) * kMicro},
          {"max", Quantile(latencies, 1) * kMicro}};
}

// Each call should teach the model `learned` events.
absl::StatusOr<Figures> TimeCalls(const Target& target, const Calls& calls, size_t learned,
                                  size_t in_flight, double seconds) {
  ASSIGN_OR_RETURN(const v1::Model before, target.client().GetModel());
  const double server_before = target.CpuSeconds();
  const std::clock_t own_before = std::clock();
  ASSIGN_OR_RETURN(const auto run, RunClosedLoop(target.address(), calls, in_flight, seconds));
  const double own = static_cast<double>(std::clock() - own_before) / CLOCKS_PER_SEC;
  const double server = target.CpuSeconds() - server_before;
  RETURN_IF_ERROR(CheckLearned(target.client(), before.version() + learned * run.calls));

  Figures figures = Percentiles(run.latencies);
  figures["rate"] = run.calls / run.seconds;
  figures["server_cpu"] = server / run.calls * kMicro;
  figures["own_cpu"] = own / run.calls * kMicro;
  return figures;
}

absl::StatusOr<Figures> TimeClient(const Client& client, bool observe, double seconds) {
  ClickStream stream(kTenFeatures);
  std::vector<double> latencies;
  for (const Stopwatch trial; trial.seconds() < seconds;) {
    const Click& click = stream.Next();
    const Features features = ToFeatures(stream, click);
    const Stopwatch call;
    RETURN_IF_ERROR(observe ? client.Observe(features, click.label).status()
                            : client.Predict(features).status());
    latencies.push_back(call.seconds());
  }
  return Percentiles(latencies);
}

// The first trial is the one that the others are compared with.
absl::Status PrintLatencies(const Settings& settings, const std::string& title,
                            const std::vector<Trial>& trials) {
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> rows = {{"", "Calls", "p50 us", "p99 us", "Most us", "p99 / first row"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const Figures& result = results[i];
    rows.push_back({trials[i].name, Cell(result.at("calls")), Cell(result.at("p50")),
                    Cell(result.at("p99")), Cell(result.at("max")),
                    Cell(result.at("p99") / results[0].at("p99"), 2)});
  }
  PrintTable(title, rows);
  return absl::OkStatus();
}

}  // namespace

absl::Status UnaryCase(const Settings& settings) {
  constexpr size_t kInFlight = 128;
  const double seconds = settings.TrialSeconds();
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  const Calls ping = {"Ping", {""}};
  ASSIGN_OR_RETURN(const Calls predict, PredictCalls());
  ASSIGN_OR_RETURN(const Calls observe, ObserveCalls());
  const auto make_trials = [&](size_t in_flight) -> std::vector<Trial> {
    return {
        {"Ping", [&, in_flight] { return TimeCalls(target, ping, 0, in_flight, seconds); }},
        {"Predict", [&, in_flight] { return TimeCalls(target, predict, 0, in_flight, seconds); }},
        {"Observe", [&, in_flight] { return TimeCalls(target, observe, 1, in_flight, seconds); }}};
  };

  std::vector<Trial> trials = make_trials(kInFlight);
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> rows = {{"", "Calls/s", "Speed / Ping", "Server CPU us/call",
                            "Ping's CPU / this", "Generator CPU us/call"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const Figures& result = results[i];
    rows.push_back({trials[i].name, Cell(result.at("rate")),
                    Cell(result.at("rate") / results[0].at("rate"), 2),
                    Cell(result.at("server_cpu"), 1),
                    Cell(results[0].at("server_cpu") / result.at("server_cpu"), 2),
                    Cell(result.at("own_cpu"), 1)});
  }
  PrintTable(fmt::format("unary: 10 features, {} calls in flight on one connection", kInFlight),
             rows);

  trials = make_trials(1);
  trials.push_back(
      {"Client::Predict", [&] { return TimeClient(target.client(), false, seconds); }});
  trials.push_back({"Client::Observe", [&] { return TimeClient(target.client(), true, seconds); }});
  return PrintLatencies(settings, "unary: one call at a time", trials);
}

absl::Status BatchCase(const Settings& settings) {
  const double seconds = settings.TrialSeconds() / 2;
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  std::vector<Trial> trials;
  std::vector<size_t> sizes;
  for (const bool observe : {false, true}) {
    for (const size_t size : {10, 100, 10'000}) {
      for (const bool columns : {false, true}) {
        ASSIGN_OR_RETURN(auto requests, BatchRequests(columns, size));
        Calls calls = {observe ? "ObserveBatch" : "PredictBatch", std::move(requests), observe};
        std::string name = fmt::format("{}, {}", calls.method, columns ? "columns" : "rows");
        trials.push_back({std::move(name), [&, calls = std::move(calls), observe, size] {
                            return TimeCalls(target, calls, observe ? size : 0, 1, seconds);
                          }});
        sizes.push_back(size);
      }
    }
  }
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));

  std::vector<Row> rows = {
      {"", "Events/call", "Events/s", "p50 us", "p99 us", "Server CPU ns/event"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const Figures& result = results[i];
    rows.push_back({trials[i].name, Cell(sizes[i]), Cell(result.at("rate") * sizes[i]),
                    Cell(result.at("p50")), Cell(result.at("p99")),
                    Cell(result.at("server_cpu") * 1e3 / sizes[i])});
  }
  PrintTable("batch: 10 features an event, one call at a time", rows);
  return absl::OkStatus();
}

absl::Status SnapshotCase(const Settings& settings) {
  constexpr double kRate = 2000;
  constexpr double kLongestSnapshotSeconds = 600;
  const size_t features = settings.Scaled(1e7);
  const size_t long_batch_events = std::min<size_t>(settings.Scaled(2e5), 200'000);
  ASSIGN_OR_RETURN(const Target target, Target::StartUncapped());
  RETURN_IF_ERROR(TeachFeatures(target.client(), features));

  ASSIGN_OR_RETURN(const Calls predict, PredictCalls());
  ClickStream stream(kTenFeatures);
  RETURN_IF_ERROR(Teach(target.client(), stream, kDistinctEvents));
  ASSIGN_OR_RETURN(auto one_batch, PackBatches(stream, long_batch_events, long_batch_events));
  const Calls long_batch = {"ObserveBatch", std::move(one_batch)};
  ClickStream clicks;
  ASSIGN_OR_RETURN(const auto batches, PackBatches(clicks, settings.Scaled(2e6)));

  const std::filesystem::path unfinished = target.ModelFolder() / "unfinished";
  const std::function<bool()> snapshotting = [&] { return std::filesystem::exists(unfinished); };
  const std::function<bool()> always = [] { return true; };
  const auto predict_during = [&](const std::function<absl::Status()>& activity,
                                  const std::function<bool()>& counts) -> absl::StatusOr<Figures> {
    // The trial before may have made a snapshot due.
    const Stopwatch waited;
    do {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
    } while (snapshotting() && waited.seconds() < kLongestSnapshotSeconds);
    ASSIGN_OR_RETURN(const auto latencies,
                     RunOpenLoop(target.address(), predict, kRate, activity, counts));
    return Percentiles(latencies);
  };

  const auto idle = [&] {
    std::this_thread::sleep_for(std::chrono::duration<double>(2 * settings.TrialSeconds()));
    return absl::OkStatus();
  };
  const auto take_snapshot = [&] {
    RETURN_IF_ERROR(Teach(target.client(), stream, 1));
    return BeginExport(target.address());
  };
  const auto send_stream = [&] { return RunStream(target.address(), batches).status(); };
  const auto send_batch = [&] {
    return RunClosedLoop(target.address(), long_batch, 1, 0).status();
  };
  return PrintLatencies(
      settings,
      fmt::format("snapshot: {} Predicts a second on a model of {} features or more, during...",
                  Cell(kRate), Cell(features)),
      {{"Nothing else", [&] { return predict_during(idle, std::not_fn(snapshotting)); }},
       {"A snapshot", [&] { return predict_during(take_snapshot, snapshotting); }},
       {"A full-speed stream", [&] { return predict_during(send_stream, always); }},
       {fmt::format("One ObserveBatch of {}", Cell(long_batch_events)),
        [&] { return predict_during(send_batch, always); }}});
}

}  // namespace freshet::bench
