// Vowpal Wabbit text: `label [weight] ['tag]|namespace[:scale] name[:value] ... |namespace ...`.
#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>
#include <map>

#include "core/base/status.h"
#include "core/features/limits.h"
#include "core/formats/byte_finder.h"
#include "core/formats/name_index.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr ByteFinder::Bytes kDelimiters = {' ', '\t', ':', '|'};

absl::Status Malformed(std::string_view rest) {
  return InvalidArgument(
      "cannot read {}; write name:value with a finite number, or name=value for a category",
      Quoted(TakeWord(rest)));
}

// Goes through padded `text`, which starts with a bar. Calls `on_namespace(name)` at each bar and
// `on_feature(name, value, value_is_written)` for each feature, with the namespace's scale applied.
template <typename OnNamespace, typename OnFeature>
absl::Status ScanFeatures(std::string_view text, ByteFinder& finder, OnNamespace on_namespace,
                          OnFeature on_feature) {
  const std::span<const uint32_t> ends = finder.Find(text);
  const auto delimiter_at = [&](size_t at) { return at < text.size() ? text[at] : ' '; };
  double scale = 1;
  char before = '|';
  size_t start = 1;
  for (size_t i = 1; i < ends.size(); start = ends[i++] + 1) {
    const std::string_view name(text.data() + start, ends[i] - start);
    char after = delimiter_at(ends[i]);
    const bool written = after == ':';
    double value = 1;
    if (written) {
      const size_t first = ends[i++] + 1;
      after = delimiter_at(ends[i]);
      if (!ParseFinite({text.data() + first, ends[i] - first}, value) || after == ':')
          [[unlikely]] {
        return Malformed(text.substr(start));
      }
    }
    if (name.size() >= kMaxNameBytes) [[unlikely]] {
      return InvalidArgument("the name {} is too long; keep names under {} bytes", Quoted(name),
                             kMaxNameBytes);
    }
    if (before == '|') {
      scale = value;
      on_namespace(name);
    } else if (!name.empty()) {
      on_feature(name, value * scale, written);
    } else if (written) {
      return Malformed(text.substr(start));
    }
    before = after;
  }
  return absl::OkStatus();
}

// For each namespace, the names that most rows have and that some row gives a value.
std::map<std::string, std::vector<std::string>> FindNumericNames(Sample sample) {
  struct Usage {
    size_t rows = 0;
    size_t last_row = 0;
    bool has_value = false;
  };
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Usage> usages;
  ByteFinder finder(kDelimiters);
  size_t rows = 0;
  while (const std::optional<std::string_view> line = sample.Take()) {
    const size_t bar = line->find('|');
    if (IsEmptyOrComment(Trimmed(*line)) || bar == std::string_view::npos) continue;
    ++rows;
    std::string_view space;
    const auto count = [&](std::string_view name, double /*value*/, bool written) {
      Usage& usage = usages[{space, name}];
      usage.rows += std::exchange(usage.last_row, rows) != rows;
      usage.has_value |= written;
    };
    // A bad line is reported when its turn comes.
    ScanFeatures(
        line->substr(bar), finder, [&](std::string_view name) { space = name; }, count)
        .IgnoreError();
  }
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [key, usage] : usages) {
    if (usage.has_value && 2 * usage.rows > rows) {
      names[std::string(key.first)].emplace_back(key.second);
    }
  }
  return names;
}

// Spells "namespace^name", or just the name in the default namespace. All text is padded, and
// shorter than kMaxNameBytes.
class Qualifier {
 public:
  void Enter(std::string_view space) {
    Copy(space, 0);
    buffer_[space.size()] = '^';
    prefix_ = space.empty() ? 0 : space.size() + 1;
  }

  // Valid until the next call.
  std::string_view Qualified(std::string_view name) {
    if (prefix_ == 0) return name;
    Copy(name, prefix_);
    return {buffer_.data(), prefix_ + name.size()};
  }

 private:
  static constexpr size_t kBlock = 16;

  void Copy(std::string_view text, size_t to) {
    std::memcpy(&buffer_[to], text.data(), kBlock);
    if (text.size() > kBlock) std::memcpy(&buffer_[to], text.data(), text.size());
  }

  std::array<char, 2 * kMaxNameBytes> buffer_{};
  size_t prefix_ = 0;
};

class VwParser final : public RecordParser {
 public:
  VwParser(Sample sample, const ReaderOptions& options, Labels& labels)
      : options_(options), labels_(labels) {
    std::vector<std::string> spaces;
    for (const auto& [space, names] : FindNumericNames(sample)) {
      spaces.push_back(space);
      namespaces_.push_back({NameIndex(names), columns_.size()});
      for (const std::string& name : names) {
        columns_.emplace_back().name = space.empty() ? name : fmt::format("{}^{}", space, name);
      }
    }
    namespace_index_ = NameIndex(spaces);
    present_.resize(columns_.size());
  }

  absl::StatusOr<bool> Parse(std::string_view record, EventSink& sink, Outcome& outcome) override {
    const std::string_view line = Trimmed(record);
    if (IsEmptyOrComment(line)) return false;
    const size_t bar = line.find('|');
    if (bar == std::string_view::npos) {
      return InvalidArgument("there is no \"|\"; VW text needs one before the features");
    }
    RETURN_IF_ERROR(ReadOutcome(line.substr(0, bar), outcome));

    // A name may come twice in a line, so numbers are passed on only at its end.
    const uint64_t row = ++rows_;
    size_t present = 0;
    const Namespace* space = &without_columns_;
    const auto enter = [&](std::string_view name) {
      const uint32_t index = namespace_index_.Find(name);
      space = index == NameIndex::kAbsent ? &without_columns_ : &namespaces_[index];
      qualifier_.Enter(name);
    };
    const auto add = [&](std::string_view name, double value, bool /*written*/) {
      const uint32_t index = space->names.Find(name);
      if (index == NameIndex::kAbsent) return sink.AddSparse(qualifier_.Qualified(name), value);
      Column& column = columns_[space->first_column + index];
      if (std::exchange(column.last_row, row) == row) {
        column.sum += value;
      } else {
        column.sum = value;
        present_[present++] = &column;
      }
    };
    RETURN_IF_ERROR(ScanFeatures(line.substr(bar), finder_, enter, add));
    for (Column* column : std::span(present_).first(present)) {
      sink.AddNumber(column->field.Get(column->name, sink), column->sum);
    }
    return true;
  }

  void ForgetFields() override {
    for (Column& column : columns_) column.field.Forget();
  }

 private:
  struct Column {
    double sum = 0;
    uint64_t last_row = 0;
    LazyField field;
    std::string name;
  };

  struct Namespace {
    NameIndex names;
    size_t first_column = 0;
  };

  // The last word before the bar is the tag if it starts with a quote, or if it touches the bar
  // and is not the only word.
  absl::Status ReadOutcome(std::string_view head, Outcome& outcome) {
    const bool touches_bar = !head.empty() && !IsBlank(head.back());
    head = Trimmed(head);
    const size_t last = std::find_if(head.rbegin(), head.rend(), IsBlank).base() - head.begin();
    std::string_view tag = head.substr(last);
    if (tag.starts_with('\'') || (touches_bar && last > 0)) {
      if (tag.starts_with('\'')) tag.remove_prefix(1);
      if (!options_.id.empty()) outcome.id = tag;
      head = head.substr(0, last);
    }
    if (!options_.need_labels) return absl::OkStatus();

    ASSIGN_OR_RETURN(outcome.label, labels_.Parse(TakeWord(head)));
    head = Trimmed(head);
    if (!head.empty() && !ParseFinite(head, outcome.weight)) {
      return InvalidArgument(
          "{} is not a weight; write label [weight] ['tag] before the first \"|\"", Quoted(head));
    }
    return absl::OkStatus();
  }

  const ReaderOptions& options_;
  Labels& labels_;
  ByteFinder finder_{kDelimiters};
  Qualifier qualifier_;
  NameIndex namespace_index_;
  std::vector<Namespace> namespaces_;
  const Namespace without_columns_{NameIndex(), 0};
  std::vector<Column> columns_;
  std::vector<Column*> present_;
  uint64_t rows_ = 0;
};

}  // namespace

ParserOrError MakeVwParser(Sample sample, const ReaderOptions& options, Labels& labels) {
  if (!options.weight.empty() || !options.categorical.empty()) {
    return InvalidArgument(
        "VW text gives weights and types itself; leave out --weight and --categorical");
  }
  if (!options.id.empty() && !EqualInAnyCase(options.id, "tag")) {
    return InvalidArgument("in VW text only the tag can be the id; pass --id tag");
  }
  return std::make_unique<VwParser>(sample, options, labels);
}

}  // namespace freshet
