#include "core/base/status.h"
#include "core/features/decode.h"
#include "core/features/limits.h"

namespace freshet {
namespace {

using google::protobuf::ListValue;
using google::protobuf::Struct;
using google::protobuf::Value;

// Adds a string or bool as a category. Returns false for any other value.
bool AddIfCategory(BatchBuilder::Field field, const Value& value, BatchBuilder& builder) {
  if (value.has_string_value()) builder.AddCategory(field, value.string_value());
  if (value.has_bool_value()) builder.AddCategory(field, value.bool_value() ? "true" : "false");
  return value.has_string_value() || value.has_bool_value();
}

absl::Status AddSet(std::string_view name, const ListValue& members, BatchBuilder& builder) {
  if (members.values().empty()) return absl::OkStatus();
  const BatchBuilder::Field field = builder.Intern(name);
  for (const Value& member : members.values()) {
    if (member.has_list_value() || member.has_struct_value()) {
      return InvalidArgument("feature {} is a list of lists or objects; a list holds categories",
                             Quoted(name));
    }
    if (!AddIfCategory(field, member, builder) && member.has_number_value()) {
      builder.AddNumberAsCategory(field, member.number_value());
    }
  }
  return absl::OkStatus();
}

// `prefix` is the object's name and a dot, or empty at the top.
absl::Status AddObject(const Struct& object, const std::string& prefix, int depth,
                       BatchBuilder& builder) {
  if (depth > kMaxNesting) {
    return InvalidArgument("feature {} is nested past the limit of {} levels; flatten it",
                           Quoted(prefix), kMaxNesting);
  }
  if (prefix.size() > kMaxNameBytes) {
    return InvalidArgument("feature name {} is over the limit of {} bytes; shorten it",
                           Quoted(prefix), kMaxNameBytes);
  }
  if (object.fields().size() > kMaxEventValues) {
    return InvalidArgument("it has more than the limit of {} features; send fewer",
                           kMaxEventValues);
  }
  std::string nested;
  for (const auto& [key, value] : object.fields()) {
    const std::string& name = prefix.empty() ? key : nested.assign(prefix).append(key);
    if (value.has_number_value()) {
      builder.AddNumber(builder.Intern(name), value.number_value());
    } else if (value.has_struct_value()) {
      RETURN_IF_ERROR(AddObject(value.struct_value(), name + ".", depth + 1, builder));
    } else if (value.has_list_value()) {
      RETURN_IF_ERROR(AddSet(name, value.list_value(), builder));
    } else if (value.has_string_value() || value.has_bool_value()) {
      AddIfCategory(builder.Intern(name), value, builder);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DecodeEvent(const Struct& features, const SparseMap& sparse, const Outcome& outcome,
                         BatchBuilder& builder) {
  builder.Fail(AddObject(features, "", 0, builder));
  for (const auto& [name, value] : sparse) builder.AddSparse(name, value);
  return builder.EndEvent(outcome);
}

absl::Status DecodeContext(const Struct& context, const std::string* query, BatchBuilder& builder) {
  builder.Fail(AddObject(context, "", 0, builder));
  return Annotate(query != nullptr ? builder.EndPageContext(*query) : builder.EndContext(),
                  "context");
}

absl::Status DecodeToExplain(const v1::ExplainRequest& request, BatchBuilder& builder) {
  builder.KeepNames();
  if (request.has_context() || !request.query().empty()) {
    RETURN_IF_ERROR(DecodeContext(request.context(), &request.query(), builder));
  }
  return DecodeEvent(request.features(), request.sparse(), {}, builder);
}

absl::Status DecodeBatch(const Struct& context,
                         const google::protobuf::RepeatedPtrField<v1::Event>& rows,
                         const v1::Columns* columns, BatchBuilder& builder,
                         const std::string* query) {
  if (columns != nullptr && !rows.empty()) {
    return InvalidArgument("the batch has both `events` and `columns`; send one of them");
  }
  RETURN_IF_ERROR(DecodeContext(context, query, builder));
  if (columns != nullptr) return DecodeColumns(*columns, builder);

  for (int i = 0; i < rows.size(); ++i) {
    const v1::Event& row = rows[i];
    const absl::Status status = DecodeEvent(row.features(), row.sparse(), OutcomeOf(row), builder);
    if (!status.ok()) return Annotate(status, fmt::format("event {}", i));
  }
  return absl::OkStatus();
}

}  // namespace freshet
