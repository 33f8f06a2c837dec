#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace freshet::cli {

// A message on one line, under its fields' own names and with zeros shown. It differs from
// Protobuf's JSON in that counts are numbers, not strings, so that scripts can compare them.
std::string ToJson(const google::protobuf::Message& message);

// A JSON string.
std::string ToJson(const std::string& text);

}  // namespace freshet::cli
