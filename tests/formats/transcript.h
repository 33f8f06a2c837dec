// What a reader makes of some bytes, as text that a test can compare.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/formats/event_reader.h"
#include "tests/support/memory_source.h"

namespace freshet {

// Writes each event as a line such as "kg#2.5 city=Oslo word:1 -> yes weight=2 id=x", for a number,
// a category, a sparse entry and the outcome.
class TranscriptSink final : public EventSink {
 public:
  Field Intern(std::string_view name) override {
    names_.emplace_back(name);
    return first_field_ + names_.size() - 1;
  }
  void AddNumber(Field field, double value) override {
    event_ += fmt::format("{}#{} ", names_.at(field - first_field_), value);
  }
  void AddCategory(Field field, std::string_view value) override {
    event_ += fmt::format("{}={} ", names_.at(field - first_field_), value);
  }
  void AddSparse(std::string_view name, double value) override {
    event_ += fmt::format("{}:{} ", name, value);
  }
  absl::Status EndEvent(const Outcome& outcome) override {
    if (outcome.weight < 0) return InvalidArgument("negative weight");
    text_ += std::exchange(event_, "") + "->";
    if (outcome.label) text_ += *outcome.label ? " yes" : " no";
    if (outcome.weight != 1) text_ += fmt::format(" weight={}", outcome.weight);
    if (!outcome.id.empty()) text_ += fmt::format(" id={}", outcome.id);
    text_ += '\n';
    return absl::OkStatus();
  }

  // From now on, using a field given out earlier throws.
  void EndBatch() { first_field_ += std::exchange(names_, {}).size(); }

  const std::string& text() const { return text_; }

 private:
  std::vector<std::string> names_;
  Field first_field_ = 0;
  std::string event_;
  std::string text_;
};

// All of a reader's events, and then "error: " and the message if it fails.
inline std::string Drain(const absl::StatusOr<std::unique_ptr<EventReader>>& reader,
                         size_t max_events = 1000) {
  if (!reader.ok()) return fmt::format("error: {}", Message(reader.status()));
  TranscriptSink sink;
  while (true) {
    const absl::StatusOr<size_t> count = (*reader)->Read(max_events, sink);
    if (!count.ok()) return fmt::format("{}error: {}", sink.text(), Message(count.status()));
    if (*count == 0) return sink.text();
    sink.EndBatch();
  }
}

// The transcript of a file named "f" that arrives `chunk` bytes at a time.
inline std::string Transcript(std::string bytes, const ReaderOptions& options = {},
                              size_t chunk = std::string::npos, size_t max_events = 1000) {
  return Drain(EventReader::Open(MemorySource(std::move(bytes), chunk), "f", options), max_events);
}

inline ReaderOptions ToPredict() {
  ReaderOptions options;
  options.need_labels = false;
  return options;
}

// To predict with a model that has learned these names.
inline ReaderOptions Knowing(const std::map<std::string, LearnedAs>& model) {
  ReaderOptions options = ToPredict();
  options.ask_model = [model](std::span<const std::string> names) {
    std::vector<LearnedAs> learned;
    for (const std::string& name : names) {
      learned.push_back(model.contains(name) ? model.at(name) : LearnedAs::kNothing);
    }
    return learned;
  };
  return options;
}

inline std::string Repeated(std::string_view text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace freshet
