// Messages to and from Protobuf's JSON. Protobuf's own converter would take longer than all the
// rest of a call.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/message.h>

#include <string>
#include <string_view>

namespace freshet {

// Protobuf's JSON has 64-bit integers as strings. Scripts compare them more easily as numbers.
enum class Counts { kAsNumbers, kAsStrings };

// A message on one line, under its fields' own names and with zeros shown.
std::string ToJson(const google::protobuf::Message& message, Counts counts = Counts::kAsNumbers);

// A JSON string.
std::string ToJson(std::string_view text);

// Fills an empty message. A field may have its own name or the camel-case one, and no text at all
// stands for {}. INVALID_ARGUMENT names the field at fault, and leaves the message part filled.
absl::Status ReadJson(std::string_view json, google::protobuf::Message& message);

}  // namespace freshet
