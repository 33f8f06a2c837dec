// Sections of the table whose rows are calls, through each interface that has them.
#pragma once

#include <deque>

#include "bench/small_calls.h"
#include "bench/table.h"

namespace freshet::bench {

// The arguments of `freshet` for the call of this number, without --server.
using Command = std::function<std::vector<std::string>(size_t number)>;

inline Command FixedCommand(const std::vector<std::string>& arguments) {
  return [arguments](size_t) { return arguments; };
}

struct Operation {
  std::string feature, input;
  Calls calls;  // For gRPC, and as JSON for HTTP.

  // The same through the C++ client and the CLI, where they are measured.
  Call client = {};
  Command command = {};

  size_t events = 1;       // In a call.
  bool learns = false;     // Whether to check that the server learned them.
  size_t connections = 1;  // If over 1, each has one call in flight.
  double least_rate = 0;   // The goal over gRPC, as a share of Ping's.
  bool alone = false;      // One call at a time, and not 128.

  // For calls that cannot be repeated: readies that many, and returns them in place of `calls`.
  std::function<absl::StatusOr<Calls>(size_t count)> renew = {};
};

// Predict and Observe, with `client`'s connection.
absl::StatusOr<std::vector<Operation>> EventOperations(const Client& client, const Traffic& traffic,
                                                       const std::string& input);

// Measures each operation as fast as it will go, and then its latency at a fixed rate. A row's peer
// is an empty call through the same interface, with as many in flight. The client has no Ping, so
// gRPC's stands in, from as many threads. The CLI's is `model show`.
class CallTable {
 public:
  // `seconds` is the length of each measurement at a scale of 1.
  CallTable(const Settings& settings, const Target& target, double seconds);

  absl::Status Add(Operation operation);
  absl::Status Print(const std::string& title) const;

 private:
  enum class Interface { kGrpc, kHttp, kClient, kCli };

  struct Subject {
    Operation operation;
    Calls http;
  };

  absl::StatusOr<Subject*> Keep(Operation operation);
  Entry EntryOf(Subject& subject, Interface interface) const;
  absl::StatusOr<size_t> PeerOf(const Operation& operation, Interface interface);
  Call CallOf(const Subject& subject, Interface interface) const;
  absl::StatusOr<LoadRun> Saturate(const Subject& subject, Interface interface) const;
  absl::StatusOr<Figures> Measure(Subject& subject, Interface interface) const;

  const Settings& settings_;
  const Target& target_;
  const double seconds_;
  std::deque<Subject> subjects_;
  std::map<std::pair<Interface, std::string>, size_t> peers_;
  Table table_;
};

}  // namespace freshet::bench
