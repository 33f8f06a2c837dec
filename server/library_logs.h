// What gRPC and Protobuf log by themselves.
#pragma once

namespace freshet {

// From now on, passes their warnings and errors to spdlog's default logger, under the name "grpc".
// Their other lines are dropped, because their traces show the bytes of calls.
void CaptureLibraryLogs();

// Drops all that is captured, for as long as the caller has a plainer message of its own.
void MuteLibraryLogs(bool muted);

}  // namespace freshet
