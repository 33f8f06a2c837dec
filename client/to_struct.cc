#include "client/to_struct.h"

#include "client/input_limits.h"

namespace freshet {
inline namespace client {
namespace {

constexpr std::string_view kNotUtf8 = "has a name or value that is not UTF-8";

absl::Status Fill(const Features& features, int depth, google::protobuf::Struct& out) {
  for (const Feature& feature : features) {
    const auto refuse = [&](std::string_view fault) {
      return absl::InvalidArgumentError(input::FeatureFault(feature.name, fault));
    };
    const FeatureValue::Variant* from = &feature.value.get();
    if (std::holds_alternative<std::monostate>(*from)) continue;
    if (!input::IsUtf8(feature.name)) return refuse(kNotUtf8);
    google::protobuf::Value& to = (*out.mutable_fields())[feature.name];
    if (to.kind_case() != google::protobuf::Value::KIND_NOT_SET) {
      return refuse("is given twice; give several categories as one list");
    }

    if (const auto* number = std::get_if<double>(from)) {
      to.set_number_value(*number);
    } else if (const auto* category = std::get_if<std::string>(from)) {
      if (!input::IsUtf8(*category)) return refuse(kNotUtf8);
      to.set_string_value(*category);
    } else if (const auto* flag = std::get_if<bool>(from)) {
      to.set_bool_value(*flag);
    } else if (const auto* set = std::get_if<FeatureValue::Set>(from)) {
      google::protobuf::ListValue& list = *to.mutable_list_value();
      for (const std::string& member : *set) {
        if (!input::IsUtf8(member)) return refuse(kNotUtf8);
        list.add_values()->set_string_value(member);
      }
    } else {
      if (depth > input::kMaxNesting) return refuse("nests too deeply");
      absl::Status status = Fill(std::get<Features>(*from), depth + 1, *to.mutable_struct_value());
      if (!status.ok()) return status;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ToStruct(const Features& features, google::protobuf::Struct& out) {
  return Fill(features, 1, out);
}

absl::Status ToMap(const SparseVector& sparse, google::protobuf::Map<std::string, double>& out) {
  for (const auto& [name, value] : sparse) {
    if (!input::IsUtf8(name)) {
      return absl::InvalidArgumentError(input::FeatureFault(name, kNotUtf8));
    }
    out[name] += value;
  }
  return absl::OkStatus();
}

}  // namespace client
}  // namespace freshet
