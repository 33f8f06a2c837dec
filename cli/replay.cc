// freshet replay: learns from a file with the server's model code, parsing on a second thread.
#include <cerrno>
#include <filesystem>
#include <memory>
#include <vector>

#include "cli/output.h"
#include "cli/pipeline.h"
#include "cli/reading.h"
#include "cli/status_text.h"
#include "cli/subcommands.h"
#include "core/base/status.h"
#include "core/learn/model.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

// The ring of batches is short enough to stay in cache, and long enough that a thread sleeps at
// most once in thousands of events.
constexpr size_t kEventsPerBatch = 256;
constexpr size_t kBatches = 16;

struct Parsed {
  Batch batch;
  std::optional<double> share_read;
};

// Where --predictions go.
class PredictionFile {
 public:
  absl::Status Open(const ReplayFlags& flags) {
    if (flags.predictions.empty() || flags.predictions == "-") {
      file_ = flags.predictions.empty() ? nullptr : stdout;
      return absl::OkStatus();
    }
    name_ = Quoted(flags.predictions);
    std::error_code absent;
    const std::string input = flags.file.path == "-" ? "/dev/stdin" : flags.file.path;
    if (std::filesystem::equivalent(input, flags.predictions, absent)) {
      return InvalidArgument("--predictions {} would overwrite the input; name another file",
                             name_);
    }
    owned_.reset(file_ = std::fopen(flags.predictions.c_str(), "w"));
    const int error = errno;
    return owned_ ? absl::OkStatus() : absl::ErrnoToStatus(error, "cannot write to " + name_);
  }

  bool wanted() const { return file_ != nullptr; }
  bool is_stdout() const { return file_ == stdout; }

  absl::Status Append(std::span<const double> probabilities) {
    text_.clear();
    AppendLines(probabilities, text_);
    return Write(text_, file_, name_);
  }

 private:
  std::FILE* file_ = nullptr;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> owned_{nullptr, std::fclose};
  std::string name_ = "standard output";
  std::string text_;
};

std::string Result(const Model& model, const EventReader& reader, uint64_t events_read,
                   double seconds, bool json) {
  const Metrics metrics = model.Report();
  const Model::Summary summary = model.Summarise();
  const uint64_t duplicates = events_read - metrics.events;
  const double speed = events_read / seconds;
  if (json) {
    return fmt::format(
        R"({{"events": {}, "duplicates": {}, "log_loss": {}, "rolling_log_loss": {}, )"
        R"("baseline_log_loss": {}, "calibration": {}, "features": {}, "memory_bytes": {}, )"
        R"("state": "{}", "advice": {}, "normalised_entropy": {}, "auc": {}, )"
        R"("evictions": {}, "seconds": {}, "events_per_second": {}, )"
        R"("sorted_by_label": {}, "columns": {}}})"
        "\n",
        metrics.events, duplicates, metrics.lifetime_log_loss, metrics.rolling_log_loss,
        metrics.baseline_log_loss, metrics.calibration, summary.features, summary.memory_bytes,
        StateName(metrics.state), ToJson(metrics.advice), metrics.normalised_entropy, metrics.auc,
        summary.evictions, seconds, speed, reader.Runs().sorted(), ColumnsJson(reader));
  }
  if (events_read == 0) return "The file has no events.\n";
  return fmt::format(
      "{} in {:.2f} s ({} a second).\n"
      "  mean log loss  {:.6f}  each event predicted before it was learned\n"
      "  recent loss    {:.6f}  over the last {}\n"
      "  baseline       {:.6f}  the same, ignoring the features\n"
      "  features       {} in {}\n\n{}",
      Learned(metrics.events, duplicates), seconds, Grouped(static_cast<uint64_t>(speed)),
      metrics.lifetime_log_loss, metrics.rolling_log_loss, Events(metrics.window_events),
      metrics.baseline_log_loss, Grouped(summary.features), Bytes(summary.memory_bytes),
      Wrapped(fmt::format("{}: {}", StateName(metrics.state), metrics.advice)));
}

}  // namespace

absl::Status Replay(const ReplayFlags& flags) {
  Progress progress;
  ASSIGN_OR_RETURN(const auto model, Model::Create(flags.config));
  const ReaderOptions options = WithOwnSettings(flags.file.options, flags.config);
  ASSIGN_OR_RETURN(const auto reader, EventReader::Open(flags.file.path, options));
  ShowColumns(*reader);
  PredictionFile predictions;
  RETURN_IF_ERROR(predictions.Open(flags));

  BatchBuilder builder;
  const auto parse = [&, spec = model->spec()](Parsed& slot) -> absl::StatusOr<bool> {
    builder.Start(spec, Purpose::kLearn, slot.batch);
    ASSIGN_OR_RETURN(const size_t read, reader->Read(kEventsPerBatch, builder));
    slot.share_read = reader->Progress();
    return read > 0;
  };

  uint64_t events = 0;
  std::vector<double> probabilities;
  const auto learn = [&](Parsed& slot) -> absl::Status {
    slot.batch.first_index = events + 1;
    if (predictions.wanted()) probabilities.resize(slot.batch.size());
    RETURN_IF_ERROR(model->Learn(slot.batch, probabilities).status());
    events += slot.batch.size();
    if (!predictions.is_stdout()) progress.Update(events, slot.share_read);
    return predictions.wanted() ? predictions.Append(probabilities) : absl::OkStatus();
  };

  std::vector<Parsed> ring(kBatches);
  RETURN_IF_ERROR(RunPipeline(std::span(ring), parse, learn));
  progress.Clear();
  if (!flags.file.in_order) WarnIfSorted(*reader);
  const std::string result = Result(*model, *reader, events, progress.seconds(), flags.json);
  return predictions.is_stdout() ? Write(result, stderr, "standard error") : Print(result);
}

}  // namespace freshet::cli
