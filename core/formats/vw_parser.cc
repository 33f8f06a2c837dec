// Vowpal Wabbit text: `label [weight] ['tag]|namespace[:scale] name[:value] ... |namespace ...`.
#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>
#include <map>
#include <set>

#include "core/base/flatten.h"
#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/features/limits.h"
#include "core/formats/byte_finder.h"
#include "core/formats/model_names.h"
#include "core/formats/name_index.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"
#include "core/formats/vw_namespaces.h"

namespace freshet {
namespace {

constexpr ByteFinder::Bytes kDelimiters = {' ', '\t', ':', '|'};

[[gnu::noinline]] absl::Status Malformed(std::string_view rest) {
  return InvalidArgument(
      "cannot read {}; write name:value with a finite number, or name=value for a category",
      Quoted(TakeWord(rest)));
}

[[gnu::noinline]] absl::Status TooLong(std::string_view name) {
  return InvalidArgument("the name {} is too long; keep names under {} bytes", Quoted(name),
                         kMaxNameBytes);
}

struct Token {
  std::string_view name;
  double value = 1;
  bool has_value = false;
};

// VW reads name:word as a category. What looks like a number that went wrong is not such a word.
[[gnu::noinline]] bool IsStringValue(std::string_view value) {
  return !MeansMissing(value) && std::isnan(ParseNumber(value)) &&
         std::string_view("0123456789+-.:").find(value.front()) == std::string_view::npos;
}

// Goes through `text`, the end of a trimmed record from its first bar. Calls `on_namespace(name)`
// at each bar and `on_feature(token)` for each feature, with the namespace's scale applied.
// A name for which `is_number(name)` holds may not have a string value.
template <typename OnNamespace, typename OnFeature, typename IsNumeric>
absl::Status ScanFeatures(std::string_view text, ByteFinder& finder, OnNamespace on_namespace,
                          OnFeature on_feature, IsNumeric is_number) {
  const char* const data = text.data();
  const std::span<const uint32_t> delimiters = finder.Find(text);
  const uint32_t* at = delimiters.data();  // The one before the next token.
  const uint32_t* const last = &delimiters.back();
  const auto piece = [&]() {
    const size_t start = *at++ + size_t{1};
    return std::string_view(data + start, *at - start);
  };
  // At `last`, data[*at] is the blank that follows every record.
  const auto take = [&](Token& token) {
    token.name = piece();
    if (data[*at] != ':') return true;
    token.has_value = true;
    return ParseFinite(piece(), token.value) && data[*at] != ':';
  };
  const auto malformed = [&](const Token& token) {
    return Malformed(text.substr(token.name.data() - data));
  };

  while (at != last) {
    Token space;
    if (!take(space)) return malformed(space);
    if (space.name.size() >= kMaxNameBytes) return TooLong(space.name);
    on_namespace(space.name);
    while (at != last && data[*at] != '|') {
      Token token;
      if (!take(token)) [[unlikely]] {
        while (data[*at] == ':') ++at;
        const std::string_view whole(token.name.data(), data + *at);
        if (token.name.empty() || is_number(token.name) ||
            !IsStringValue(whole.substr(token.name.size() + 1))) {
          return malformed(token);
        }
        token = {.name = whole};
      }
      if (!token.name.empty() && token.name.size() <= kMaxNameBytes) [[likely]] {
        token.value *= space.value;
        on_feature(token);
      } else if (!token.name.empty()) {
        return TooLong(token.name);
      } else if (token.has_value) {
        return malformed(token);
      }
    }
  }
  return absl::OkStatus();
}

std::string FullName(std::string_view space, std::string_view name) {
  return space.empty() ? std::string(name) : fmt::format("{}^{}", space, name);
}

using NamesBySpace = std::map<std::string, std::set<std::string>>;

// The names that the model has learned as numbers. A new one joins them if most rows have it and
// some row gives it a value, but a few rows cannot overrule what the model took for a word. Nor is
// a common word of a weighted text a number: there, rare names have most of the values, of like
// size.
absl::StatusOr<NamesBySpace> FindNumericNames(Sample sample, const ReaderOptions& options) {
  constexpr size_t kRowsToOverrule = 100;
  struct Usage {
    size_t rows = 0;
    size_t last_row = 0;
    bool has_value = false;
    double largest = 0;
  };
  using Name = std::pair<std::string_view, std::string_view>;
  const auto hash = [](const Name& name) { return Hash(name.second, Hash(name.first)); };
  absl::flat_hash_map<Name, Usage, decltype(hash)> usages;
  ByteFinder finder(kDelimiters);
  size_t rows = 0;
  while (const std::optional<std::string_view> line = sample.Take()) {
    const size_t bar = line->find('|');
    if (IsEmptyOrComment(Trimmed(*line)) || bar == std::string_view::npos) continue;
    ++rows;
    std::string_view space;
    const auto count = [&](const Token& token) {
      Usage& usage = usages[{space, token.name}];
      usage.rows += std::exchange(usage.last_row, rows) != rows;
      usage.has_value |= token.has_value;
      usage.largest = std::max(usage.largest, std::abs(token.value));
    };
    const auto count_word = [&](std::string_view name) {
      count({.name = name});
      return false;
    };
    // A bad line is reported when its turn comes.
    ScanFeatures(
        line->substr(bar), finder, [&](std::string_view name) { space = name; }, count, count_word)
        .IgnoreError();
  }
  std::vector<LearnedAs> learned;
  if (options.ask_model) {
    std::vector<std::string> asked;
    asked.reserve(usages.size());
    for (const auto& [key, usage] : usages) asked.push_back(FullName(key.first, key.second));
    ASSIGN_OR_RETURN(learned, AskModel(asked, options));
  }
  learned.resize(usages.size());
  const bool may_add = !options.ask_model || (options.need_labels && rows >= kRowsToOverrule);
  const auto is_common = [rows](const Usage& usage) { return 2 * usage.rows > rows; };
  struct Vector {
    size_t common = 0, rare = 0;  // Entries with a value.
    double largest_rare = 0;
  };
  absl::flat_hash_map<std::string_view, Vector> vectors;
  for (const auto& [key, usage] : usages) {
    if (!usage.has_value) continue;
    Vector& vector = vectors[key.first];
    (is_common(usage) ? vector.common : vector.rare) += usage.rows;
    if (!is_common(usage)) vector.largest_rare = std::max(vector.largest_rare, usage.largest);
  }
  NamesBySpace names;
  const LearnedAs* next = learned.data();
  for (const auto& [key, usage] : usages) {
    const Vector& vector = vectors[key.first];
    const bool is_word =
        vector.rare > 2 * vector.common && usage.largest <= 2 * vector.largest_rare;
    if (*next++ == LearnedAs::kNumber || (may_add && usage.has_value && is_common(usage) &&
                                          !is_word && key.second.find('=') == key.second.npos)) {
      names[std::string(key.first)].emplace(key.second);
    }
  }
  for (const std::string& space : options.model_ignored) names.erase(space);
  return names;
}

// Spells sparse entries as "namespace^name" and passes them on several at a time: a sink that read
// a name just after it was written in two parts would stall the processor. All text is padded, and
// no longer than kMaxNameBytes.
class SparseQueue {
 public:
  static constexpr size_t kBytes = 4096, kEntries = 256;

  struct Storage {
    std::array<char, kMaxNameBytes + kPadding> prefix;
    std::array<char, kBytes + 2 * kMaxNameBytes + kPadding> names;
    std::array<EventSink::SparseEntry, kEntries> entries;
  };

  SparseQueue(Storage& storage, EventSink& sink) : storage_(storage), sink_(sink) {}

  void Enter(std::string_view space) {
    Copy(space, storage_.prefix.data());
    storage_.prefix[space.size()] = '^';
    prefix_size_ = space.empty() ? 0 : space.size() + 1;
  }

  // `name` is not empty, and lives until Flush.
  void Add(std::string_view name, double value) {
    if (prefix_size_ > 0) {
      char* const spelled = &storage_.names[bytes_];
      Copy({storage_.prefix.data(), prefix_size_}, spelled);
      Copy(name, spelled + prefix_size_);
      name = {spelled, prefix_size_ + name.size()};
      bytes_ += name.size();
    }
    storage_.entries[size_++] = {name, value};
    if (bytes_ >= kBytes || size_ == kEntries) [[unlikely]] {
      Flush();
    }
  }

  void Flush() {
    sink_.AddAllSparse({storage_.entries.data(), size_});
    size_ = bytes_ = 0;
  }

 private:
  static void Copy(std::string_view text, char* to) {
    constexpr size_t kBlock = 16;
    std::memcpy(to, text.data(), kBlock);
    if (text.size() > kBlock) [[unlikely]]
      std::memcpy(to, text.data(), text.size());
  }

  Storage& storage_;
  EventSink& sink_;
  size_t prefix_size_ = 0;
  size_t bytes_ = 0;
  size_t size_ = 0;
};

class VwParser final : public RecordParser {
 public:
  VwParser(const NamesBySpace& numeric, const ReaderOptions& options, Labels& labels)
      : options_(options), labels_(labels), named_spaces_(options) {
    std::vector<std::string> spaces;
    for (const auto& [space, names] : numeric) {
      spaces.push_back(space);
      namespaces_.push_back({NameIndex({names.begin(), names.end()}), columns_.size()});
      for (const std::string& name : names) {
        columns_.emplace_back().name = FullName(space, name);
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

    RETURN_IF_ERROR(AddFeatures(line.substr(bar), named_spaces_.InFrontOf(sink)));
    return true;
  }

  void ForgetFields() override {
    for (Column& column : columns_) column.field.Forget();
    named_spaces_.ForgetFields();
  }

  std::vector<ColumnReport> Columns() const override {
    std::vector<ColumnReport> reports;
    reports.reserve(columns_.size());
    for (const Column& column : columns_) reports.push_back({column.name, "number", column.name});
    return reports;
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

  FRESHET_FLATTEN absl::Status AddFeatures(std::string_view text, EventSink& sink) {
    const uint64_t row = ++rows_;
    SparseQueue sparse(sparse_storage_, sink);
    Column** present = present_.data();
    const Namespace* space = &without_columns_;
    const auto enter = [&](std::string_view name) {
      const uint32_t index = namespace_index_.Find(name);
      space = index == NameIndex::kAbsent ? &without_columns_ : &namespaces_[index];
      sparse.Enter(name);
    };
    const auto add = [&](const Token& token) {
      const uint32_t index = space->names.Find(token.name);
      if (index == NameIndex::kAbsent) return sparse.Add(token.name, token.value);
      Column& column = columns_[space->first_column + index];
      if (std::exchange(column.last_row, row) == row) [[unlikely]] {
        column.sum += token.value;
      } else {
        column.sum = token.value;
        *present++ = &column;
      }
    };
    const auto is_number = [&](std::string_view name) {
      return space->names.Find(name) != NameIndex::kAbsent;
    };
    RETURN_IF_ERROR(ScanFeatures(text, finder_, enter, add, is_number));

    // A name may come twice in a line, so numbers are passed on only at its end.
    for (Column* column : std::span(present_.data(), present)) {
      sink.AddNumber(column->field.Get(column->name, sink), column->sum);
    }
    sparse.Flush();
    return absl::OkStatus();
  }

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
      if (std::string_view rest = head; IsNumber(TakeWord(rest)) && IsNumber(Trimmed(rest))) {
        return InvalidArgument(
            "{} after the weight is an initial prediction, which is not supported; make it a "
            "feature",
            Quoted(Trimmed(rest)));
      }
      return InvalidArgument(
          "{} is not a weight; write label [weight] ['tag] before the first \"|\"", Quoted(head));
    }
    return absl::OkStatus();
  }

  const ReaderOptions& options_;
  Labels& labels_;
  NamespaceSink named_spaces_;
  ByteFinder finder_{kDelimiters};
  SparseQueue::Storage sparse_storage_{};
  NameIndex namespace_index_;
  std::vector<Namespace> namespaces_;
  const Namespace without_columns_{NameIndex(), 0};
  std::vector<Column> columns_;
  std::vector<Column*> present_;
  uint64_t rows_ = 0;
};

}  // namespace

ParserOrError MakeVwParser(Sample sample, const ReaderOptions& options, Labels& labels) {
  if (!options.weight.empty() || !options.categorical.empty() || !options.numeric.empty()) {
    return InvalidArgument(
        "VW text gives weights and types itself; leave out --weight, --categorical and --numeric");
  }
  if (!options.id.empty() && !EqualInAnyCase(options.id, "tag")) {
    return InvalidArgument("in VW text only the tag can be the id; pass --id tag");
  }
  ASSIGN_OR_RETURN(const NamesBySpace numeric, FindNumericNames(sample, options));
  return std::make_unique<VwParser>(numeric, options, labels);
}

}  // namespace freshet
