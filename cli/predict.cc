// freshet predict: asks a server about each event in a file, parsing the next batch meanwhile.
#include <unistd.h>

#include <array>

#include "cli/output.h"
#include "cli/pipeline.h"
#include "cli/remote.h"
#include "cli/subcommands.h"
#include "core/base/status.h"

namespace freshet::cli {
namespace {

struct Slot {
  v1::Columns events;
  std::optional<double> share_read;
};

}  // namespace

absl::Status Predict(const PredictFlags& flags) {
  FileFlags file = flags.file;
  file.options.need_labels = false;
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  ASSIGN_OR_RETURN(const auto reader, OpenForModel(file, model));

  ColumnBuilder batch;
  ColumnSink sink(batch);
  const auto parse = [&](Slot& slot) -> absl::StatusOr<bool> {
    const absl::StatusOr<size_t> read = reader->Read(kEventsPerCall, sink);
    slot = {batch.Take(), reader->Progress()};
    RETURN_IF_ERROR(read.status());
    return *read > 0;
  };

  Progress progress;
  const bool results_on_terminal = isatty(STDOUT_FILENO) == 1;
  uint64_t events = 0;
  const auto ask = [&](Slot& slot) -> absl::Status {
    if (slot.events.size() == 0) return absl::OkStatus();
    const auto answer = client.PredictColumns(std::move(slot.events));
    if (!answer.ok()) {
      return events == 0 ? answer.status() : Annotate(answer.status(), "after " + Events(events));
    }
    const std::span<const double> probabilities(answer->probabilities().data(),
                                                answer->probabilities().size());
    std::string text;
    if (flags.json) {
      text = fmt::format("{}{}", events > 0 ? ", " : "", fmt::join(probabilities, ", "));
    } else {
      AppendLines(probabilities, text);
    }
    events += probabilities.size();
    if (!results_on_terminal) progress.Update(events, slot.share_read);
    return Print(text);
  };

  // With two slots each batch is answered as soon as it is read, as a pipe's writer may expect.
  std::array<Slot, 2> ring;
  if (flags.json) RETURN_IF_ERROR(Print(R"({"probabilities": [)"));
  RETURN_IF_ERROR(RunPipeline(std::span<Slot>(ring), parse, ask));
  return Print(flags.json ? "]}\n" : "");
}

}  // namespace freshet::cli
