// The types of the keys in flat JSON Lines, which are decided as those of CSV columns are.
#pragma once

#include <absl/container/node_hash_map.h>
#include <absl/status/statusor.h>
#include <simdjson.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/column.h"
#include "core/formats/record_reader.h"

namespace freshet {

// Whether a line is the body of an Observe request, and not a flat object of features.
inline bool IsRequest(simdjson::dom::object event) {
  for (const auto [key, value] : event) {
    if (value.is_object() && (key == "features" || key == "sparse")) return true;
  }
  return false;
}

class JsonKeys {
 public:
  // `options` must outlive this.
  explicit JsonKeys(const ReaderOptions& options) : options_(options) {}

  // Decides the keys of the sample's first lines. Bad lines are passed over.
  absl::Status Survey(Sample sample);

  // The key of this full name, which lives as long as this does. A new one is left for its first
  // value to decide. Null once there are too many to remember.
  absl::StatusOr<Column*> Find(std::string_view name);

  // How the sample spells an outer key whose canonical text is `name`.
  std::string SpellingOf(const std::string& name) const;

  std::vector<ColumnReport> Columns() const;

 private:
  const ReaderOptions& options_;
  absl::node_hash_map<std::string, Column> keys_;
  absl::node_hash_map<std::string, std::string> spellings_;         // Of those that are not plain.
  std::vector<std::pair<std::string, std::string_view>> surveyed_;  // With any role, in order.
};

}  // namespace freshet
