// What `freshet demo` prints: a table for a person, or a JSON object a line.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/output.h"
#include "sim/trials.h"

namespace freshet::cli {

struct DemoStory {
  std::string_view setting;       // A sentence.
  std::string_view measure;       // What the takings count.
  std::string_view fixed_policy;  // Follows "The fixed policy".
  std::string_view change;        // A sentence.
};

// Each call that returns a status prints, and fails only if standard output does.
class DemoReport {
 public:
  DemoReport(const DemoStory& story, uint64_t planned_customers, bool json)
      : story_(story), planned_(planned_customers), json_(json) {}

  absl::Status Begin(std::string_view dashboard, std::string_view server, std::string_view model);

  // Counts one customer.
  void Add(const sim::Takings& takings);

  // The means since the last span, which must have had a customer, and the model's state.
  absl::Status EndSpan(std::string_view state);

  absl::Status Change();

  // The totals, and whether the server `stays` up.
  absl::Status End(bool stays);

 private:
  absl::Status Say(const std::string& text, const std::string& json_members);

  const DemoStory story_;
  const uint64_t planned_;
  const bool json_;
  Progress progress_;
  sim::Takings total_, span_;
  uint64_t customers_ = 0, span_customers_ = 0;
};

}  // namespace freshet::cli
