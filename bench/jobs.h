// Whole jobs, timed for the table. Each gives the figures of table.h.
#pragma once

#include "bench/table.h"
#include "bench/target.h"

namespace freshet::bench {

// A run of `freshet` that works through `events` events, with its peak memory, and its loss if it
// prints one as JSON.
Job CommandJob(const std::vector<std::string>& arguments, size_t events);

// Teaches a server's default model, and returns how many seconds that took.
using Sender = std::function<absl::StatusOr<double>(const Target&)>;

// Sends `batches`, which must outlive the result, down one ObserveStream.
Sender StreamOf(const std::vector<std::string>& batches);

// Teaches a new server, which must then have learned `events` events. Gives its peak memory.
Job TeachJob(const Sender& send, size_t events, const std::vector<std::string>& flags = {},
             const v1::ModelConfig& config = {});

// These count the features of the default model of `target`, which must outlive the result.
Job SnapshotJob(const Target& target);  // Teaches one event first.
Job ExportJob(const Target& target, bool through_cli);
Job RestartJob(Target& target);     // From exec to ready, after a clean stop.
Job CopyJob(const Target& target);  // `cp` of the newest snapshot.

}  // namespace freshet::bench
