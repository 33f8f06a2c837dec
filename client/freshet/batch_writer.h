// Teaches a model many events a second, each exactly once.
//
//   freshet::BatchWriter writer(client);
//   absl::Status status = writer.Add({{"origin", "Oslo"}, {"kg", 2.5}}, true);  // Many times.
//   status = writer.Close();
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "freshet/client.h"
#include "freshet/column_builder.h"

namespace freshet {
inline namespace client {

struct WriterOptions {
  // How long an event given to Add waits for its batch to fill.
  absl::Duration linger = absl::Milliseconds(50);

  // The most that is kept unacknowledged; beyond it, Add and Write wait. A retry is recognised
  // only while the model remembers its id, so keep `window_batches`, summed over a model's
  // writers, within the model's `id_window`.
  size_t window_bytes = size_t{128} << 20;
  size_t window_batches = 1024;
};

struct WriterProgress {
  // The events that the server has acknowledged: always the first ones written.
  uint64_t acknowledged = 0;

  // How many of those were skipped because their own id had been seen. Events acknowledged along
  // with a resent batch are not counted, since the first sending may be what the server saw.
  uint64_t duplicates = 0;

  // The next events after those, which were sent on a stream that broke. They may have been
  // learned. Once the writer has failed, no event after them has been or will be.
  uint64_t in_doubt = 0;

  // The model's version at the last acknowledgement.
  uint64_t version = 0;
};

// Sends batches in order from a thread of its own, and keeps each until it is acknowledged. When
// the stream breaks it reconnects and sends them again under the same ids. Any thread may call.
//
// The writer fails for good if the server refuses a batch, or acknowledges nothing for
// ClientOptions::retry_budget after a failure. Every call then returns that error.
class BatchWriter {
 public:
  explicit BatchWriter(const Client& client, const WriterOptions& options = {});

  // Closes the writer. If that is the first call of Close and fails, it says so on stderr.
  ~BatchWriter();

  // Queues one event. A bad event is refused at once, and the writer carries on.
  absl::Status Add(const Features& features, bool label, const EventOptions& options = {});

  // The fast way: takes the events of `batch`, which all need labels, and queues them at once.
  absl::Status Write(ColumnBuilder& batch);

  // Waits until everything queued so far is acknowledged.
  absl::Status Flush();

  // Flushes and ends the stream. The writer then takes no more events.
  absl::Status Close();

  WriterProgress progress() const;

 private:
  class Impl;
  const std::unique_ptr<Impl> impl_;
};

}  // namespace client
}  // namespace freshet
