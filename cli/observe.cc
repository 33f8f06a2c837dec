// freshet observe: streams a file to a server.
#include <algorithm>
#include <filesystem>

#include "cli/output.h"
#include "cli/reading.h"
#include "cli/remote.h"
#include "cli/subcommands.h"
#include "core/base/status.h"
#include "freshet/batch_writer.h"

namespace freshet::cli {
namespace {

// A live model cannot unlearn, so a file that can be read twice is looked at first. In any other
// order, that takes a few rows. The file's own faults are left for the real reading.
absl::Status RefuseIfSorted(const FileFlags& file, const ReaderOptions& options) {
  std::error_code absent;
  if (options.shuffle || file.in_order || file.path == "-" ||
      !std::filesystem::is_regular_file(file.path, absent)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto reader, EventReader::Open(file.path, options));
  DiscardingSink sink;
  while (reader->Runs().runs <= 2) {
    const absl::StatusOr<size_t> read = reader->Read(/*max_events=*/256, sink);
    if (!read.ok()) return absl::OkStatus();
    if (*read == 0) break;
  }
  if (!reader->Runs().sorted()) return absl::OkStatus();
  return InvalidArgument(
      "{} is sorted by label, which would leave the model expecting its last class, so nothing was "
      "learned; add --shuffle, or --in-order to learn it as it is",
      file.path);
}

absl::Status Skip(EventReader& reader, uint64_t events) {
  ColumnBuilder batch;
  ColumnSink sink(batch);
  for (uint64_t left = events; left > 0; left -= batch.Take().size()) {
    ASSIGN_OR_RETURN(const size_t read, reader.Read(std::min(left, kEventsPerCall), sink));
    if (read == 0) {
      return InvalidArgument("cannot skip {}: the file has {}", Events(events), events - left);
    }
  }
  return absl::OkStatus();
}

// Queues the file's events, up to the first bad one.
absl::Status Send(EventReader& reader, BatchWriter& writer, Progress& progress) {
  ColumnBuilder batch;
  ColumnSink sink(batch);
  for (uint64_t events = 0;;) {
    const absl::StatusOr<size_t> read = reader.Read(kEventsPerCall, sink);
    events += batch.size();
    RETURN_IF_ERROR(writer.Write(batch));
    if (!read.ok() || *read == 0) return read.status();
    progress.Update(events, reader.Progress());
  }
}

// What a run that stopped early has left behind, and how to go on without repeating any of it.
std::string Aftermath(const WriterProgress& done, const ObserveFlags& flags) {
  std::string text = Learned(done.acknowledged - done.duplicates, done.duplicates) + ".";
  if (done.in_doubt > 0) {
    return text + fmt::format(
                      " The next {} got no answer and may have been learned too; `freshet status` "
                      "shows the model's count once the server is back.",
                      Events(done.in_doubt));
  }
  if (done.acknowledged == 0) return text;
  return text + fmt::format(" To go on from there, add --skip {}{}.",
                            flags.skip + done.acknowledged,
                            flags.file.options.shuffle
                                ? ", with the same --seed and no row added or removed"
                                : "");
}

}  // namespace

absl::Status Observe(const ObserveFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  const ReaderOptions reading = ForModel(flags.file.options, client, model);
  RETURN_IF_ERROR(RefuseIfSorted(flags.file, reading));
  ASSIGN_OR_RETURN(const auto reader, EventReader::Open(flags.file.path, reading));
  ShowColumns(*reader);
  RETURN_IF_ERROR(Skip(*reader, flags.skip));

  // No more batches can need resending than the model will recognise.
  WriterOptions options;
  options.window_batches = std::min<size_t>(options.window_batches, model.config().id_window());
  BatchWriter writer(client, options);
  Progress progress;
  const absl::Status sent = Send(*reader, writer, progress);
  absl::Status status = writer.Close();  // Its error concerns an earlier event than the reader's.
  status.Update(sent);
  progress.Clear();

  const WriterProgress done = writer.progress();
  if (!status.ok()) {
    return Error(status.code(), "{}\n{}", Message(status), Aftermath(done, flags));
  }
  if (!flags.file.in_order) WarnIfSorted(*reader);
  const uint64_t learned = done.acknowledged - done.duplicates;
  const double seconds = progress.seconds();
  if (flags.json) {
    return Print(fmt::format(R"({{"events": {}, "learned": {}, "duplicates": {}, "seconds": {}, )"
                             R"("events_per_second": {}, "sorted_by_label": {}, "columns": {}}})"
                             "\n",
                             done.acknowledged, learned, done.duplicates, seconds,
                             done.acknowledged / seconds, reader->Runs().sorted(),
                             ColumnsJson(*reader)));
  }
  return Print(fmt::format("{} in {:.2f} s.\n", Learned(learned, done.duplicates), seconds));
}

}  // namespace freshet::cli
