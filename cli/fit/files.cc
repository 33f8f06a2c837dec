#include "cli/fit/files.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <fmt/compile.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "cli/output.h"
#include "cli/pipeline.h"
#include "cli/reading.h"
#include "core/fit/names.h"
#include "core/fit/share.h"
#include "core/formats/text.h"
#include "core/store/model_file.h"

namespace freshet::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kEventsPerBatch = 256;
constexpr size_t kBatches = 16;

struct Parsed {
  Batch batch;
  std::optional<double> share_read;
};

absl::Status ReadShare(const FitFlags& flags, fit::NameCollector* names,
                       fit::DatasetBuilder& data) {
  const ReaderOptions options = WithOwnSettings(flags.file.options, flags.features);
  const fit::Group& group = *flags.group;
  ASSIGN_OR_RETURN(const auto reader,
                   fit::OpenShare(flags.file.path, options, group.rank(), group.size()));
  if (group.rank() == 0) ShowColumns(*reader);

  BatchBuilder builder;
  const auto parse = [&, spec = data.spec()](Parsed& slot) -> absl::StatusOr<bool> {
    builder.Start(spec, Purpose::kLearn, slot.batch);
    EventSink& sink = names != nullptr ? names->InFrontOf(builder, slot.batch) : builder;
    ASSIGN_OR_RETURN(const size_t read, reader->Read(kEventsPerBatch, sink));
    slot.share_read = reader->Progress();
    return read > 0;
  };
  Progress progress;
  uint64_t events = 0;
  const auto add = [&](Parsed& slot) {
    slot.batch.first_index = events;
    events += slot.batch.size();
    if (group.rank() == 0) progress.Update(events, slot.share_read);
    return data.Add(slot.batch);
  };
  std::vector<Parsed> ring(kBatches);
  return RunPipeline(std::span(ring), parse, add);
}

bool IsStream(const std::string& path) {
  std::error_code absent;
  return path == "-" || fs::is_other(path, absent);
}

fs::path Resolved(const std::string& path) {
  std::error_code unresolved;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, unresolved), unresolved);
  return unresolved ? fs::path(path) : resolved;
}

// Writes a new file beside `path`, and gives it that name once it is whole.
absl::Status Replace(const std::string& path, absl::FunctionRef<absl::Status(File&)> write) {
  FileSystem& files = FileSystem::Real();
  const std::string target = Resolved(path);
  const std::string partial = fmt::format("{}.partial-{}", target, getpid());
  ASSIGN_OR_RETURN(const auto file, files.Open(partial, FileSystem::Mode::kCreate));
  absl::Status status = write(*file);
  if (status.ok()) status = file->Sync();
  if (status.ok()) status = files.Rename(partial, target);
  if (!status.ok()) files.Remove(partial).IgnoreError();
  return status;
}

}  // namespace

absl::StatusOr<Input> ReadInput(const FitFlags& flags) {
  fit::Group& group = *flags.group;
  ASSIGN_OR_RETURN(const auto builder,
                   fit::DatasetBuilder::Create(flags.features, !flags.no_intercept, group));
  const bool named =
      !flags.weights.empty() || (!flags.probabilities.empty() && flags.options.solver == "nsync");
  fit::NameCollector names;
  RETURN_IF_ERROR(group.Agree(ReadShare(flags, named ? &names : nullptr, *builder)));
  Input input;
  ASSIGN_OR_RETURN(input.data, builder->Finish());
  if (named) input.names = names.Name(input.data, builder->spec(), group);
  return input;
}

absl::StatusOr<std::vector<double>> ReadProbabilities(const FitFlags& flags, const Input& input) {
  const std::string file_name = Quoted(flags.probabilities);
  std::ifstream file(flags.probabilities);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + file_name);
  std::vector<double> numbers;
  absl::flat_hash_map<std::string, double> by_name;
  size_t line_number = 0;
  for (std::string line; std::getline(file, line);) {
    ++line_number;
    const std::string_view text = Trimmed(line);
    if (text.empty()) continue;
    const size_t tab = text.rfind('\t');
    const std::string_view cell = tab == std::string_view::npos ? text : text.substr(tab + 1);
    const double number = ParseNumber(cell);
    if (!(number > 0 && std::isfinite(number))) {
      return InvalidArgument("{}, line {}: the probability is {}; each must be a number above zero",
                             file_name, line_number, Quoted(cell));
    }
    numbers.push_back(number);
    const bool named = tab != std::string_view::npos;
    by_name[named ? std::string(text.substr(0, tab)) : std::to_string(numbers.size())] = number;
  }

  std::vector<double> ordered;
  if (flags.options.solver == "nsync") {
    for (const std::string& name : input.names) {
      if (!by_name.contains(name)) {
        return InvalidArgument("{} has no probability for feature {}; add a line NAME<TAB>NUMBER",
                               file_name, Quoted(name));
      }
      ordered.push_back(by_name[name]);
    }
    return ordered;
  }
  if (numbers.size() != input.data.targets.size()) {
    return InvalidArgument("{} has {} probabilities for {} rows; give one for each", file_name,
                           numbers.size(), input.data.targets.size());
  }
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (input.data.targets[i].weight > 0) ordered.push_back(numbers[i]);
  }
  return ordered;
}

absl::Status CheckOutputs(const FitFlags& flags) {
  std::vector<fs::path> taken = {Resolved(flags.file.path == "-" ? "/dev/stdin" : flags.file.path)};
  if (!flags.probabilities.empty()) taken.push_back(Resolved(flags.probabilities));
  if (IsStream(flags.out)) return InvalidArgument("--out cannot be a stream; name a file");
  for (const std::string& path : {flags.out, flags.weights, flags.plot}) {
    if (path.empty() || IsStream(path)) continue;
    const fs::path target = Resolved(path);
    if (std::ranges::count(taken, target) > 0) {
      return InvalidArgument(
          "writing {} would overwrite another file of this command; name a new one", Quoted(path));
    }
    if (std::error_code absent; fs::is_directory(target, absent)) {
      return InvalidArgument("{} is a folder; name a file", Quoted(path));
    }
    if (access(target.parent_path().c_str(), W_OK) != 0) {
      return absl::ErrnoToStatus(errno, "cannot write to " + Quoted(path));
    }
    taken.push_back(target);
  }
  return absl::OkStatus();
}

absl::Status SaveText(std::string_view text, const std::string& path) {
  if (path == "-") return Print(text);
  if (!IsStream(path)) return Replace(path, [&](File& file) { return file.Write(0, text); });
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "w"),
                                                               std::fclose);
  if (stream == nullptr) return absl::ErrnoToStatus(errno, "cannot write to " + Quoted(path));
  return Write(text, stream.get(), Quoted(path));
}

absl::Status SaveModel(const Model& model, const std::string& path) {
  return Replace(path, [&](File& file) {
    ModelFileWriter writer(model, file);
    while (writer.Continue()) {
    }
    return writer.Finish();
  });
}

std::string WeightLines(std::span<const std::string> names, std::span<const double> weights) {
  fmt::memory_buffer text;
  for (size_t j = 0; j < names.size(); ++j) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}\t{}\n"), names[j], weights[j]);
  }
  return fmt::to_string(text);
}

}  // namespace freshet::cli
