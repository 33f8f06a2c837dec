// A section of the table of features: rows that are measured in turn, each beside a peer.
#pragma once

#include <optional>

#include "bench/cases.h"
#include "bench/measure.h"

namespace freshet::bench {

// Measures any of these figures:
//   rate            events, calls or features a second, as fast as they will go
//   seconds         the time of a whole job
//   offered, timed  the calls a second at which latency was measured, and how many it counts
//   p50, p99        in seconds
//   cpu             the server's seconds for each of what `rate` counts
//   bytes           resident memory
//   loss            mean log loss
using Job = std::function<absl::StatusOr<Figures>()>;

struct Entry {
  std::string feature, interface, input;
  Job job;
  std::optional<size_t> peer = {};  // A result of Table::Add.

  // Goals, as multiples of the peer's figures. 0 is none.
  double least_rate = 0;
  double most_p99 = 0;
};

class Table {
 public:
  size_t Add(Entry entry);

  // Runs the jobs as Interleave does, and prints the columns that any of them measured.
  absl::Status Print(const Settings& settings, const std::string& title) const;

 private:
  std::vector<Entry> entries_;
};

// The figures of latencies, in seconds, at a rate of calls.
Figures LatencyFigures(const std::vector<double>& latencies, double offered);

}  // namespace freshet::bench
