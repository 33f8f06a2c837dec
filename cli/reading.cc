#include "cli/reading.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <iostream>
#include <map>

#include "cli/output.h"
#include "core/base/status.h"
#include "core/features/feature_spec.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

std::string Listed(const std::vector<std::string>& names) {
  constexpr size_t kMost = 30;
  const std::span shown(names.data(), std::min(names.size(), kMost));
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     names.size() > kMost ? fmt::format(" and {} more", names.size() - kMost) : "");
}

}  // namespace

ReaderOptions WithSettings(ReaderOptions options, const v1::ModelConfig& config) {
  options.model_categorical = NamesReadAsText(config);
  std::vector<std::string>& names = options.model_names = options.model_categorical;
  names.insert(names.end(), config.context().begin(), config.context().end());
  options.model_ignored.assign(config.ignore().begin(), config.ignore().end());
  if (!config.price_feature().empty()) names.push_back(config.price_feature());
  for (const std::string& cross : config.crosses()) {
    for (const absl::string_view name : absl::StrSplit(cross, '*')) {
      names.emplace_back(absl::StripAsciiWhitespace(name));
    }
  }
  return options;
}

ReaderOptions WithOwnSettings(ReaderOptions options, const v1::ModelConfig& config) {
  options.categorical.assign(config.categorical().begin(), config.categorical().end());
  return WithSettings(std::move(options), config);
}

void ShowColumns(const EventReader& reader) {
  if (isatty(STDERR_FILENO) != 1) return;
  std::map<std::string, std::vector<std::string>> by_type;
  for (const ColumnReport& column : reader.Columns()) {
    const bool respelled = !column.feature.empty() && column.feature != column.name;
    by_type[column.type == "row id" ? "row id (left out)" : column.type].push_back(
        Quoted(column.name) + (respelled ? " as " + Quoted(column.feature) : ""));
  }
  std::vector<Row> rows;
  rows.reserve(by_type.size());
  for (const auto& [type, names] : by_type) rows.push_back({type, Listed(names)});
  if (!rows.empty()) std::cerr << "Columns:\n" << Table(rows, "  ");
}

std::string ColumnsJson(const EventReader& reader) {
  std::vector<std::string> objects;
  for (const ColumnReport& column : reader.Columns()) {
    objects.push_back(
        fmt::format(R"({{"name": {}, "type": "{}"{}}})", ToJson(column.name), column.type,
                    column.feature.empty() ? "" : R"(, "feature": )" + ToJson(column.feature)));
  }
  return fmt::format("[{}]", fmt::join(objects, ", "));
}

void WarnOfNewColumns(const EventReader& reader) {
  std::vector<std::string> names;
  for (const ColumnReport& column : reader.Columns()) {
    if (column.type == "unknown") names.push_back(Quoted(column.name));
  }
  if (names.empty()) return;
  std::cerr << fmt::format(
      "Warning: the model has learned nothing from {}, so the answers do not depend on {}.\n",
      Listed(names), names.size() == 1 ? "it" : "them");
}

void WarnIfSorted(const EventReader& reader) {
  if (!reader.Runs().sorted()) return;
  std::cerr << "Warning: the file is sorted by label, so the model expects the last class and its "
               "loss looks too good; start again with --shuffle.\n";
}

}  // namespace freshet::cli
