#include "cli/json.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include <vector>

namespace freshet::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::string ProtobufJson(const Message& message) {
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json).ok() ? json : "null";
}

// `index` is -1 for a field that is not repeated.
std::string ValueJson(const Message& message, const FieldDescriptor* field, int index) {
  const auto& fields = *message.GetReflection();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    return ToJson(index < 0 ? fields.GetMessage(message, field)
                            : fields.GetRepeatedMessage(message, field, index));
  }
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    return ToJson(index < 0 ? fields.GetString(message, field)
                            : fields.GetRepeatedString(message, field, index));
  }
  std::string text;
  google::protobuf::TextFormat::PrintFieldValueToString(message, field, index, &text);
  return field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM ? ToJson(text) : text;
}

std::string FieldJson(const Message& message, const FieldDescriptor* field) {
  if (!field->is_repeated()) return ValueJson(message, field, -1);
  std::vector<std::string> items(message.GetReflection()->FieldSize(message, field));
  for (size_t i = 0; i < items.size(); ++i) items[i] = ValueJson(message, field, i);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

std::string ToJson(const Message& message) {
  const auto& type = *message.GetDescriptor();
  if (type.file()->package() == "google.protobuf") return ProtobufJson(message);
  std::vector<std::string> members;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (field->has_presence() && !message.GetReflection()->HasField(message, field)) continue;
    members.push_back(fmt::format("\"{}\": {}", field->name(), FieldJson(message, field)));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string ToJson(const std::string& text) {
  google::protobuf::StringValue value;
  value.set_value(text);
  return ProtobufJson(value);
}

}  // namespace freshet::cli
