#include "core/formats/json_keys.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>

#include "core/base/status.h"
#include "core/features/canonical.h"
#include "core/features/limits.h"
#include "core/formats/column_types.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

constexpr int kLinesToSurvey = 1000;
constexpr size_t kMostKeys = 20'000;

// Asking a model about a key takes a call, so only this many later ones are looked up.
constexpr size_t kMostLateQuestions = 200;

std::string_view RoleOf(std::string_view key, const ReaderOptions& options) {
  if (key.empty()) return "";
  if (EqualInAnyCase(key, options.label)) return "label";
  if (EqualInAnyCase(key, options.weight)) return "weight";
  return EqualInAnyCase(key, options.id) ? "event id" : "";
}

std::string NumberText(element number) {
  int64_t whole = 0;
  if (number.get(whole) == simdjson::SUCCESS) return fmt::to_string(whole);
  return fmt::to_string(number.get_double().value_unsafe());
}

// Gathers the values under each full name, as text.
struct Tally {
  void Add(std::string name, element value, int depth) {
    if (object members; value.get(members) == simdjson::SUCCESS) {
      if (depth > kMaxNesting || name.size() > kMaxNameBytes) return;
      for (const auto [key, member] : members)
        Add(fmt::format("{}.{}", name, key), member, depth + 1);
      return;
    }
    if (!IsPlainAscii(name)) name = CanonicalText(name);
    if (columns.size() == kMostKeys && !places.contains(name)) return;
    const auto [place, is_new] = places.try_emplace(name, columns.size());
    if (is_new) columns.emplace_back().name = name;
    SampledColumn& column = columns[place->second];
    if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
      text = Trimmed(text);
      if (!text.empty()) column.cells.push_back(texts.emplace_back(text));
    } else if (value.is_number()) {
      column.stated = Column::kNumber;
      column.cells.push_back(texts.emplace_back(NumberText(value)));
    } else if (!value.is_null()) {
      column.stated = Column::kCategory;
    }
  }

  // Quotes make a category of a whole number, such as a postcode, but not of a fraction. And they
  // mean nothing in a file that has them around every number.
  void JudgeQuotedNumbers() {
    bool bare = false;
    bool quoted_fractions = false;
    std::vector<SampledColumn*> whole;
    for (SampledColumn& column : columns) {
      if (!column.is_feature) continue;
      bare |= column.stated == Column::kNumber;
      if (column.stated != Column::kUndecided || column.cells.empty()) continue;
      if (KindOfCells(column.cells) != Column::kNumber) {
        column.stated = Column::kCategory;
      } else if (HasFraction(column.cells)) {
        quoted_fractions = true;
      } else {
        whole.push_back(&column);
      }
    }
    if (quoted_fractions && !bare) return;
    for (SampledColumn* column : whole) column->stated = Column::kCategory;
  }

  std::vector<SampledColumn> columns;
  absl::flat_hash_map<std::string, size_t> places;
  std::deque<std::string> texts;
};

}  // namespace

absl::Status JsonKeys::Survey(Sample sample) {
  simdjson::dom::parser parser;
  Tally tally;
  for (int i = 0; i < kLinesToSurvey; ++i) {
    const std::optional<std::string_view> line = sample.Take();
    if (!line) break;
    object event;
    if (parser.parse(line->data(), line->size(), false).get(event) != simdjson::SUCCESS) continue;
    if (IsRequest(event)) break;
    for (const auto [key, value] : event) {
      if (!IsPlainAscii(key)) spellings_.try_emplace(CanonicalText(key), key);
      tally.Add(std::string(key), value, 1);
    }
  }
  for (SampledColumn& column : tally.columns) {
    column.is_feature =
        surveyed_.emplace_back(column.name, RoleOf(column.name, options_)).second.empty();
  }
  tally.JudgeQuotedNumbers();
  const bool whole_file = sample.whole_file && sample.text.empty();
  ASSIGN_OR_RETURN(const std::vector<Column> columns,
                   DecideColumns(tally.columns, ',', whole_file, options_));
  for (const Column& column : columns) keys_.emplace(column.name, column);
  return absl::OkStatus();
}

absl::StatusOr<Column*> JsonKeys::Find(std::string_view name) {
  const SampledColumn late{.name = CanonicalText(name), .cells = {}};
  if (const auto found = keys_.find(late.name); found != keys_.end()) return &found->second;
  if (keys_.size() >= kMostKeys) return nullptr;
  ReaderOptions options = options_;
  if (keys_.size() >= surveyed_.size() + kMostLateQuestions) options.ask_model = nullptr;
  ASSIGN_OR_RETURN(const std::vector<Column> columns,
                   DecideColumns({&late, 1}, ',', /*whole_file=*/false, options));
  return &keys_.emplace(late.name, columns[0]).first->second;
}

std::string JsonKeys::SpellingOf(const std::string& name) const {
  for (const auto& [canonical, spelling] : spellings_) {
    if (!name.empty() && EqualInAnyCase(canonical, name)) return spelling;
  }
  return name;
}

std::vector<ColumnReport> JsonKeys::Columns() const {
  std::vector<ColumnReport> reports;
  for (const auto& [name, role] : surveyed_) {
    reports.push_back(keys_.at(name).Report());
    if (!role.empty()) reports.back().type = role;
  }
  return reports;
}

}  // namespace freshet
