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
};

struct ClosedLoop {
  size_t calls = 0;
  double seconds = 0;
  std::vector<double> latencies;  // In seconds.
};

// Keeps `in_flight` calls open on one connection, starting new ones for `seconds`. Makes at least
// one call.
absl::StatusOr<ClosedLoop> RunClosedLoop(const std::string& address, const Calls& calls,
                                         size_t in_flight, double seconds);

// Starts `rate` calls a second, however slow the answers, for as long as `activity` runs. Returns
// the latencies in seconds of those that began while `counts` held.
absl::StatusOr<std::vector<double>> RunOpenLoop(const std::string& address, const Calls& calls,
                                                double rate,
                                                const std::function<absl::Status()>& activity,
                                                const std::function<bool()>& counts);

// Sends ObserveBatchRequests down one ObserveStream, each with a new id. Returns the seconds until
// the last was acknowledged.
absl::StatusOr<double> RunStream(const std::string& address,
                                 const std::vector<std::string>& batches);

// Returns at the first chunk of an export of the default model, by when a model that had changed
// has been snapshotted.
absl::Status BeginExport(const std::string& address);

}  // namespace freshet::bench
