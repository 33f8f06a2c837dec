#include <absl/synchronization/mutex.h>
#include <malloc.h>

#include "cli/program.h"

int main(int argc, char** argv) {
  // Debian's Abseil has this debugging aid on, which slows every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Messages come and go by the megabyte. Returning their memory to the kernel each time would
  // cost a tenth of a stream's speed, so a server does it every few seconds instead.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  return freshet::cli::Main(argc, argv);
}
