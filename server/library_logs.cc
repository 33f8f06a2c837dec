#include "server/library_logs.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <mutex>

// Each library had a logging hook of its own, until it moved to Abseil's.
#define FRESHET_PROTOBUF_HAS_HOOK (GOOGLE_PROTOBUF_VERSION < 4022000)
#define FRESHET_GRPC_HAS_HOOK (GRPC_CPP_VERSION_MAJOR < 2 && GRPC_CPP_VERSION_MINOR < 65)

#if !FRESHET_PROTOBUF_HAS_HOOK
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#endif

namespace freshet {
namespace {

std::atomic<bool> library_logs_muted = false;

void PassOn(bool is_error, std::string_view line) {
  // Never destroyed, since gRPC's threads may log while the program exits.
  static spdlog::logger& logger =
      **new std::shared_ptr<spdlog::logger>(spdlog::default_logger()->clone("grpc"));
  if (!library_logs_muted) logger.log(is_error ? spdlog::level::err : spdlog::level::warn, line);
}

void InstallLogHooks() {
#if FRESHET_GRPC_HAS_HOOK
  gpr_set_log_function([](gpr_log_func_args* entry) {
    if (entry->severity == GPR_LOG_SEVERITY_ERROR) PassOn(true, entry->message);
  });
#endif
#if FRESHET_PROTOBUF_HAS_HOOK
  namespace pb = google::protobuf;
  pb::SetLogHandler([](pb::LogLevel level, const char*, int, const std::string& line) {
    if (level >= pb::LOGLEVEL_WARNING) PassOn(level > pb::LOGLEVEL_WARNING, line);
  });
#else
  struct Sink : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      if (entry.log_severity() < absl::LogSeverity::kWarning) return;
      PassOn(entry.log_severity() > absl::LogSeverity::kWarning, entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(new Sink);
#endif
}

}  // namespace

void CaptureLibraryLogs() {
  static std::once_flag once;
  std::call_once(once, InstallLogHooks);
}

void MuteLibraryLogs(bool muted) { library_logs_muted = muted; }

}  // namespace freshet
