// Our JSON against Protobuf's own, and the messages for JSON that is wrong.

#include "server/json.h"

#include <google/protobuf/util/message_differencer.h>
#include <rapidcheck.h>

#include <random>

#include "freshet/v1/freshet.pb.h"
#include "tests/support/json_message.h"
#include "tests/support/status_matchers.h"

namespace freshet {
namespace {

namespace pb = google::protobuf;
using pb::FieldDescriptor;
using pb::util::MessageDifferencer;

// Fills any message of the API with awkward values.
class Filler {
 public:
  explicit Filler(uint64_t seed) : random_(seed) {}

  void Fill(pb::Message& message, int depth) {
    if (auto* mask = dynamic_cast<pb::FieldMask*>(&message)) return mask->add_paths("id_window");
    if (auto* time = dynamic_cast<pb::Timestamp*>(&message)) return time->set_seconds(Below(1e9));
    if (auto* value = dynamic_cast<pb::Value*>(&message)) value->set_null_value(pb::NULL_VALUE);
    const pb::Descriptor& type = *message.GetDescriptor();
    for (int i = 0; i < type.field_count() && depth < 7; ++i) {
      const FieldDescriptor* field = type.field(i);
      for (uint64_t left = Below(field->is_repeated() ? 4 : 2); left > 0; --left) {
        if (!field->is_map()) {
          Put(message, field, depth);
          continue;
        }
        pb::Message& entry = *message.GetReflection()->AddMessage(&message, field);
        entry.GetReflection()->SetString(&entry, field->message_type()->map_key(),
                                         Text() + std::to_string(left));
        Put(entry, field->message_type()->map_value(), depth);
      }
    }
  }

 private:
  uint64_t Below(uint64_t limit) { return random_() % limit; }
  uint64_t Whole() { return random_() >> Below(64); }
  double Real() {
    return std::ldexp(static_cast<int32_t>(random_()), static_cast<int>(Below(160)) - 80);
  }

  std::string Text() {
    constexpr const char* kPieces[] = {"a", "\"", "\\", "\n", "\x01", "<", "ø", "😀", "/", " "};
    std::string text;
    for (uint64_t left = Below(5); left > 0; --left) text += kPieces[Below(std::size(kPieces))];
    return text;
  }

  void Put(pb::Message& message, const FieldDescriptor* field, int depth) {
    const pb::Reflection& fields = *message.GetReflection();
#define PUT(Type, value)                                           \
  (field->is_repeated() ? fields.Add##Type(&message, field, value) \
                        : fields.Set##Type(&message, field, value))
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return PUT(Int32, Whole());
      case FieldDescriptor::CPPTYPE_INT64:
        return PUT(Int64, Whole());
      case FieldDescriptor::CPPTYPE_UINT32:
        return PUT(UInt32, Whole());
      case FieldDescriptor::CPPTYPE_UINT64:
        return PUT(UInt64, Whole());
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return PUT(Double, Real());
      case FieldDescriptor::CPPTYPE_FLOAT:
        return PUT(Float, Real());
      case FieldDescriptor::CPPTYPE_BOOL:
        return PUT(Bool, Below(2));
      case FieldDescriptor::CPPTYPE_ENUM:
        return PUT(Enum, field->enum_type()->value(Below(field->enum_type()->value_count())));
      case FieldDescriptor::CPPTYPE_STRING:
        return PUT(String, Text());
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Fill(field->is_repeated() ? *fields.AddMessage(&message, field)
                                         : *fields.MutableMessage(&message, field),
                    depth + 1);
    }
#undef PUT
  }

  std::mt19937_64 random_;
};

void CheckAgreement(const pb::Descriptor* type, uint64_t seed) {
  const auto make = [type] {
    return std::unique_ptr<pb::Message>(
        pb::MessageFactory::generated_factory()->GetPrototype(type)->New());
  };
  const auto original = make();
  Filler(seed).Fill(*original, 0);
  std::string theirs;
  RC_ASSERT(pb::util::MessageToJsonString(*original, &theirs).ok());
  for (const std::string& json :
       {theirs, ToJson(*original), ToJson(*original, Counts::kAsStrings)}) {
    RC_LOG() << json << "\n";
    const auto read = make();
    RC_ASSERT(ReadJson(json, *read).ToString() == "OK");
    RC_ASSERT(MessageDifferencer::Equals(*original, *read));
  }
  const auto read = make();
  RC_ASSERT(pb::util::JsonStringToMessage(ToJson(*original, Counts::kAsStrings), read.get()).ok());
  RC_ASSERT(MessageDifferencer::Equals(*original, *read));
}

TEST(Json, AgreesWithProtobufOnEveryMessageOfTheApi) {
  const pb::ServiceDescriptor& service = *v1::Model::descriptor()->file()->service(0);
  EXPECT_TRUE(rc::check([&](uint64_t seed) {
    for (int i = 0; i < service.method_count(); ++i) {
      CheckAgreement(service.method(i)->input_type(), seed);
      CheckAgreement(service.method(i)->output_type(), seed);
    }
  }));
}

TEST(Json, ShowsZerosUnderTheFieldsOwnNames) {
  v1::PredictResponse response;
  EXPECT_EQ(ToJson(response), R"({"probability": 0, "version": 0, "decision_id": ""})");
  response.set_probability(-INFINITY);
  EXPECT_EQ(ToJson(response, Counts::kAsStrings),
            R"({"probability": "-Infinity", "version": "0", "decision_id": ""})");
}

TEST(Json, TakesTheFormsThatProgramsWrite) {
  v1::UpdateModelRequest request;
  ASSERT_OK(
      ReadJson("\xEF\xBB\xBF"
               R"({"name": null, "updateMask": "idWindow, max_memory_bytes", "config":
                         {"window": 1e3, "idWindow": 5.0, "max_memory_bytes": "7", "l2": "0.5"}})",
               request));
  EXPECT_TRUE(MessageDifferencer::Equals(request, FromJson<v1::UpdateModelRequest>(R"(
      {"update_mask": "idWindow,maxMemoryBytes",
       "config": {"window": 1000, "id_window": 5, "max_memory_bytes": 7, "l2": 0.5}})")));
}

TEST(Json, ErrorsNameTheFieldAtFault) {
  for (const auto& [json, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"modle": "a"})",
            R"(the request has no field "modle"; ObserveBatchRequest has model,)"},
           {R"({"events": [{}, {"lable": true}]})", R"(events[1] has no field "lable")"},
           {R"({"events": [{"label": 1}]})", "events[0].label is 1; write true or false"},
           {R"({"events": [{"sparse": {"a": "b"}}]})", R"(sparse["a"] is "b"; write a number)"},
           {R"({"events": [{"sparse": {"a": 1, "a": 2}}]})", R"(sparse has "a" twice)"},
           {R"({"context": {"a": null, "a": 2}})", R"(context has "a" twice)"},
           {R"({"batch_id": "a", "batchId": "b"})", R"(has "batch_id" twice)"},
           {R"({"batch_id": 7})", "batch_id is 7; write a string"},
           {R"({"context": []})", "context is a list; write an object"},
           {R"({"events": {}})", "events is an object; write a list"},
           {R"({"columns": {"size": -1}})",
            "size is -1; write a whole number from 0 to 4294967295"},
           {R"({"columns": {"size": 4294967296}})", "write a whole number"},
           {R"({"columns": {"size": 1.5}})", "write a whole number"},
           {R"({"columns": {"weights": [1, null]}})", "columns.weights[1] is null"},
           {R"({"columns": {"features": [{"floats": [1e39]}]}})", "write a number from"},
           {R"({"columns": {"sparse": {"names": {"data": "?"}}}})", "Base64"},
           {"[]", "the request is a list; write an object"},
           {R"({"context": {"a": NaN}})", "is not JSON"},
           {"{\"model\": \"\xFF\"}", "is not JSON"},
           {"{} {}", "is not JSON"},
           {std::string(100'000, '[') + std::string(100'000, ']'), "is not JSON"}}) {
    v1::ObserveBatchRequest request;
    EXPECT_THAT(ReadJson(json, request), IsError(absl::StatusCode::kInvalidArgument, message));
  }
}

}  // namespace
}  // namespace freshet
