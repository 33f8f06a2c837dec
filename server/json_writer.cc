#include <absl/strings/escaping.h>
#include <fmt/compile.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>

#include "server/json.h"

namespace freshet {
namespace {

using google::protobuf::FieldDescriptor;
using AnyMessage = google::protobuf::Message;

class Writer {
 public:
  explicit Writer(Counts counts = Counts::kAsNumbers) : counts_(counts) {}

  std::string text() const { return fmt::to_string(out_); }

  void Write(std::string_view text) {
    out_.push_back('"');
    for (const char c : text) {
      if (static_cast<unsigned char>(c) < ' ') {
        fmt::format_to(fmt::appender(out_), "\\u{:04x}", int{c});
        continue;
      }
      if (c == '"' || c == '\\') out_.push_back('\\');
      out_.push_back(c);
    }
    out_.push_back('"');
  }

  void Write(const AnyMessage& message) {
    const auto& type = *message.GetDescriptor();
    if (type.well_known_type() != google::protobuf::Descriptor::WELLKNOWNTYPE_UNSPECIFIED) {
      std::string json;
      return Put(google::protobuf::util::MessageToJsonString(message, &json).ok() ? json : "null");
    }
    Put("{");
    std::string_view separator;
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor* field = type.field(i);
      if (field->has_presence() && !message.GetReflection()->HasField(message, field)) continue;
      Put(std::exchange(separator, ", "));
      Write(field->name());
      Put(": ");
      field->is_repeated() ? WriteAll(message, field) : WriteOne(message, field, -1);
    }
    Put("}");
  }

 private:
  void Put(std::string_view text) { out_.append(text); }

  template <typename Number>
  void WriteNumber(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      if (std::isnan(number)) return Write("NaN");
      if (std::isinf(number)) return Write(number > 0 ? "Infinity" : "-Infinity");
    } else if (sizeof number == 8 && counts_ == Counts::kAsStrings) {
      return Write(fmt::to_string(number));
    }
    fmt::format_to(fmt::appender(out_), FMT_COMPILE("{}"), number);
  }

  void WriteAll(const AnyMessage& message, const FieldDescriptor* field) {
    const auto& fields = *message.GetReflection();
    Put(field->is_map() ? "{" : "[");
    for (int i = 0, size = fields.FieldSize(message, field); i < size; ++i) {
      if (i > 0) Put(", ");
      if (field->is_map()) {  // The API's maps have strings for keys.
        const AnyMessage& entry = fields.GetRepeatedMessage(message, field, i);
        WriteOne(entry, field->message_type()->map_key(), -1);
        Put(": ");
        WriteOne(entry, field->message_type()->map_value(), -1);
      } else {
        WriteOne(message, field, i);
      }
    }
    Put(field->is_map() ? "}" : "]");
  }

  // `index` is -1 for a field that is not repeated.
  void WriteOne(const AnyMessage& message, const FieldDescriptor* field, int index) {
    const auto& fields = *message.GetReflection();
#define GET(Type) \
  (index < 0 ? fields.Get##Type(message, field) : fields.GetRepeated##Type(message, field, index))
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return WriteNumber(GET(Int32));
      case FieldDescriptor::CPPTYPE_INT64:
        return WriteNumber(GET(Int64));
      case FieldDescriptor::CPPTYPE_UINT32:
        return WriteNumber(GET(UInt32));
      case FieldDescriptor::CPPTYPE_UINT64:
        return WriteNumber(GET(UInt64));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return WriteNumber(GET(Double));
      case FieldDescriptor::CPPTYPE_FLOAT:
        return WriteNumber(GET(Float));
      case FieldDescriptor::CPPTYPE_BOOL:
        return Put(GET(Bool) ? "true" : "false");
      case FieldDescriptor::CPPTYPE_ENUM:
        return Write(GET(Enum)->name());
      case FieldDescriptor::CPPTYPE_STRING:
        return Write(field->type() == FieldDescriptor::TYPE_BYTES ? absl::Base64Escape(GET(String))
                                                                  : GET(String));
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Write(GET(Message));
    }
#undef GET
  }

  const Counts counts_;
  fmt::memory_buffer out_;
};

}  // namespace

std::string ToJson(const AnyMessage& message, Counts counts) {
  Writer writer(counts);
  writer.Write(message);
  return writer.text();
}

std::string ToJson(std::string_view text) {
  Writer writer;
  writer.Write(text);
  return writer.text();
}

}  // namespace freshet
