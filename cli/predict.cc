// freshet predict: asks a server or a model file about each event in a file, parsing the next batch
// meanwhile.
#include <unistd.h>

#include <array>

#include "cli/output.h"
#include "cli/pipeline.h"
#include "cli/reading.h"
#include "cli/remote.h"
#include "cli/subcommands.h"
#include "core/base/status.h"
#include "core/store/model_file.h"

namespace freshet::cli {
namespace {

// Prints the answers to all of a reader's events. `read(batch)` returns how many it has put in the
// batch, and `answer(batch, events_before, probabilities)` fills in theirs.
template <typename Held, typename Read, typename Answer>
absl::Status PrintAnswers(const EventReader& reader, bool json, Read read, Answer answer) {
  struct Slot {
    Held events;
    std::optional<double> share_read;
  };
  const auto parse = [&](Slot& slot) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const size_t count, read(slot.events));
    slot.share_read = reader.Progress();
    return count > 0;
  };

  ShowColumns(reader);
  WarnOfNewColumns(reader);
  Progress progress;
  const bool results_on_terminal = isatty(STDOUT_FILENO) == 1;
  uint64_t events = 0;
  std::vector<double> probabilities;
  const auto ask = [&](Slot& slot) -> absl::Status {
    if (slot.events.size() == 0) return absl::OkStatus();
    RETURN_IF_ERROR(answer(slot.events, events, probabilities));
    std::string text;
    if (json) {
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
  if (json) RETURN_IF_ERROR(Print(R"({"probabilities": [)"));
  RETURN_IF_ERROR(RunPipeline(std::span<Slot>(ring), parse, ask));
  return Print(json ? fmt::format("], \"columns\": {}}}\n", ColumnsJson(reader)) : "");
}

absl::Status AskServer(const PredictFlags& flags, const FileFlags& file) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  ASSIGN_OR_RETURN(const auto reader,
                   EventReader::Open(file.path, ForModel(file.options, client, model)));

  ColumnBuilder builder;
  ColumnSink sink(builder);
  const auto read = [&](v1::Columns& columns) {
    absl::StatusOr<size_t> count = reader->Read(kEventsPerCall, sink);
    columns = builder.Take();
    return count;
  };
  const auto answer = [&](v1::Columns& columns, uint64_t before, std::vector<double>& answers) {
    const auto response = client.PredictColumns(std::move(columns));
    if (response.ok()) {
      answers.assign(response->probabilities().begin(), response->probabilities().end());
    }
    return before == 0 ? response.status() : Annotate(response.status(), "after " + Events(before));
  };
  return PrintAnswers<v1::Columns>(*reader, flags.json, read, answer);
}

absl::StatusOr<std::unique_ptr<Model>> LoadModel(const std::string& path) {
  ASSIGN_OR_RETURN(const auto file, FileSystem::Real().Open(path, FileSystem::Mode::kRead));
  absl::StatusOr<std::unique_ptr<Model>> model = ReadModelFile(*file, /*budget=*/nullptr);
  RETURN_IF_ERROR(Annotate(model.status(), "cannot use the model file " + Quoted(path)));
  (*model)->FinishReading();
  return model;
}

absl::Status AskModelFile(const PredictFlags& flags, const FileFlags& file) {
  ASSIGN_OR_RETURN(const auto model, LoadModel(flags.model_file));
  ReaderOptions options = WithSettings(file.options, model->Summarise().config);
  options.ask_model = [&](std::span<const std::string> names) {
    std::vector<LearnedAs> learned;
    for (const std::string& name : names)
      learned.push_back(static_cast<LearnedAs>(model->KindOf(name)));
    return learned;
  };
  ASSIGN_OR_RETURN(const auto reader, EventReader::Open(file.path, options));

  BatchBuilder builder;
  const auto read = [&, spec = model->spec()](Batch& batch) {
    builder.Start(spec, Purpose::kPredict, batch);
    return reader->Read(kEventsPerCall, builder);
  };
  const auto answer = [&](Batch& batch, uint64_t before, std::vector<double>& answers) {
    batch.first_index = before + 1;
    answers.resize(batch.size());
    return model->Predict(batch, answers).status();
  };
  return PrintAnswers<Batch>(*reader, flags.json, read, answer);
}

}  // namespace

absl::Status Predict(const PredictFlags& flags) {
  FileFlags file = flags.file;
  file.options.need_labels = false;
  return flags.model_file.empty() ? AskServer(flags, file) : AskModelFile(flags, file);
}

}  // namespace freshet::cli
