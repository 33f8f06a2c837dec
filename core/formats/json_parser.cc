// JSON Lines: on each line, a flat object of features or the body of an Observe request.
#include <absl/container/flat_hash_set.h>
#include <simdjson.h>

#include <algorithm>
#include <iterator>

#include "core/base/flatten.h"
#include "core/base/status.h"
#include "core/features/canonical.h"
#include "core/features/limits.h"
#include "core/formats/column_types.h"
#include "core/formats/json_keys.h"
#include "core/formats/record_parser.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;
using simdjson::dom::object;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

// These three need a value of the right type.
double NumberOf(element value) { return value.get_double().value_unsafe(); }
object ObjectOf(element value) { return value.get_object().value_unsafe(); }
std::string_view StringOf(element value) { return value.get_string().value_unsafe(); }

bool IsContainer(element value) { return value.is_object() || value.is_array(); }

// How a whole number is spelled: as the double a call would carry, or with all its digits.
enum class Integers { kAsDoubles, kExact };

// A string, bool or number as text, which may live in `scratch`. Anything else is empty.
std::string_view TextOf(element value, Integers integers, std::string& scratch) {
  if (value.is_string()) return StringOf(value);
  if (value.is_bool()) return value.get_bool().value_unsafe() ? "true" : "false";
  scratch.clear();
  const auto out = std::back_inserter(scratch);
  if (integers == Integers::kExact && value.type() == element_type::INT64) {
    fmt::format_to(out, "{}", value.get_int64().value_unsafe());
  } else if (integers == Integers::kExact && value.type() == element_type::UINT64) {
    fmt::format_to(out, "{}", value.get_uint64().value_unsafe());
  } else if (value.is_number()) {
    fmt::format_to(out, "{}", NumberOf(value));
  }
  return scratch;
}

absl::Status NotAnObject(std::string_view line, simdjson::error_code error) {
  const auto holds = [&](std::string_view text) { return line.find(text) != line.npos; };
  std::string_view remedy = "write one whole object on each line, and nothing else";
  if (holds("NaN") || holds("Infinity")) remedy = "JSON has no NaN or Infinity, so write null";
  if (holds("}\r{")) remedy = "end lines with LF or CR LF";
  return InvalidArgument("{} is not a JSON object ({}); {}", Quoted(line),
                         simdjson::error_message(error), remedy);
}

class JsonParser final : public RecordParser {
 public:
  JsonParser(const ReaderOptions& options, Labels& labels)
      : options_(options), labels_(labels), keys_(options) {}

  absl::Status Survey(Sample sample) {
    RETURN_IF_ERROR(keys_.Survey(sample));
    label_key_ = keys_.SpellingOf(options_.label);
    weight_key_ = keys_.SpellingOf(options_.weight);
    id_key_ = keys_.SpellingOf(options_.id);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Parse(std::string_view record, EventSink& sink, Outcome& outcome) override {
    const std::string_view line = Trimmed(record);
    if (line.empty()) return false;
    object event;
    if (const auto error = parser_.parse(line.data(), line.size(), false).get(event)) {
      return NotAnObject(line, error);
    }
    position_ = 0;
    if (!requests_ && line.find('{', 1) != line.npos && IsRequest(event)) {
      requests_ = true;
      recent_.clear();
    }
    for (const auto [key, value] : event) {
      if (Matches(key, label_key_)) {
        RETURN_IF_ERROR(ReadLabel(value, outcome));
      } else if (Matches(key, weight_key_) || (requests_ && key == "weight")) {
        RETURN_IF_ERROR(ReadWeight(value, outcome));
      } else if (Matches(key, id_key_) || (requests_ && (key == "event_id" || key == "eventId"))) {
        if (IsContainer(value)) return InvalidArgument("the id must be a string or a number");
        outcome.id = TextOf(value, Integers::kExact, id_);
      } else {
        RETURN_IF_ERROR(requests_ ? AddRequestPart(key, value, sink) : Add(key, value, 1, sink));
      }
    }
    if (options_.need_labels && !outcome.label) return NoLabel(event);
    if (std::exchange(first_, false)) RETURN_IF_ERROR(CheckNamedKeys(event));
    return true;
  }

  void ForgetFields() override {
    for (Feature& feature : recent_) feature.field.Forget();
    for (Column* key : with_fields_) key->ForgetFields();
    with_fields_.clear();
  }

  std::vector<ColumnReport> Columns() const override { return keys_.Columns(); }

 private:
  struct Feature {
    std::string name;
    Column* key = nullptr;  // Null in a request, where values are passed on as they are.
    Column::Kind kind = Column::kUndecided;
    std::string spelling;  // The model's.
    LazyField field;
    bool categorical = false;
  };

  static constexpr size_t kMostRemembered = 4096;

  static bool Matches(std::string_view key, std::string_view option) {
    return key.size() == option.size() && !key.empty() && EqualInAnyCase(key, option);
  }

  absl::Status ReadLabel(element value, Outcome& outcome) {
    if (!options_.need_labels) return absl::OkStatus();
    if (outcome.label || IsContainer(value)) {
      return InvalidArgument("{} must be given once, as a bool, number or string",
                             Quoted(options_.label));
    }
    ASSIGN_OR_RETURN(outcome.label, labels_.Parse(TextOf(value, Integers::kExact, scratch_)));
    return absl::OkStatus();
  }

  absl::Status ReadWeight(element value, Outcome& outcome) const {
    if (!options_.need_labels || value.is_null()) return absl::OkStatus();
    if (!value.is_number()) return InvalidArgument("the weight must be a number, without quotes");
    outcome.weight = NumberOf(value);
    return absl::OkStatus();
  }

  absl::Status NoLabel(object event) {
    std::vector<std::string> likely;
    for (const auto [key, value] : event) {
      if (likely.size() < 12 && IsEvidentLabel(TextOf(value, Integers::kExact, scratch_))) {
        likely.push_back(Quoted(key));
      }
    }
    return InvalidArgument(
        "no key is named {}; add it, or choose the label with --label NAME{}",
        Quoted(options_.label),
        likely.empty() ? "" : fmt::format(" (likely ones: {})", fmt::join(likely, ", ")));
  }

  // A misspelled --weight or --id would otherwise leave its key to be learned as a feature.
  absl::Status CheckNamedKeys(object event) const {
    if (requests_ || !options_.need_labels) return absl::OkStatus();
    for (const std::string& name : {weight_key_, id_key_}) {
      if (!name.empty() && event.at_key_case_insensitive(name).error() != simdjson::SUCCESS) {
        return InvalidArgument(
            "the first event has no key {}; correct --weight or --id, or add the key (as null)",
            Quoted(name));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddRequestPart(std::string_view key, element value, EventSink& sink) {
    if (value.is_null() || key == "model" || key == "label") return absl::OkStatus();
    if (!value.is_object() || (key != "features" && key != "sparse")) {
      return InvalidArgument(
          "{} does not fit an Observe request; put every feature inside the object \"features\"",
          Quoted(key));
    }
    for (const auto [name, entry] : ObjectOf(value)) {
      if (key == "features") {
        RETURN_IF_ERROR(Add(name, entry, 1, sink));
      } else if (entry.is_number()) {
        sink.AddSparse(name, NumberOf(entry));
      } else if (!entry.is_null()) {
        return InvalidArgument("the sparse entry {} must be a number", Quoted(name));
      }
    }
    return absl::OkStatus();
  }

  // `depth` counts the objects around `value`.
  FRESHET_FLATTEN absl::Status Add(std::string_view name, element value, int depth,
                                   EventSink& sink) {
    if (name.size() > kMaxNameBytes) {
      return InvalidArgument("the name {} is longer than {} bytes; shorten it", Quoted(name),
                             kMaxNameBytes);
    }
    if (value.is_object()) return AddNested(name, ObjectOf(value), depth, sink);
    const size_t position = position_++ % kMostRemembered;
    if (position == recent_.size() || recent_[position].name != name) [[unlikely]] {
      RETURN_IF_ERROR(Remember(position, name));
    }
    Feature& feature = recent_[position];
    if (value.is_null()) return absl::OkStatus();
    const bool as_stated =
        value.is_string() ? feature.kind == Column::kCategory : feature.kind == Column::kNumber;
    if (!as_stated && feature.key != nullptr) {
      ASSIGN_OR_RETURN(const bool done, AddByType(feature, value, sink));
      if (done) return absl::OkStatus();
    }
    const EventSink::Field field = feature.field.Get(feature.spelling, sink);
    const Integers integers = feature.categorical ? Integers::kExact : Integers::kAsDoubles;
    if (value.is_string()) {
      sink.AddCategory(field, StringOf(value));
    } else if (!value.is_array() && !value.is_bool() && !feature.categorical) {
      sink.AddNumber(field, NumberOf(value));
    } else if (!value.is_array()) {
      sink.AddCategory(field, TextOf(value, integers, scratch_));
    } else {
      const simdjson::dom::array members = value.get_array().value_unsafe();
      for (const element member : members) {
        if (IsContainer(member)) {
          return InvalidArgument(
              "the list {} holds a list or an object; a list may hold strings, bools and numbers",
              Quoted(name));
        }
        if (!member.is_null()) sink.AddCategory(field, TextOf(member, integers, scratch_));
      }
    }
    return absl::OkStatus();
  }

  [[gnu::noinline]] absl::Status AddNested(std::string_view name, object members, int depth,
                                           EventSink& sink) {
    if (depth > kMaxNesting) {
      return InvalidArgument("objects nest more than {} deep at {}; flatten them", kMaxNesting,
                             Quoted(name));
    }
    std::string& path = paths_[depth - 1];
    path.assign(name).push_back('.');
    for (const auto [key, value] : members) {
      path.resize(name.size() + 1);
      RETURN_IF_ERROR(Add(path.append(key), value, depth + 1, sink));
    }
    return absl::OkStatus();
  }

  // For a value that its key's type may give another meaning. Returns false if it does not.
  [[gnu::noinline]] absl::StatusOr<bool> AddByType(Feature& feature, element value,
                                                   EventSink& sink) {
    Column& key = *feature.key;
    if (key.left_out()) return true;
    if (key.kind == Column::kUndecided) {
      const std::string_view text = value.is_string() ? Trimmed(StringOf(value)) : "";
      if (value.is_string() && text.empty()) return true;
      key.kind = value.is_number() ? Column::kNumber : Column::kCategory;
      if (!text.empty() && KindOfCells({&text, 1}) == Column::kDate) key.kind = Column::kDate;
    }
    feature.kind = key.kind;
    if (key.kind == Column::kCategory && value.is_number() && !feature.categorical) {
      return InvalidArgument(
          "{0} holds strings, but here it is a number; quote it, or pass --categorical {0}",
          Quoted(key.name));
    }
    if (key.kind == Column::kCategory || value.is_array()) return false;
    if (key.kind == Column::kNumber && !value.is_string()) return false;
    with_fields_.insert(&key);
    RETURN_IF_ERROR(key.Add(Trimmed(TextOf(value, Integers::kExact, scratch_)), sink));
    return true;
  }

  // Most lines have the same name at each position as the line before, which saves this lookup.
  [[gnu::noinline]] absl::Status Remember(size_t position, std::string_view name) {
    Column* key = nullptr;
    if (!requests_) {
      ASSIGN_OR_RETURN(key, keys_.Find(name));
    }
    if (position == recent_.size()) recent_.emplace_back();
    Feature& feature = recent_[position];
    feature.name = name;
    feature.key = key;
    feature.spelling = key != nullptr ? key->feature : CanonicalText(name);
    feature.kind = key != nullptr ? key->kind : Column::kUndecided;
    feature.field.Forget();
    feature.categorical = key != nullptr
                              ? key->imposed && key->kind == Column::kCategory
                              : IsAmong(feature.spelling, options_.categorical) ||
                                    IsAmong(feature.spelling, options_.model_categorical);
    return absl::OkStatus();
  }

  const ReaderOptions& options_;
  Labels& labels_;
  JsonKeys keys_;
  std::string label_key_, weight_key_, id_key_;
  absl::flat_hash_set<Column*> with_fields_;
  simdjson::dom::parser parser_;
  bool first_ = true;
  bool requests_ = false;  // Whether a line has shown that the file holds requests.
  std::vector<Feature> recent_;
  size_t position_ = 0;
  std::array<std::string, kMaxNesting> paths_;
  std::string scratch_;
  std::string id_;
};

}  // namespace

ParserOrError MakeJsonParser(Sample sample, const ReaderOptions& options, Labels& labels) {
  auto parser = std::make_unique<JsonParser>(options, labels);
  RETURN_IF_ERROR(parser->Survey(sample));
  return parser;
}

}  // namespace freshet
