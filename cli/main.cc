#include <absl/synchronization/mutex.h>

#include "cli/program.h"

int main(int argc, char** argv) {
  // Debian's Abseil has this debugging aid on, which slows every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return freshet::cli::Main(argc, argv);
}
