#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <simdjson.h>

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "server/json.h"

namespace freshet {
namespace {

namespace pb = google::protobuf;
using pb::FieldDescriptor;
using simdjson::dom::element;

// A thread keeps its parser's memory for texts up to this size.
constexpr size_t kKeptParserBytes = 64 << 10;

// These need a value of the right type.
simdjson::dom::object ObjectOf(element value) { return value.get_object().value_unsafe(); }
simdjson::dom::array ArrayOf(element value) { return value.get_array().value_unsafe(); }
absl::string_view StringOf(element value) {
  return {value.get_c_str().value_unsafe(), value.get_string_length().value_unsafe()};
}

// An error's message starts with the path to the value at fault, which grows on the way out.
absl::Status Within(std::string_view step, const absl::Status& error) {
  return InvalidArgument("{}{}", step, Message(error));
}

absl::Status Expected(std::string_view what, element value) {
  const std::string found = value.is_object()   ? "an object"
                            : value.is_array()  ? "a list"
                            : value.is_string() ? Quoted(value.get_string().value_unsafe())
                                                : simdjson::minify(value);
  return InvalidArgument(" is {}; write {}", found, what);
}

absl::Status Repeated(std::string_view name) {
  return InvalidArgument(" has {} twice; give it once", Quoted(name));
}

absl::Status Unknown(std::string_view name, const pb::Descriptor& type) {
  std::vector<std::string_view> names(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
  return InvalidArgument(" has no field {}; {} has {}", Quoted(name), type.name(),
                         names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
}

absl::Status ReadValue(element json, pb::Value& value);

absl::Status ReadStruct(element json, pb::Struct& out) {
  auto& fields = *out.mutable_fields();
  for (const auto [name, member] : ObjectOf(json)) {
    pb::Value& value = fields[std::string(name)];
    if (value.kind_case() != pb::Value::KIND_NOT_SET) return Repeated(name);
    RETURN_IF_ERROR(ReadValue(member, value));
  }
  return absl::OkStatus();
}

absl::Status ReadValue(element json, pb::Value& value) {
  if (json.is_string()) {
    value.set_string_value(StringOf(json).data(), StringOf(json).size());
  } else if (json.is_number()) {
    value.set_number_value(json.get_double().value_unsafe());
  } else if (json.is_bool()) {
    value.set_bool_value(json.get_bool().value_unsafe());
  } else if (json.is_object()) {
    return ReadStruct(json, *value.mutable_struct_value());
  } else if (json.is_array()) {
    pb::ListValue& list = *value.mutable_list_value();
    for (const element item : ArrayOf(json)) RETURN_IF_ERROR(ReadValue(item, *list.add_values()));
  } else {
    value.set_null_value(pb::NULL_VALUE);
  }
  return absl::OkStatus();
}

// Its paths, too, may have either spelling.
absl::Status ReadMask(element json, pb::FieldMask& mask) {
  if (!json.is_string()) return Expected("one string of field names, joined by commas", json);
  for (const absl::string_view name : absl::StrSplit(StringOf(json), ',', absl::SkipEmpty())) {
    std::string& path = *mask.add_paths();
    for (const char c : absl::StripAsciiWhitespace(name)) {
      if (absl::ascii_isupper(c)) path += '_';
      path += absl::ascii_tolower(c);
    }
  }
  return absl::OkStatus();
}

// Any number may come as a string, and a whole one as 1.0 or 1e3.
template <typename Number>
std::optional<Number> NumberOf(element json) {
  using Limits = std::numeric_limits<Number>;
  if constexpr (Limits::is_integer) {
    std::conditional_t<Limits::is_signed, int64_t, uint64_t> whole = 0;
    if (json.is_string() ? absl::SimpleAtoi(StringOf(json), &whole) : !json.get(whole)) {
      return std::in_range<Number>(whole) ? std::optional<Number>(whole) : std::nullopt;
    }
  }
  double real = 0;
  if (!(json.is_string() ? absl::SimpleAtod(StringOf(json), &real) : !json.get(real))) return {};
  if constexpr (Limits::is_integer) {
    const bool fits = real >= Limits::min() && real < std::ldexp(1, Limits::digits);
    if (!fits || real != std::trunc(real)) return {};
  } else if (std::isfinite(real) && std::isinf(static_cast<Number>(real))) {
    return {};
  }
  return static_cast<Number>(real);
}

template <typename T>
using Setter = void (pb::Reflection::*)(pb::Message*, const FieldDescriptor*, T) const;

// Sets a field, or adds to one that is repeated.
struct Destination {
  template <typename T>
  absl::Status Put(std::type_identity_t<T> value, Setter<T> set, Setter<T> add) const {
    (message.GetReflection()->*(field->is_repeated() ? add : set))(&message, field,
                                                                   std::move(value));
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status PutNumber(element json, Setter<T> set, Setter<T> add) const {
    using Limits = std::numeric_limits<T>;
    if (const std::optional<T> number = NumberOf<T>(json)) return Put(*number, set, add);
    if (!Limits::is_integer && !json.is_number()) return Expected("a number", json);
    return Expected(fmt::format("a {}number from {} to {}", Limits::is_integer ? "whole " : "",
                                Limits::lowest(), Limits::max()),
                    json);
  }

  pb::Message& message;
  const FieldDescriptor* field;
};

absl::Status ReadMessage(element json, pb::Message& message);

absl::Status ReadOne(element json, pb::Message& message, const FieldDescriptor* field) {
  using R = pb::Reflection;
  const Destination to{message, field};
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return to.PutNumber(json, &R::SetInt32, &R::AddInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return to.PutNumber(json, &R::SetInt64, &R::AddInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return to.PutNumber(json, &R::SetUInt32, &R::AddUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return to.PutNumber(json, &R::SetUInt64, &R::AddUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return to.PutNumber(json, &R::SetDouble, &R::AddDouble);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return to.PutNumber(json, &R::SetFloat, &R::AddFloat);
    case FieldDescriptor::CPPTYPE_BOOL:
      if (!json.is_bool()) return Expected("true or false", json);
      return to.Put(json.get_bool().value_unsafe(), &R::SetBool, &R::AddBool);
    case FieldDescriptor::CPPTYPE_ENUM: {
      const pb::EnumDescriptor& type = *field->enum_type();
      const auto* value = json.is_string()
                              ? type.FindValueByName(std::string(StringOf(json)))
                              : type.FindValueByNumber(NumberOf<int32_t>(json).value_or(-1));
      if (value == nullptr) return Expected(fmt::format("a value of {}", type.full_name()), json);
      return to.Put(value, &R::SetEnum, &R::AddEnum);
    }
    case FieldDescriptor::CPPTYPE_STRING: {
      if (!json.is_string()) return Expected("a string", json);
      std::string text;
      if (field->type() != FieldDescriptor::TYPE_BYTES) {
        text = std::string(StringOf(json));
      } else if (!absl::Base64Unescape(StringOf(json), &text) &&
                 !absl::WebSafeBase64Unescape(StringOf(json), &text)) {
        return Expected("bytes in Base64", json);
      }
      return to.Put<std::string>(std::move(text), &R::SetString, &R::AddString);
    }
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
  const R& fields = *message.GetReflection();
  return ReadMessage(json, field->is_repeated() ? *fields.AddMessage(&message, field)
                                                : *fields.MutableMessage(&message, field));
}

// The API's maps have strings for keys.
absl::Status ReadMap(element json, pb::Message& message, const FieldDescriptor* field) {
  if (!json.is_object()) return Expected("an object", json);
  const pb::Descriptor& type = *field->message_type();
  absl::flat_hash_set<std::string_view> seen;
  for (const auto [name, member] : ObjectOf(json)) {
    if (!seen.insert(name).second) return Repeated(name);
    pb::Message& entry = *message.GetReflection()->AddMessage(&message, field);
    entry.GetReflection()->SetString(&entry, type.map_key(), std::string(name));
    if (const absl::Status status = ReadOne(member, entry, type.map_value()); !status.ok()) {
      return Within(fmt::format("[{}]", Quoted(name)), status);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadField(element json, pb::Message& message, const FieldDescriptor* field) {
  if (json.is_null()) return absl::OkStatus();
  if (field->is_map()) return ReadMap(json, message, field);
  if (!field->is_repeated()) return ReadOne(json, message, field);
  if (!json.is_array()) return Expected("a list", json);
  size_t index = 0;
  for (const element item : ArrayOf(json)) {
    if (const absl::Status status = ReadOne(item, message, field); !status.ok()) {
      return Within(fmt::format("[{}]", index), status);
    }
    ++index;
  }
  return absl::OkStatus();
}

const FieldDescriptor* FindField(const pb::Descriptor& type, std::string_view name) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->name() == name || type.field(i)->json_name() == name) return type.field(i);
  }
  return nullptr;
}

absl::Status ReadMessage(element json, pb::Message& message) {
  const pb::Descriptor& type = *message.GetDescriptor();
  switch (type.well_known_type()) {
    case pb::Descriptor::WELLKNOWNTYPE_UNSPECIFIED:
      break;
    case pb::Descriptor::WELLKNOWNTYPE_STRUCT:
      if (!json.is_object()) return Expected("an object", json);
      return ReadStruct(json, static_cast<pb::Struct&>(message));
    case pb::Descriptor::WELLKNOWNTYPE_FIELDMASK:
      return ReadMask(json, static_cast<pb::FieldMask&>(message));
    default:
      if (pb::util::JsonStringToMessage(simdjson::minify(json), &message).ok()) return {};
      return Expected(fmt::format("a {}", type.full_name()), json);
  }
  if (!json.is_object()) return Expected("an object", json);
  absl::InlinedVector<const FieldDescriptor*, 16> seen;
  for (const auto [name, member] : ObjectOf(json)) {
    const FieldDescriptor* field = FindField(type, name);
    if (field == nullptr) return Unknown(name, type);
    if (std::ranges::count(seen, field) > 0) return Repeated(field->name());
    seen.push_back(field);
    if (const absl::Status status = ReadField(member, message, field); !status.ok()) {
      return Within(fmt::format(".{}", field->name()), status);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadJson(std::string_view json, pb::Message& message) {
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  if (json.empty()) return absl::OkStatus();
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser passing;
  element root;
  if (const simdjson::error_code error = (json.size() <= kKeptParserBytes ? kept : passing)
                                             .parse(json.data(), json.size())
                                             .get(root)) {
    return InvalidArgument(
        "the request is not JSON ({}); send one object in UTF-8, with names in double quotes and "
        "null in place of NaN",
        simdjson::error_message(error));
  }
  absl::Status status = ReadMessage(root, message);
  if (status.ok()) return status;
  const std::string_view fault = Message(status);
  return fault.starts_with('.') ? InvalidArgument("{}", fault.substr(1))
                                : Within("the request", status);
}

}  // namespace freshet
