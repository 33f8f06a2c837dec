// Results for stdout, and progress for a person watching stderr.
#pragma once

#include <absl/status/status.h>
#include <absl/time/clock.h>

#include <cstdint>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::cli {

// Writes and flushes, so that a full disk is an error here. `name` is the file's name in messages.
absl::Status Write(std::string_view text, std::FILE* file, std::string_view name);

// The same, to standard output.
absl::Status Print(std::string_view text);

// Appends one probability a line, each the shortest decimal that reads back as the same number.
void AppendLines(std::span<const double> probabilities, std::string& text);

// Lines of left-aligned columns.
using Row = std::vector<std::string>;
std::string Table(const std::vector<Row>& rows, std::string_view indent = "");

// Users' text as it is, unless it needs escapes.
std::string Plain(const std::string& text);

// "1,234,567".
std::string Grouped(uint64_t count);

// "1 event", "1,234 events".
std::string Events(uint64_t count);

// "Learned 5 events", "Learned 5 events and skipped 2 whose id had been seen".
std::string Learned(uint64_t events, uint64_t duplicates);

// "512 B", "1.5 MiB".
std::string Bytes(uint64_t bytes);

// Times a pass over a file. If stderr is a terminal, keeps a line there up to date until destroyed.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  // Cheap enough to call for every batch. `share` is how much of the file is done, if known.
  void Update(uint64_t events, std::optional<double> share);

  // The same, for a line of your own.
  void Show(std::string_view line);

  // Erases the line, to make way for other output.
  void Clear();

  double seconds() const { return absl::ToDoubleSeconds(absl::Now() - start_); }

 private:
  bool IsDue();

  const absl::Time start_ = absl::Now();
  const bool on_terminal_;
  double shown_at_ = 0;
  bool showing_ = false;
};

}  // namespace freshet::cli
