// Load generators. They send requests serialised beforehand and do not parse the answers, so that
// the server is what is measured. A failed call fails the measurement.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <vector>

namespace freshet::bench {

// The requests for one method, sent in turn and over again.
struct Calls {
  std::string method;  // Such as "Predict".
  std::vector<std::string> requests;

  // Gives each request a new event or batch id as it is sent, like those of the C++ client.
  bool add_ids = false;

  // A closed loop sends each request once, however long that takes.
  bool once = false;
};

struct LoadRun {
  size_t calls = 0;
  double seconds = 0;
  std::vector<double> latencies;  // In seconds.
};

// Whether a closed loop that has been running for `elapsed` of its `seconds` starts another call.
inline bool GoesOn(const Calls& calls, size_t started, double elapsed, double seconds) {
  return calls.once ? started < calls.requests.size() : started == 0 || elapsed < seconds;
}

// Keeps `in_flight` calls open from one thread, starting new ones for `seconds`.
absl::StatusOr<LoadRun> RunClosedLoop(const std::string& address, const Calls& calls,
                                      size_t in_flight, double seconds, size_t connections = 1);

// Makes the call of this number, and waits for its answer. Calls may overlap, unless their numbers
// differ by a multiple of kLanes.
using Call = std::function<absl::Status(size_t number)>;
inline constexpr size_t kLanes = 8;

// Over at least kLanes connections. `calls` must outlive the result.
Call GrpcCall(const std::string& address, const Calls& calls, size_t connections = kLanes);

struct Pace {
  // Whether to make the call of this number.
  std::function<bool(size_t number)> goes_on;

  // Calls a second, each timed from when it was due, however late it began. With 0, each thread
  // calls again as soon as it has an answer.
  double rate = 0;

  size_t threads = kLanes;  // A divisor of kLanes.

  // Whether a call that begins now is among the latencies.
  std::function<bool()> counts = [] { return true; };
};

absl::StatusOr<LoadRun> RunPaced(const Call& call, const Pace& pace);

// Sends ObserveBatchRequests down one ObserveStream, each with a new id. Returns the seconds until
// the last was acknowledged.
absl::StatusOr<double> RunStream(const std::string& address,
                                 const std::vector<std::string>& batches);

// Returns at the first chunk of an export of the default model, by when a model that had changed
// has been snapshotted.
absl::Status BeginExport(const std::string& address);

}  // namespace freshet::bench
