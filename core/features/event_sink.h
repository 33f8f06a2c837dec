#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace freshet {

// What an event says apart from its features.
struct Outcome {
  std::optional<bool> label;
  double weight = 1;
  std::string_view id;  // Empty for none.
};

// Receives raw events one value at a time, from a file or a call: any number of values in any
// order, then EndEvent. A missing value is simply not given. Text need only live for the call
// that passes it.
class EventSink {
 public:
  // Stands for a feature's full name ("user.age") until the sink's current batch is taken.
  using Field = uint32_t;

  virtual ~EventSink() = default;

  // The same name gives the same field. It costs a hash lookup, so keep fields that recur.
  virtual Field Intern(std::string_view name) = 0;

  virtual void AddNumber(Field field, double value) = 0;

  // Several categories under one field make a set. A bool is the category "true" or "false".
  virtual void AddCategory(Field field, std::string_view value) = 0;

  // An entry of the sparse vector. Entries of the same name add up.
  virtual void AddSparse(std::string_view name, double value) = 0;

  // The same for many, which a sink may do faster. It may read 16 bytes from the start of any name.
  using SparseEntry = std::pair<std::string_view, double>;
  virtual void AddAllSparse(std::span<const SparseEntry> entries) {
    for (const auto& [name, value] : entries) AddSparse(name, value);
  }

  // Ends the event, or says what was wrong with it, naming the feature but not the event: the
  // caller knows its line or index. After an error the batch holds only the events before it.
  virtual absl::Status EndEvent(const Outcome& outcome) = 0;
};

}  // namespace freshet
