// The table's check that ten times the input costs no more than about ten times the time.
#include "bench/jobs.h"
#include "bench/small_calls.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

// Caches hold less of a larger input, so a linear cost can come out somewhat over ten.
constexpr double kMostGrowth = 13;

// Readies inputs of a size, and returns jobs on them by name. The jobs own what they need.
using Sizer = std::function<absl::StatusOr<std::vector<Trial>>(size_t size)>;

// The median time of a call, one at a time.
Trial CallTrial(const Settings& settings, const Target& target, const std::string& name,
                const Calls& calls) {
  return {name, [&settings, &target, calls]() -> absl::StatusOr<Figures> {
            ASSIGN_OR_RETURN(const LoadRun run,
                             RunClosedLoop(target.address(), calls, 1, settings.scale / 10));
            return Figures{{"seconds", Quantile(run.latencies, 0.5)}};
          }};
}

// Keeps `input` alive for as long as the job.
Trial Owning(const std::string& name, const std::shared_ptr<void>& input, const Job& job) {
  return {name, [input, job] { return job(); }};
}

absl::StatusOr<std::vector<Trial>> FileTrials(size_t events) {
  const auto folder = std::make_shared<TempDir>();
  const std::string path = folder->Path("clicks.vw");
  RETURN_IF_ERROR(WriteClickFile(events, TextFormat::kVw, path));
  return std::vector{Owning("Replay: events", folder, CommandJob({"replay", path}, events))};
}

absl::StatusOr<std::vector<Trial>> StreamTrials(size_t events) {
  const auto batches = std::make_shared<std::vector<std::string>>();
  ClickStream stream;
  ASSIGN_OR_RETURN(*batches, PackBatches(stream, events));
  return std::vector{
      Owning("ObserveStream: events", batches, TeachJob(StreamOf(*batches), events))};
}

absl::StatusOr<std::vector<Trial>> BatchTrials(const Settings& settings, const Target& target,
                                               size_t events) {
  std::vector<Trial> trials;
  for (const bool columns : {false, true}) {
    ASSIGN_OR_RETURN(const auto requests, BatchRequests(columns, events, 1));
    for (const char* method : {"PredictBatch", "ObserveBatch"}) {
      const std::string name =
          fmt::format("{}: events as {}", method, columns ? "columns" : "rows");
      trials.push_back(CallTrial(settings, target, name, {method, requests}));
    }
  }
  return trials;
}

absl::StatusOr<std::vector<Trial>> RankTrials(const Settings& settings, const Target& target,
                                              size_t candidates) {
  ASSIGN_OR_RETURN(const auto requests, BatchRequests(/*columns=*/true, candidates, 1));
  v1::ObserveBatchRequest batch;
  batch.ParseFromString(requests[0]);
  v1::RankRequest rank;
  *rank.mutable_columns() = batch.columns();
  rank.mutable_columns()->clear_labels();
  for (size_t i = 0; i < candidates; ++i) rank.add_ids(fmt::format("c{}", i));
  return std::vector{
      CallTrial(settings, target, "Rank: candidates", {"Rank", {rank.SerializeAsString()}})};
}

absl::StatusOr<std::vector<Trial>> WidthTrials(const Settings& settings, const Target& target,
                                               size_t words) {
  const Traffic traffic = {{.counts = 0, .categories = 0, .words = words}, 10};
  ASSIGN_OR_RETURN(const Calls predict, PredictCalls(traffic));
  ASSIGN_OR_RETURN(const Calls observe, ObserveCalls(traffic));
  RETURN_IF_ERROR(
      RunClosedLoop(target.address(), {"Observe", observe.requests, false, /*once=*/true}, 1, 0)
          .status());
  return std::vector{
      CallTrial(settings, target, "Predict: features in an event", predict),
      CallTrial(settings, target, "Observe: features in an event", observe),
      CallTrial(settings, target, "Explain: features in an event", {"Explain", predict.requests})};
}

absl::StatusOr<std::vector<Trial>> ModelTrials(size_t models) {
  const auto create = [models]() -> absl::StatusOr<Figures> {
    ASSIGN_OR_RETURN(Target target, Target::Start());
    const Stopwatch watch;
    RETURN_IF_ERROR(TeachSmallModels(target.client(), models).status());
    RETURN_IF_ERROR(target.Stop().status());
    RETURN_IF_ERROR(target.Restart().status());
    return Figures{{"seconds", watch.seconds()}};
  };
  return std::vector<Trial>{{"Create, teach, stop and start: models", create}};
}

absl::StatusOr<std::vector<Trial>> SavedTrials(size_t features) {
  ASSIGN_OR_RETURN(Target started, Target::Start());
  const auto target = std::make_shared<Target>(std::move(started));
  RETURN_IF_ERROR(TeachFeatures(target->client(), features));
  return std::vector{Owning("Snapshot: features", target, SnapshotJob(*target)),
                     Owning("Export: features", target, ExportJob(*target, /*through_cli=*/false)),
                     Owning("Restart: features", target, RestartJob(*target))};
}

absl::Status AddGrowth(const Settings& settings, const Sizer& sizer, size_t size,
                       std::vector<Row>& rows) {
  ASSIGN_OR_RETURN(std::vector<Trial> trials, sizer(size));
  ASSIGN_OR_RETURN(const std::vector<Trial> larger, sizer(10 * size));
  trials.insert(trials.end(), larger.begin(), larger.end());
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  for (size_t i = 0; i < larger.size(); ++i) {
    const double once = results[i].at("seconds");
    const double tenfold = results[larger.size() + i].at("seconds");
    rows.push_back({trials[i].name, Cell(size), Cell(once * 1e3, 2), Cell(10 * size),
                    Cell(tenfold * 1e3, 2), Cell(10 * size / tenfold), Cell(tenfold / once, 1),
                    fmt::format("<= {:g}: {}", kMostGrowth,
                                tenfold / once <= kMostGrowth ? "met" : "MISSED")});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ScalingCase(const Settings& settings) {
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  const size_t thousand =
      std::min<size_t>(settings.Scaled(1000), 1000);  // A tenth of Rank's limit.
  const auto on_target = [&](auto trials) -> Sizer {
    return [&, trials](size_t size) { return trials(settings, target, size); };
  };
  const std::pair<Sizer, size_t> checks[] = {
      {FileTrials, settings.Scaled(1e5)}, {StreamTrials, settings.Scaled(5e5)},
      {on_target(BatchTrials), thousand}, {on_target(RankTrials), thousand},
      {on_target(WidthTrials), thousand}, {ModelTrials, settings.Scaled(100)},
      {SavedTrials, settings.Scaled(5e5)}};
  std::vector<Row> rows = {
      {"", "Size", "ms", "Ten times that", "ms", "A second", "Growth", "Goal"}};
  for (const auto& [sizer, size] : checks) RETURN_IF_ERROR(AddGrowth(settings, sizer, size, rows));
  PrintTable("scaling: the time of an input, and of one ten times as large", rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
