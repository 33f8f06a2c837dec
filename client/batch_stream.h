#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/support/slice.h>

#include <deque>
#include <memory>
#include <string>
#include <thread>

#include "client/connection.h"
#include "freshet/batch_writer.h"

namespace freshet {
inline namespace client {

// Delivers batches in order and once each, over as many ObserveStream calls as it takes. Any
// thread may call. After a failure, every call returns it.
class BatchStream {
 public:
  BatchStream(std::shared_ptr<Connection> connection, std::string model,
              const WriterOptions& options);

  // Waits until every batch is acknowledged or the stream has failed.
  ~BatchStream();

  // Queues a batch, once the window has room for it.
  absl::Status Push(v1::Columns columns);

  // Waits for the acknowledgement of every batch pushed so far.
  absl::Status Flush();

  // Flushes and ends the call. No Push may follow.
  absl::Status Close();

  absl::Status status() const;
  WriterProgress progress() const;

 private:
  struct Batch {
    grpc::Slice request;  // Serialised, without `flush`.
    uint64_t events = 0;
    bool flush = false;
  };

  class Call;

  void Run();
  bool AwaitWork();
  void Wake() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Acknowledge(uint64_t batches, uint64_t duplicates, uint64_t version)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<Connection> connection_;
  const std::string model_;
  const WriterOptions options_;

  mutable absl::Mutex mutex_;
  std::deque<Batch> window_ ABSL_GUARDED_BY(mutex_);  // Unacknowledged, oldest first.
  size_t window_bytes_ ABSL_GUARDED_BY(mutex_) = 0;

  // Batches are numbered from 0. Each of these is the number of the first batch that is not...
  uint64_t acknowledged_ ABSL_GUARDED_BY(mutex_) = 0;  // ...acknowledged: the window's first;
  uint64_t doubted_ ABSL_GUARDED_BY(mutex_) = 0;       // ...sent on a call that broke;
  uint64_t awaited_ ABSL_GUARDED_BY(mutex_) = 0;       // ...awaited by Flush;
  uint64_t flagged_ ABSL_GUARDED_BY(mutex_) = 0;       // ...covered by a `flush`.

  WriterProgress progress_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;

  // The thread waits on `events_`, for the network or for the alarm.
  grpc::CompletionQueue events_;
  grpc::Alarm alarm_ ABSL_GUARDED_BY(mutex_);
  bool alarm_set_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace client
}  // namespace freshet
