#include "freshet/batch_writer.h"

#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>

#include "client/batch_stream.h"

namespace freshet {
inline namespace client {

// The batch that Add is filling, and the thread that sends it if it stays unfilled.
class BatchWriter::Impl {
 public:
  Impl(const Client& client, const WriterOptions& options)
      : stream_(client.connection_, client.model(), options),
        linger_(options.linger),
        thread_([this] { SendLingering(); }) {}

  ~Impl() {
    const bool unreported = !closed_;
    if (const absl::Status status = Close(); !status.ok() && unreported) {
      std::cerr << "freshet: a BatchWriter lost events: " << status << "\n";
    }
    thread_.join();
  }

  absl::Status Add(const Features& features, bool label, const EventOptions& options) {
    const std::lock_guard lock(mutex_);
    if (absl::Status status = CheckOpen(); !status.ok()) return status;
    if (absl::Status status = filling_.Add(features, label, options); !status.ok()) return status;
    if (filling_.full()) return Send(filling_);
    if (filling_.size() == 1) {
      due_ = absl::Now() + linger_;
      changed_.notify_one();
    }
    return absl::OkStatus();
  }

  absl::Status Write(ColumnBuilder& batch) {
    if (!batch.labeled()) return absl::InvalidArgumentError("every event needs a label");
    const std::lock_guard lock(mutex_);
    absl::Status status = CheckOpen();
    if (status.ok()) status = Send(filling_);
    return status.ok() ? Send(batch) : status;
  }

  absl::Status Flush() {
    if (const std::lock_guard lock(mutex_); !closed_) Send(filling_).IgnoreError();
    return stream_.Flush();
  }

  absl::Status Close() {
    if (const std::lock_guard lock(mutex_); !closed_) {
      Send(filling_).IgnoreError();
      closed_ = true;
      changed_.notify_one();
    }
    return stream_.Close();
  }

  WriterProgress progress() const { return stream_.progress(); }

 private:
  absl::Status CheckOpen() const {
    absl::Status status = stream_.status();
    if (closed_) status.Update(absl::FailedPreconditionError("the writer is closed"));
    return status;
  }

  // The stream keeps an error, so a caller that ignores it leaves it for the next to find.
  absl::Status Send(ColumnBuilder& batch) {
    return batch.size() == 0 ? absl::OkStatus() : stream_.Push(batch.Take());
  }

  void SendLingering() {
    std::unique_lock lock(mutex_);
    while (!closed_) {
      if (filling_.size() == 0) {
        changed_.wait(lock);
      } else if (const absl::Duration left = due_ - absl::Now(); left > absl::ZeroDuration()) {
        changed_.wait_for(lock, absl::ToChronoNanoseconds(std::min(left, absl::Hours(1))));
      } else {
        Send(filling_).IgnoreError();
      }
    }
  }

  BatchStream stream_;
  const absl::Duration linger_;

  std::mutex mutex_;  // Guards the three below. It is held across a push, which keeps the order.
  ColumnBuilder filling_;
  absl::Time due_;
  bool closed_ = false;

  std::condition_variable changed_;
  std::thread thread_;
};

BatchWriter::BatchWriter(const Client& client, const WriterOptions& options)
    : impl_(std::make_unique<Impl>(client, options)) {}

BatchWriter::~BatchWriter() = default;

absl::Status BatchWriter::Add(const Features& features, bool label, const EventOptions& options) {
  return impl_->Add(features, label, options);
}

absl::Status BatchWriter::Write(ColumnBuilder& batch) { return impl_->Write(batch); }
absl::Status BatchWriter::Flush() { return impl_->Flush(); }
absl::Status BatchWriter::Close() { return impl_->Close(); }
WriterProgress BatchWriter::progress() const { return impl_->progress(); }

}  // namespace client
}  // namespace freshet
