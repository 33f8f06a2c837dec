// LIBSVM text: `label [qid:n] index:value ... [# comment]`.
#include "core/base/status.h"
#include "core/formats/byte_finder.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

class LibsvmParser final : public RecordParser {
 public:
  LibsvmParser(bool need_labels, Labels& labels) : need_labels_(need_labels), labels_(labels) {}

  absl::StatusOr<bool> Parse(std::string_view record, EventSink& sink, Outcome& outcome) override {
    std::string_view line = Trimmed(record.substr(0, record.find('#')));
    if (line.empty()) return false;

    std::string_view rest = line;
    std::string_view label = TakeWord(rest);
    if (label.find(':') == std::string_view::npos) {
      line = rest;
    } else {
      label = "";
    }
    if (need_labels_) {
      ASSIGN_OR_RETURN(outcome.label, labels_.Parse(label));
    }

    const std::span<const uint32_t> ends = finder_.Find(line);
    entries_.clear();
    size_t start = 0;
    for (size_t i = 0; i < ends.size(); start = ends[i++] + 1) {
      const size_t colon = ends[i];
      const bool has_value = colon < line.size() && line[colon] == ':';
      if (!has_value && colon == start) continue;
      if (!has_value || colon == start) return Malformed(line.substr(start));
      const std::string_view index(line.data() + start, colon - start);
      const std::string_view text(line.data() + colon + 1, ends[++i] - colon - 1);
      if (!IsDigit(index.front()) && index == "qid") continue;
      double value = 0;
      if (!IsDigit(index.front()) || !ParseFinite(text, value))
        return Malformed(line.substr(start));
      if (ends[i] < line.size() && line[ends[i]] == ':') return Malformed(line.substr(start));
      entries_.emplace_back(index, value);
    }
    sink.AddAllSparse(entries_);
    return true;
  }

  void ForgetFields() override {}

 private:
  static absl::Status Malformed(std::string_view rest) {
    return InvalidArgument("{} is not a LIBSVM entry; write index:value, with a finite value",
                           Quoted(TakeWord(rest)));
  }

  bool need_labels_;
  Labels& labels_;
  std::vector<EventSink::SparseEntry> entries_;
  ByteFinder finder_{{' ', '\t', ':', ':'}};
};

}  // namespace

ParserOrError MakeLibsvmParser(const ReaderOptions& options, Labels& labels) {
  if (!options.weight.empty() || !options.id.empty() || !options.categorical.empty() ||
      !options.numeric.empty()) {
    return InvalidArgument(
        "LIBSVM text has no columns; leave out --weight, --id, --categorical and --numeric");
  }
  return std::make_unique<LibsvmParser>(options.need_labels, labels);
}

}  // namespace freshet
