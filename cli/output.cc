#include "cli/output.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iostream>

namespace freshet::cli {
namespace {

constexpr double kSecondsBetweenUpdates = 0.2;
constexpr std::string_view kEraseLine = "\r\033[K";

}  // namespace

absl::Status Write(std::string_view text, std::FILE* file, std::string_view name) {
  if (std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0) {
    return absl::OkStatus();
  }
  const int error = errno;
  return absl::ErrnoToStatus(error, fmt::format("cannot write to {}", name));
}

absl::Status Print(std::string_view text) { return Write(text, stdout, "standard output"); }

void AppendLines(std::span<const double> probabilities, std::string& text) {
  std::array<char, 32> line;
  for (const double probability : probabilities) {
    text.append(line.data(), fmt::format_to(line.data(), FMT_COMPILE("{}\n"), probability));
  }
}

std::string Table(const std::vector<Row>& rows, std::string_view indent) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text += indent;
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}", row[i], widths[i] + 2);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string Plain(const std::string& text) {
  std::string escaped = fmt::format("{:?}", text);
  return escaped.size() == text.size() + 2 ? text : escaped;
}

std::string Grouped(uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string Events(uint64_t count) { return Grouped(count) + (count == 1 ? " event" : " events"); }

std::string Learned(uint64_t events, uint64_t duplicates) {
  std::string text = "Learned " + Events(events);
  if (duplicates > 0) text += " and skipped " + Grouped(duplicates) + " whose id had been seen";
  return text;
}

std::string Bytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

bool Progress::IsDue() {
  if (!on_terminal_ || seconds() - shown_at_ < kSecondsBetweenUpdates) return false;
  shown_at_ = seconds();
  showing_ = true;
  return true;
}

void Progress::Show(std::string_view line) {
  if (IsDue()) std::cerr << kEraseLine << line;
}

void Progress::Update(uint64_t events, std::optional<double> share) {
  if (!IsDue()) return;
  std::cerr << fmt::format("{}{}{}, {} a second", kEraseLine,
                           share ? fmt::format("{:.0f}%  ", 100 * *share) : "", Events(events),
                           Grouped(static_cast<uint64_t>(events / shown_at_)));
}

void Progress::Clear() {
  if (showing_) std::cerr << kEraseLine;
  showing_ = false;
}

}  // namespace freshet::cli
