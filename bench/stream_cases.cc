// Teaching a server through ObserveStream.
#include "bench/cases.h"
#include "bench/load.h"
#include "bench/measure.h"
#include "bench/target.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

// Teaches the server and returns how many seconds that took.
using Sender = std::function<absl::StatusOr<double>(const Target&)>;

absl::StatusOr<Figures> TimeSender(const std::string& durability, size_t events,
                                   const Sender& send) {
  ASSIGN_OR_RETURN(const Target target, Target::Start({"--durability", durability}));
  const auto newest_snapshot = [&]() -> absl::StatusOr<double> {
    ASSIGN_OR_RETURN(const v1::Model model, target.client().GetModel());
    return model.snapshots().empty() ? 0 : model.snapshots(0).id();
  };
  ASSIGN_OR_RETURN(const double first_snapshot, newest_snapshot());
  const double cpu_before = target.CpuSeconds();
  ASSIGN_OR_RETURN(const double seconds, send(target));
  const double cpu = target.CpuSeconds() - cpu_before;
  ASSIGN_OR_RETURN(const double last_snapshot, newest_snapshot());
  RETURN_IF_ERROR(CheckLearned(target.client(), events));
  return Figures{{"seconds", seconds}, {"cpu", cpu}, {"snapshots", last_snapshot - first_snapshot}};
}

absl::Status CompareSenders(const Settings& settings, size_t events, bool with_client) {
  const TempDir folder;
  const std::string text = folder.Path("clicks.vw");
  RETURN_IF_ERROR(WriteClickFile(events, TextFormat::kVw, text));
  ClickStream stream;
  ASSIGN_OR_RETURN(const std::vector<std::string> batches, PackBatches(stream, events));
  std::vector<Click> clicks(with_client ? events : 0);
  stream = ClickStream();
  for (Click& click : clicks) click = stream.Next();

  const Sender packed = [&](const Target& target) { return RunStream(target.address(), batches); };
  const Sender write = [&](const Target& target) -> absl::StatusOr<double> {
    const Stopwatch watch;
    BatchWriter writer(target.client());
    ClickColumns columns(stream);
    for (const Click& click : clicks) RETURN_IF_ERROR(columns.Write(click, writer));
    RETURN_IF_ERROR(columns.Close(writer));
    return watch.seconds();
  };
  const Sender add = [&](const Target& target) -> absl::StatusOr<double> {
    const Stopwatch watch;
    BatchWriter writer(target.client());
    for (const Click& click : clicks) {
      RETURN_IF_ERROR(writer.Add(ToFeatures(stream, click), click.label));
    }
    RETURN_IF_ERROR(writer.Close());
    return watch.seconds();
  };

  std::vector<Trial> trials = {
      {"VW, from the file",
       [&]() -> absl::StatusOr<Figures> {
         ASSIGN_OR_RETURN(const double seconds, settings.vw.Seconds(text));
         return Figures{{"seconds", seconds}, {"cpu", kUnmeasured}, {"snapshots", kUnmeasured}};
       }},
      {"ObserveStream, periodic", [&] { return TimeSender("periodic", events, packed); }},
      {"ObserveStream", [&] { return TimeSender("journal", events, packed); }}};
  if (with_client) {
    trials.push_back({"BatchWriter::Write", [&] { return TimeSender("journal", events, write); }});
    trials.push_back({"BatchWriter::Add", [&] { return TimeSender("journal", events, add); }});
  }
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));

  std::vector<Row> rows = {{"", "Seconds", "Events/s", "Speed / VW", "Speed / periodic",
                            "Server CPU ns/event", "Snapshots"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const double seconds = results[i].at("seconds");
    rows.push_back({trials[i].name, Cell(seconds, 3), Cell(events / seconds),
                    Cell(results[0].at("seconds") / seconds, 2),
                    Cell(results[1].at("seconds") / seconds, 2),
                    Cell(results[i].at("cpu") / events * 1e9), Cell(results[i].at("snapshots"))});
  }
  PrintTable(fmt::format("stream: {} click events as packed columns, to the last acknowledgement",
                         Cell(events)),
             rows);
  return absl::OkStatus();
}

// Teaches every "yes" and every `stride`th "no" of the stream's next `events` events.
absl::Status TeachSample(const Client& client, ClickStream& stream, size_t events, size_t stride) {
  BatchWriter writer(client);
  ClickColumns columns(stream);
  size_t negatives = 0;
  for (size_t i = 0; i < events; ++i) {
    const Click& click = stream.Next();
    if (click.label || ++negatives % stride == 0) RETURN_IF_ERROR(columns.Write(click, writer));
  }
  return columns.Close(writer);
}

}  // namespace

absl::Status StreamCase(const Settings& settings) {
  RETURN_IF_ERROR(CompareSenders(settings, settings.Scaled(1e6), /*with_client=*/true));
  return CompareSenders(settings, settings.Scaled(5e6), /*with_client=*/false);
}

absl::Status DownsamplingCase(const Settings& settings) {
  struct Sampling {
    const char* name;
    size_t stride;
    double declared;
  };
  // A live model's mean prediction wanders, so one test would say little.
  constexpr int kTests = 20;
  const size_t events = settings.Scaled(1e5);
  std::vector<Row> rows = {{"Negatives", "Mean prediction", "True rate", "Prediction / rate",
                            "Lowest test", "Highest test", "Log loss"}};
  for (const Sampling& sampling : {Sampling{"All kept", 1, 1},
                                   {"10% kept and declared", 10, 0.1},
                                   {"10% kept, not declared", 10, 1}}) {
    ASSIGN_OR_RETURN(const Target target, Target::Start());
    v1::ModelConfig config;
    config.set_negative_sample_rate(sampling.declared);
    RETURN_IF_ERROR(target.client().UpdateModel(config).status());
    ClickStream taught;
    ClickStream unseen({}, /*seed=*/2);
    Evaluation mean;
    std::vector<double> ratios;
    for (int test = 0; test < kTests; ++test) {
      RETURN_IF_ERROR(TeachSample(target.client(), taught, events, sampling.stride));
      ASSIGN_OR_RETURN(const Evaluation result, Evaluate(target.client(), unseen, events));
      mean.log_loss += result.log_loss / kTests;
      mean.mean_prediction += result.mean_prediction / kTests;
      mean.true_rate += result.true_rate / kTests;
      ratios.push_back(result.mean_prediction / result.true_rate);
    }
    rows.push_back({sampling.name, Cell(mean.mean_prediction, 4), Cell(mean.true_rate, 4),
                    Cell(mean.mean_prediction / mean.true_rate, 3), Cell(Quantile(ratios, 0), 3),
                    Cell(Quantile(ratios, 1), 3), Cell(mean.log_loss, 5)});
  }
  PrintTable(fmt::format("downsampling: {} tests on unsampled new events, one after each {} of the "
                         "stream",
                         kTests, Cell(events)),
             rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
