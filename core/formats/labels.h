#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

// Whether `text` is a yes or a no without being told: 1, 0, -1, yes, no, true or false.
bool IsEvidentLabel(std::string_view text);

// Reads the labels of one file, and sees to it that they form two classes.
class Labels {
 public:
  // `positive` is the value that means yes, or empty if only evident labels are to be accepted.
  explicit Labels(std::string_view positive);

  absl::StatusOr<bool> Parse(std::string_view text) {
    for (const Spelling& spelling : accepted_) {
      if (spelling.text == text) return spelling.label;
    }
    return ParseNew(text);
  }

  // Whether Parse has met a value of neither class. From then on it accepts everything and only
  // notes the values, so that the caller can read ahead before asking for Refusal.
  bool refused() const { return refused_.has_value(); }

  // Names that value, the others seen, and the remedy.
  absl::Status Refusal() const;

 private:
  struct Spelling {
    std::string text;
    bool label;
  };

  absl::StatusOr<bool> ParseNew(std::string_view text);

  std::string positive_;
  std::string yes_;                // In canonical form,
  std::optional<std::string> no_;  // as is this, once it has been seen.
  std::vector<Spelling> accepted_;
  std::vector<std::string> seen_;
  std::optional<std::string> refused_;
};

}  // namespace freshet
