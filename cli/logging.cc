#include "cli/logging.h"

#include <absl/time/time.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unicode/unistr.h>

#include <iostream>

#include "server/json.h"
#include "server/library_logs.h"

namespace freshet::cli {
namespace {

bool log_is_json = false;

// Bytes that are not UTF-8, as a path may have, become U+FFFD.
std::string AsUtf8(spdlog::string_view_t bytes) {
  std::string text;
  icu::UnicodeString::fromUTF8({bytes.data(), static_cast<int32_t>(bytes.size())})
      .toUTF8String(text);
  return text;
}

std::string WithoutControls(std::string_view text) {
  std::string line;
  for (const unsigned char c : text) {
    line += c < ' ' || c == 0x7f ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return line;
}

class RecordFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& record, spdlog::memory_buf_t& out) override {
    const std::string time = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(record.time),
                                              absl::UTCTimeZone());
    const spdlog::string_view_t level = spdlog::level::to_string_view(record.level);
    const std::string message = AsUtf8(record.payload);
    if (log_is_json) {
      fmt::format_to(fmt::appender(out),
                     R"({{"time": "{}", "level": "{}", "source": "{}", "message": {}}})", time,
                     level, record.logger_name, ToJson(message));
    } else {
      fmt::format_to(fmt::appender(out), "{} {} {}: {}", time, level, record.logger_name,
                     WithoutControls(message));
    }
    out.push_back('\n');
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<RecordFormatter>(); }
};

}  // namespace

void StartLogging(const LogOptions& options) {
  log_is_json = options.format == "json";
  spdlog::set_default_logger(spdlog::stderr_logger_mt("freshet"));
  spdlog::set_formatter(std::make_unique<RecordFormatter>());
  spdlog::set_level(spdlog::level::from_str(options.level));
  CaptureLibraryLogs();
}

void ReportFailure(std::string_view message) {
  if (log_is_json) return spdlog::error("{}", message);
  std::cerr << "freshet: " << message << "\n";
}

}  // namespace freshet::cli
