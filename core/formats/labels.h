#pragma once

#include <absl/status/statusor.h>

#include <array>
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
    // The commonest labels are found without a branch on which of them it is.
    if (IsShort(text)) {
      const std::optional<bool> label = short_[ShortIndex(text)];
      if (label) return *label;
    }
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

  // One character, perhaps after a minus sign.
  static bool IsShort(std::string_view text) {
    return !text.empty() && text.size() == size_t{1} + (text.front() == '-');
  }
  static size_t ShortIndex(std::string_view text) {
    return 256 * (text.size() - 1) + static_cast<unsigned char>(text.back());
  }

  absl::StatusOr<bool> ParseNew(std::string_view text);

  std::string positive_;
  std::string yes_;                // In canonical form,
  std::optional<std::string> no_;  // as is this, once it has been seen.
  std::array<std::optional<bool>, 512> short_;
  std::vector<Spelling> accepted_;
  std::vector<std::string> seen_;
  std::optional<std::string> refused_;
};

}  // namespace freshet
