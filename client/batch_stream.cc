#include "client/batch_stream.h"

#include <fmt/format.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <array>

#include "client/unique_id.h"

namespace freshet {
inline namespace client {
namespace {

// Their addresses tell the events of a completion queue apart.
char woken, written, received, finished;

grpc::Slice Serialize(const v1::ObserveBatchRequest& request) {
  grpc_slice slice = grpc_slice_malloc(request.ByteSizeLong());
  request.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(slice));
  return {slice, grpc::Slice::STEAL_REF};
}

// Messages laid end to end merge, so `flush` can be added without touching the batch.
grpc::ByteBuffer Message(const grpc::Slice& request, bool flush) {
  v1::ObserveBatchRequest ending;
  ending.set_flush(true);
  const std::array<grpc::Slice, 2> parts = {request, Serialize(ending)};
  return {parts.data(), flush ? parts.size() : 1};
}

}  // namespace

// One ObserveStream call, which starts from the oldest unacknowledged batch.
class BatchStream::Call {
 public:
  explicit Call(BatchStream& stream) : stream_(stream), connection_(*stream.connection_) {}

  // Returns when the call has ended: OK if all that it sent was acknowledged.
  absl::Status Run() {
    const auto node = connection_.Prepare(context_, absl::InfiniteFuture());
    if (!node.ok()) return node.status();
    node_ = *node;
    call_ = grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::ObserveStreamResponse>(node_->channel)
                .PrepareCall(&context_, "/freshet.v1.Freshet/ObserveStream", &stream_.events_);
    call_->StartCall(&written);
    call_->Read(&incoming_, &received);
    while (reading_ || writing_) Step();
    grpc::Status ending;
    call_->Finish(&ending, &finished);
    while (!finished_) Step();
    return Conclude(ending);
  }

  bool made_progress() const { return totals_.batches() > 0; }

 private:
  // Starts the next write, if there is one to start, and handles one event.
  void Step() {
    {
      const absl::MutexLock lock(&stream_.mutex_);
      if (reading_ && !writing_ && !writes_done_) WriteNext();
      if (stream_.window_.empty() && !writes_done_) {
        deadline_ = absl::InfiniteFuture();
      } else if (deadline_ == absl::InfiniteFuture()) {
        deadline_ = absl::Now() + connection_.options().timeout;
      }
    }
    void* event = nullptr;
    bool ok = false;
    if (stream_.events_.AsyncNext(&event, &ok, absl::ToChronoTime(deadline_)) !=
        grpc::CompletionQueue::GOT_EVENT) {
      Abandon(connection_.Explain(*node_, {grpc::StatusCode::DEADLINE_EXCEEDED, ""}));
    } else if (event == &written) {
      writing_ = false;
      writes_done_ |= !ok;
    } else if (event == &received) {
      reading_ = ok;
      if (ok) OnAcknowledgement();
    } else if (event == &finished) {
      finished_ = true;
    } else {
      const absl::MutexLock lock(&stream_.mutex_);
      stream_.alarm_set_ = false;
    }
  }

  void WriteNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(stream_.mutex_) {
    const size_t index = sent_ - totals_.batches();
    const uint64_t number = stream_.acknowledged_ + index;
    if (index < stream_.window_.size()) {
      const Batch& batch = stream_.window_[index];
      const bool flush = batch.flush || number + 1 == stream_.awaited_;
      if (flush) flushed_ = number + 1;
      call_->Write(Message(batch.request, flush), &written);
      ++sent_;
      writing_ = true;
    } else if (stream_.closing_ || stream_.awaited_ > std::max(flushed_, stream_.acknowledged_)) {
      // A flush that comes after its batch has left ends the call, which the server acknowledges.
      call_->WritesDone(&written);
      writing_ = writes_done_ = true;
    }
  }

  void OnAcknowledgement() {
    if (incoming_.batches() > sent_) {
      Abandon(absl::InternalError("the server acknowledged a batch that was not sent"));
    } else if (incoming_.batches() > totals_.batches()) {
      const absl::MutexLock lock(&stream_.mutex_);
      stream_.Acknowledge(incoming_.batches() - totals_.batches(),
                          incoming_.duplicates() - totals_.duplicates(), incoming_.version());
      totals_ = incoming_;
      deadline_ = absl::InfiniteFuture();
    }
    call_->Read(&incoming_, &received);
  }

  void Abandon(const absl::Status& reason) {
    abandoned_.Update(reason);
    deadline_ = absl::InfiniteFuture();
    context_.TryCancel();
  }

  absl::Status Conclude(const grpc::Status& ending) {
    const absl::MutexLock lock(&stream_.mutex_);
    const uint64_t unanswered = sent_ - totals_.batches();
    // With nothing outstanding it does not matter why the call ended.
    if (unanswered == 0 && made_progress()) return absl::OkStatus();
    absl::Status status = abandoned_;
    status.Update(connection_.Explain(*node_, ending));
    status.Update(absl::UnavailableError("the server ended the stream early"));

    if (OutcomeUnknown(status) || absl::IsInternal(status)) {
      stream_.doubted_ = std::max(stream_.doubted_, stream_.acknowledged_ + unanswered);
    } else if (absl::IsInvalidArgument(status)) {
      // The server counts events from the start of the batch that it refused.
      status = absl::InvalidArgumentError(
          fmt::format("the server refused the batch that follows the first {} events: {}",
                      stream_.progress_.acknowledged, std::string(status.message())));
    }
    return status;
  }

  BatchStream& stream_;
  Connection& connection_;
  Connection::Node* node_ = nullptr;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<grpc::ByteBuffer, v1::ObserveStreamResponse>> call_;
  v1::ObserveStreamResponse incoming_;
  v1::ObserveStreamResponse totals_;
  uint64_t sent_ = 0;     // Batches, on this call.
  uint64_t flushed_ = 0;  // The number of the batch after the last one sent with `flush`.
  absl::Time deadline_ = absl::InfiniteFuture();  // For the next acknowledgement.
  absl::Status abandoned_;
  bool reading_ = true;
  bool writing_ = true;
  bool writes_done_ = false;
  bool finished_ = false;
};

BatchStream::BatchStream(std::shared_ptr<Connection> connection, std::string model,
                         const WriterOptions& options)
    : connection_(std::move(connection)),
      model_(std::move(model)),
      options_(options),
      thread_([this] { Run(); }) {}

BatchStream::~BatchStream() {
  Close().IgnoreError();
  thread_.join();
  events_.Shutdown();
  void* event = nullptr;
  for (bool ok = false; events_.Next(&event, &ok);) {
  }
}

absl::Status BatchStream::Push(v1::Columns columns) {
  v1::ObserveBatchRequest request;
  request.set_model(model_);
  request.set_batch_id(UniqueId());
  *request.mutable_columns() = std::move(columns);
  Batch batch = {Serialize(request), request.columns().size()};

  const absl::MutexLock lock(&mutex_);
  const auto can_go_on = [&] {
    return !status_.ok() || window_.empty() ||
           (window_.size() < options_.window_batches &&
            window_bytes_ + batch.request.size() <= options_.window_bytes);
  };
  mutex_.Await(absl::Condition(&can_go_on));
  if (!status_.ok()) return status_;
  window_bytes_ += batch.request.size();
  window_.push_back(std::move(batch));

  // Asks for an acknowledgement every half window, so that it arrives before the window fills.
  const size_t first = std::max(flagged_, acknowledged_) - acknowledged_;
  size_t bytes = 0;
  for (size_t i = first; i < window_.size(); ++i) bytes += window_[i].request.size();
  if (bytes >= options_.window_bytes / 2 || window_.size() - first >= options_.window_batches / 2) {
    window_.back().flush = true;
    flagged_ = acknowledged_ + window_.size();
  }
  Wake();
  return absl::OkStatus();
}

absl::Status BatchStream::Flush() {
  const absl::MutexLock lock(&mutex_);
  const uint64_t target = awaited_ = acknowledged_ + window_.size();
  Wake();
  const auto settled = [&] { return !status_.ok() || acknowledged_ >= target; };
  mutex_.Await(absl::Condition(&settled));
  return status_;
}

absl::Status BatchStream::Close() {
  {
    const absl::MutexLock lock(&mutex_);
    closing_ = true;
  }
  return Flush();
}

absl::Status BatchStream::status() const {
  const absl::MutexLock lock(&mutex_);
  return status_;
}

WriterProgress BatchStream::progress() const {
  const absl::MutexLock lock(&mutex_);
  WriterProgress progress = progress_;
  for (size_t i = 0; acknowledged_ + i < doubted_; ++i) progress.in_doubt += window_[i].events;
  return progress;
}

void BatchStream::Run() {
  Retrier retrier(*connection_, connection_->options().retry_budget);
  while (AwaitWork()) {
    Call call(*this);
    const absl::Status status = call.Run();
    if (call.made_progress()) retrier.Reset();
    if (!status.ok() && !retrier.BackOff(status)) {
      const absl::MutexLock lock(&mutex_);
      status_ = status;
      return;
    }
  }
}

// Returns false once the stream is closed and empty.
bool BatchStream::AwaitWork() {
  const absl::MutexLock lock(&mutex_);
  const auto ready = [&] { return closing_ || !window_.empty(); };
  mutex_.Await(absl::Condition(&ready));
  return !window_.empty();
}

void BatchStream::Wake() {
  if (!std::exchange(alarm_set_, true)) {
    alarm_.Set(&events_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &woken);
  }
}

void BatchStream::Acknowledge(uint64_t batches, uint64_t duplicates, uint64_t version) {
  if (acknowledged_ >= doubted_) progress_.duplicates += duplicates;
  progress_.version = version;
  acknowledged_ += batches;
  for (; batches > 0; --batches) {
    progress_.acknowledged += window_.front().events;
    window_bytes_ -= window_.front().request.size();
    window_.pop_front();
  }
}

}  // namespace client
}  // namespace freshet
