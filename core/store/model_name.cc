#include "core/store/model_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "core/base/status.h"

namespace freshet {

absl::Status CheckModelName(std::string_view name) {
  constexpr size_t kMaxModelNameBytes = 100;
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxModelNameBytes && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "{} cannot name a model; use 1 to {} letters, digits, \"_\", \"-\" or \".\", starting with a "
      "letter or digit",
      Quoted(name), kMaxModelNameBytes);
}

std::string StoredName(std::string_view name) {
  return absl::BytesToHexString({name.data(), name.size()});
}

std::optional<std::string> NameFromStored(std::string_view stored) {
  std::string name = absl::HexStringToBytes({stored.data(), stored.size()});
  if (StoredName(name) != stored || !CheckModelName(name).ok()) return std::nullopt;
  return name;
}

}  // namespace freshet
