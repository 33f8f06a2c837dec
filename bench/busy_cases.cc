// The table's sections on work that runs side by side, and on a very large model.
#include <atomic>
#include <future>
#include <thread>

#include "bench/call_table.h"
#include "bench/jobs.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

using Activity = std::function<absl::Status()>;

bool Snapshotting(const Target& target) {
  return std::filesystem::exists(target.ModelFolder() / "unfinished");
}

void SleepFor(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// The latency of `calls` while `activity` runs, or only while it has the server write a snapshot.
Job LatencyDuring(const Settings& settings, const Target& target, const Calls& calls,
                  const Activity& activity, bool only_in_snapshot = false) {
  return [&settings, &target, &calls, activity, only_in_snapshot]() -> absl::StatusOr<Figures> {
    constexpr double kRate = 2000;
    constexpr double kLongestSnapshotSeconds = 600;
    // The trial before may have made a snapshot due.
    const Stopwatch waited;
    do {
      SleepFor(settings.brief() ? 0.01 : 0.5);
    } while (Snapshotting(target) && waited.seconds() < kLongestSnapshotSeconds);

    const Call call = GrpcCall(target.address(), calls);
    std::atomic<bool> active = true;
    auto done = std::async(std::launch::async, [&] {
      absl::Status status = activity();
      active = false;
      return status;
    });
    const Pace pace = {.goes_on = [&](size_t) { return active.load(); },
                       .rate = kRate,
                       .counts = [&] { return !only_in_snapshot || Snapshotting(target); }};
    ASSIGN_OR_RETURN(const LoadRun run, RunPaced(call, pace));
    RETURN_IF_ERROR(done.get());
    Figures figures = LatencyFigures(run.latencies, kRate);
    figures["bytes"] = target.ResidentBytes();
    return figures;
  };
}

Entry IdleEntry(const Settings& settings, const Target& target, const Calls& predict) {
  return {"Peer: Predict", "gRPC", "nothing else running",
          LatencyDuring(settings, target, predict, [&settings] {
            SleepFor(settings.TrialSeconds());
            return absl::OkStatus();
          })};
}

// Runs `work` on that many threads at once. It returns how many events it got through.
absl::StatusOr<Figures> RateOfThreads(
    const Target& target, size_t threads,
    const std::function<absl::StatusOr<size_t>(size_t thread)>& work) {
  const double cpu_before = target.CpuSeconds();
  const Stopwatch watch;
  std::vector<std::future<absl::StatusOr<size_t>>> results;
  while (results.size() < threads)
    results.push_back(std::async(std::launch::async, work, results.size()));
  double events = 0;
  for (auto& result : results) {
    ASSIGN_OR_RETURN(const size_t done, result.get());
    events += done;
  }
  return Figures{{"rate", events / watch.seconds()},
                 {"cpu", (target.CpuSeconds() - cpu_before) / events},
                 {"bytes", target.ResidentBytes()}};
}

absl::Status PrintPredictsBesideLearning(const Settings& settings, const Target& target,
                                         const Calls& predict,
                                         const std::vector<std::string>& clicks) {
  const size_t events = std::min<size_t>(settings.Scaled(2e5), 200'000);
  ASSIGN_OR_RETURN(auto one_batch, BatchRequests(/*columns=*/true, events, 1));
  const Calls long_batch = {"ObserveBatch", std::move(one_batch)};
  const auto stream = [&] {
    for (const Stopwatch watch; watch.seconds() < settings.TrialSeconds();) {
      RETURN_IF_ERROR(RunStream(target.address(), clicks).status());
    }
    return absl::OkStatus();
  };
  const auto batch = [&] { return RunClosedLoop(target.address(), long_batch, 1, 0).status(); };
  Table table;
  const size_t idle = table.Add(IdleEntry(settings, target, predict));
  table.Add({"Predict", "gRPC", "during a full-speed stream",
             LatencyDuring(settings, target, predict, stream), idle, 0, /*most_p99=*/3});
  // It never meets the learner, so it shows what the wait for a core alone costs.
  const Calls ping = {"Ping", {""}};
  table.Add({"Ping", "gRPC", "during a full-speed stream",
             LatencyDuring(settings, target, ping, stream), idle});
  table.Add({"Predict", "gRPC", fmt::format("during an ObserveBatch of {}", Cell(events)),
             LatencyDuring(settings, target, predict, batch), idle});
  return table.Print(settings, "concurrency: predictions from a model that is learning");
}

}  // namespace

absl::Status ConcurrencyCase(const Settings& settings) {
  const size_t events = settings.Scaled(1e6);
  const std::string models[] = {"default", "second"};
  std::vector<std::string> clicks[2];
  for (size_t i = 0; i < 2; ++i) {
    ClickStream stream;
    ASSIGN_OR_RETURN(clicks[i], PackBatches(stream, events, 0, models[i]));
  }
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  ASSIGN_OR_RETURN(const Calls predict, PredictCalls({.events = settings.Scaled(2e4)}));
  ASSIGN_OR_RETURN(auto requests, BatchRequests(/*columns=*/true, 1000, settings.Scaled(50)));
  const Calls batches = {"PredictBatch", std::move(requests)};

  const auto teach = [&](size_t count) -> Job {
    return [&, count]() -> absl::StatusOr<Figures> {
      ASSIGN_OR_RETURN(const Target fresh, Target::Start());
      RETURN_IF_ERROR(fresh.client().WithModel(models[1]).CreateModel().status());
      return RateOfThreads(fresh, count, [&](size_t i) -> absl::StatusOr<size_t> {
        RETURN_IF_ERROR(RunStream(fresh.address(), clicks[i]).status());
        RETURN_IF_ERROR(CheckLearned(fresh.client().WithModel(models[i]), events));
        return events;
      });
    };
  };
  Table table;
  const size_t one_model = table.Add({"Peer: ObserveStream", "gRPC", "1 model", teach(1)});
  table.Add({"ObserveStream", "gRPC", "2 models at once", teach(2), one_model});
  const auto add_threads = [&](const std::string& name, const Calls& calls, size_t size,
                               size_t in_flight) {
    const auto work = [&settings, &target, &calls, size,
                       in_flight](size_t) -> absl::StatusOr<size_t> {
      ASSIGN_OR_RETURN(const LoadRun run, RunClosedLoop(target.address(), calls, in_flight,
                                                        settings.TrialSeconds() / 4));
      return run.calls * size;
    };
    const size_t one = table.Add({"Peer: " + name, "gRPC", "1 thread",
                                  [&target, work] { return RateOfThreads(target, 1, work); }});
    table.Add({name, "gRPC", "2 threads",
               [&target, work] { return RateOfThreads(target, 2, work); }, one});
  };
  add_threads("Predict", predict, 1, 128);
  add_threads("PredictBatch of 1,000", batches, 1000, 1);
  RETURN_IF_ERROR(table.Print(
      settings,
      fmt::format("concurrency: events a second in all. The server and the load share {} cores.",
                  std::thread::hardware_concurrency())));
  return PrintPredictsBesideLearning(settings, target, predict, clicks[0]);
}

absl::Status LargeCase(const Settings& settings) {
  const NamedShape& ids = kEventShapes[std::size(kEventShapes) - 1];
  ASSIGN_OR_RETURN(Target target, Target::StartUncapped());
  ClickStream stream(ids.shape);
  RETURN_IF_ERROR(Teach(target.client(), stream, settings.Scaled(ids.events)));
  ASSIGN_OR_RETURN(const v1::Model model, target.client().GetModel());
  const std::string input = Cell(model.features()) + " features";
  const Traffic traffic = {ids.shape, settings.Scaled(1e4)};
  ASSIGN_OR_RETURN(const Calls predict, PredictCalls(traffic));

  Table files;
  const size_t copy = files.Add({"Peer", "cp", input, CopyJob(target)});
  files.Add({"Snapshot", "gRPC", input, SnapshotJob(target), copy});
  files.Add({"Export", "C++", input, ExportJob(target, /*through_cli=*/false), copy});
  files.Add({"Export", "CLI", input, ExportJob(target, /*through_cli=*/true), copy});
  files.Add({"Restart", "CLI", input, RestartJob(target), copy});
  const size_t idle = files.Add(IdleEntry(settings, target, predict));
  const auto snapshot = [&] { return SnapshotJob(target)().status(); };
  files.Add({"Predict", "gRPC", "during a snapshot",
             LatencyDuring(settings, target, predict, snapshot, /*only_in_snapshot=*/true), idle});
  RETURN_IF_ERROR(files.Print(
      settings,
      "large: a model of the shape `ids` with its memory cap lifted. Speed is in features, "
      "beside a copy of its snapshot."));

  CallTable calls(settings, target, 0.125);
  ASSIGN_OR_RETURN(auto operations, EventOperations(target.client(), traffic, input));
  for (Operation& operation : operations) RETURN_IF_ERROR(calls.Add(std::move(operation)));
  return calls.Print("large: calls to that model, with 26 of its features each.");
}

}  // namespace freshet::bench
