#include "core/formats/event_reader.h"

#include <utility>

#include "core/base/status.h"
#include "core/features/canonical.h"
#include "core/formats/csv_header.h"
#include "core/formats/detect_format.h"
#include "core/formats/labels.h"
#include "core/formats/record_parser.h"
#include "core/formats/record_reader.h"
#include "core/formats/shuffled_records.h"

namespace freshet {
namespace {

constexpr size_t kBatchBytes = size_t{1} << 20;
constexpr int kRecordsToSurvey = 1000;

absl::StatusOr<std::optional<Format>> FormatNamed(std::string_view name) {
  if (name.empty()) return std::nullopt;
  if (name == "csv" || name == "tsv") return Format::kCsv;
  if (name == "jsonl") return Format::kJsonLines;
  if (name == "libsvm") return Format::kLibsvm;
  if (name == "vw") return Format::kVw;
  return InvalidArgument("the format {} is unknown; use csv, jsonl, libsvm or vw", Quoted(name));
}

// The parsers compare them with a file's names, which they make canonical too.
ReaderOptions WithCanonicalNames(ReaderOptions options) {
  for (std::string* name : {&options.label, &options.weight, &options.id}) {
    *name = CanonicalText(*name);
  }
  for (auto* names : {&options.columns, &options.categorical, &options.numeric,
                      &options.model_categorical, &options.model_names, &options.model_ignored}) {
    for (std::string& name : *names) name = CanonicalText(name);
  }
  return options;
}

class TextEventReader final : public EventReader {
 public:
  TextEventReader(std::unique_ptr<ByteSource> source, std::string name, ReaderOptions options)
      : name_(std::move(name)),
        options_(WithCanonicalNames(std::move(options))),
        records_(std::move(source)),
        labels_(options_.positive) {}

  absl::Status Start() {
    ASSIGN_OR_RETURN(parser_, MakeParser());
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> Read(size_t max_events, EventSink& sink) override {
    RETURN_IF_ERROR(failure_);
    absl::StatusOr<size_t> events =
        options_.shuffle ? ReadShuffled(max_events, sink) : ReadEvents(max_events, sink);
    if (events.ok()) return events;
    const std::string where =
        fmt::format("{}, line {}", name_, shuffled_line_.value_or(records_.line()));
    failure_ = Annotate(labels_.refused() ? SurveyLabels() : events.status(), where);
    return failure_;
  }

  std::optional<double> Progress() const override {
    return shuffled_ ? shuffled_->Progress() : records_.Progress();
  }

  std::vector<ColumnReport> Columns() const override { return parser_->Columns(); }
  LabelRuns Runs() const override { return runs_; }

 private:
  ParserOrError MakeParser() {
    ASSIGN_OR_RETURN(std::optional<Format> format, FormatNamed(options_.format));
    ASSIGN_OR_RETURN(const std::string_view head, records_.Head(kHeadBytes));
    RETURN_IF_ERROR(CheckIsText(head));
    if (format ? format == Format::kJsonLines : StartsJson(head)) {
      return MakeJsonParser(records_.TakeSampleOnHand(), options_, labels_);
    }
    ASSIGN_OR_RETURN(Sample sample, records_.TakeSample());
    if (!format) format = DetectFormat(sample, options_);
    if (format == Format::kJsonLines) return MakeJsonParser(sample, options_, labels_);
    if (format == Format::kLibsvm) return MakeLibsvmParser(options_, labels_);
    if (format == Format::kVw) return MakeVwParser(sample, options_, labels_);
    sample.dialect.separator = FindSeparator(sample, options_);
    records_.set_separator(sample.dialect.separator);
    return MakeCsvParser(sample, options_, labels_);
  }

  absl::StatusOr<size_t> ReadEvents(size_t max_events, EventSink& sink) {
    parser_->ForgetFields();
    const uint64_t limit = records_.bytes_consumed() + kBatchBytes;
    size_t events = 0;
    std::string_view record;
    while (events < max_events && (events == 0 || records_.bytes_consumed() < limit) &&
           records_.Next(/*wait=*/events == 0, record)) {
      Outcome outcome;
      ASSIGN_OR_RETURN(const bool is_event, parser_->Parse(record, sink, outcome));
      if (!is_event) continue;
      RETURN_IF_ERROR(sink.EndEvent(outcome));
      ++events;
      const bool label = outcome.label.value_or(false);
      runs_.runs += std::exchange(last_label_, label) != static_cast<int>(label);
      runs_.yes += label;
    }
    runs_.events += events;
    RETURN_IF_ERROR(records_.status());
    return events;
  }

  // Checks every record on the way in, so that mending the file cannot upset a half-used order.
  absl::Status HoldRecords() {
    shuffled_.emplace(options_.shuffle_seed, options_.max_shuffle_bytes);
    DiscardingSink sink;
    std::string_view record;
    while (records_.Next(/*wait=*/true, record)) {
      Outcome outcome;
      ASSIGN_OR_RETURN(const bool is_event, parser_->Parse(record, sink, outcome));
      if (is_event) RETURN_IF_ERROR(shuffled_->Add(record, records_.line()));
    }
    shuffled_->Shuffle();
    return records_.status();
  }

  absl::StatusOr<size_t> ReadShuffled(size_t max_events, EventSink& sink) {
    if (!shuffled_) RETURN_IF_ERROR(HoldRecords());
    parser_->ForgetFields();
    size_t events = 0;
    for (size_t bytes = 0; events < max_events && bytes < kBatchBytes; ++events) {
      const ShuffledRecords::Record* record = shuffled_->Next();
      if (record == nullptr) break;
      bytes += record->text.size();
      shuffled_line_ = record->line;
      Outcome outcome;
      RETURN_IF_ERROR(parser_->Parse(record->text, sink, outcome).status());
      RETURN_IF_ERROR(sink.EndEvent(outcome));
    }
    return events;
  }

  // Reads on a little, so that the message can list the values that the user has to choose from.
  absl::Status SurveyLabels() {
    DiscardingSink sink;
    std::string_view record;
    for (int i = 0; i < kRecordsToSurvey && records_.Next(/*wait=*/true, record); ++i) {
      Outcome outcome;
      parser_->Parse(record, sink, outcome).IgnoreError();
    }
    return labels_.Refusal();
  }

  const std::string name_;
  const ReaderOptions options_;
  RecordReader records_;
  Labels labels_;
  std::unique_ptr<RecordParser> parser_;
  std::optional<ShuffledRecords> shuffled_;
  std::optional<uint64_t> shuffled_line_;
  LabelRuns runs_;
  int last_label_ = -1;
  absl::Status failure_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventReader>> EventReader::Open(const std::string& path,
                                                               const ReaderOptions& options) {
  const std::string name = path == "-" ? "standard input" : path;
  absl::StatusOr<std::unique_ptr<ByteSource>> source = OpenFileSource(path);
  RETURN_IF_ERROR(Annotate(source.status(), name));
  return Open(*std::move(source), name, options);
}

absl::StatusOr<std::unique_ptr<EventReader>> EventReader::Open(std::unique_ptr<ByteSource> source,
                                                               const std::string& name,
                                                               const ReaderOptions& options) {
  absl::StatusOr<std::unique_ptr<ByteSource>> text = Uncompressed(std::move(source));
  if (text.ok() && !options.encoding.empty()) text = Decoded(*std::move(text), options.encoding);
  RETURN_IF_ERROR(Annotate(text.status(), name));
  auto reader = std::make_unique<TextEventReader>(*std::move(text), name, options);
  RETURN_IF_ERROR(Annotate(reader->Start(), name));
  return reader;
}

}  // namespace freshet
