// What the commands that call a server share.
#pragma once

#include <absl/status/statusor.h>

#include "cli/subcommands.h"
#include "core/formats/event_reader.h"
#include "freshet/client.h"
#include "freshet/column_builder.h"

namespace freshet::cli {

absl::StatusOr<Client> Connect(const ServerFlags& flags);

// `options`, for reading with the names and types that the client's model has. `model` describes
// it.
ReaderOptions ForModel(ReaderOptions options, const Client& client, const v1::Model& model);

// The most events to read into one batch for a server.
inline constexpr size_t kEventsPerCall = 8192;

// Passes what a reader finds to a ColumnBuilder.
class ColumnSink : public EventSink {
 public:
  explicit ColumnSink(ColumnBuilder& builder) : builder_(builder) {}

  Field Intern(std::string_view name) override { return builder_.Intern(name); }
  void AddNumber(Field field, double value) override { builder_.AddNumber(field, value); }
  void AddCategory(Field field, std::string_view value) override {
    builder_.AddCategory(field, value);
  }
  void AddSparse(std::string_view name, double value) override { builder_.AddSparse(name, value); }
  void AddAllSparse(std::span<const SparseEntry> entries) override { builder_.AddSparse(entries); }
  absl::Status EndEvent(const Outcome& outcome) override {
    return builder_.EndEvent(outcome.label, outcome.weight, outcome.id);
  }

 private:
  ColumnBuilder& builder_;
};

}  // namespace freshet::cli
