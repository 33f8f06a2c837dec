// The server's log: one line on stderr for each record, with its time, level, source and message.
// No record may hold a feature's value, so the errors of calls are answered and never logged.
#pragma once

#include <string>
#include <string_view>

namespace freshet::cli {

struct LogOptions {
  std::string format = "text";  // Or "json".
  std::string level = "info";   // Or "debug", "warning" or "error".
};

// Sets up spdlog's default logger, and has gRPC's lines go through it. Call it once, before gRPC
// is used.
void StartLogging(const LogOptions& options);

// Says why the program is about to exit: as a record if the log is JSON, and else plainly.
void ReportFailure(std::string_view message);

}  // namespace freshet::cli
