#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>
#include <string_view>

namespace freshet {

inline constexpr std::string_view kDefaultModel = "default";

inline std::string_view OrDefault(std::string_view name) {
  return name.empty() ? kDefaultModel : name;
}

absl::Status CheckModelName(std::string_view name);

// A model is stored under its name in hexadecimal, so that no name can act as a path or a pattern.
std::string StoredName(std::string_view name);

// The reverse; nothing if no model would be stored under that.
std::optional<std::string> NameFromStored(std::string_view stored);

}  // namespace freshet
