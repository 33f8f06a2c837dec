#include "core/fit/group.h"

#include "core/base/status.h"

namespace freshet::fit {

Group& Group::Alone() {
  static Group alone;
  return alone;
}

double Group::Total(double value) {
  Add({&value, 1});
  return value;
}

std::vector<std::string> Group::Gather(const std::string& bytes) {
  std::vector<std::string> all(size());
  all[rank()] = bytes;
  for (int from = 0; from < size(); ++from) Broadcast(all[from], from);
  return all;
}

absl::Status Group::Agree(const absl::Status& status) {
  const auto code = static_cast<char>(status.code());
  for (const std::string& other : Gather(code + std::string(Message(status)))) {
    if (other[0] != 0) return {static_cast<absl::StatusCode>(other[0]), other.substr(1)};
  }
  return absl::OkStatus();
}

}  // namespace freshet::fit
