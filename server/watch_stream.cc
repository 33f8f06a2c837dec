// WatchConvergence. It polls the model and has at most one message in flight, so a slow reader
// costs the learner nothing and skips to the latest figures.

#include "server/grpc_calls.h"
#include "server/handlers.h"

namespace freshet {
namespace {

using Time = ThreadPool::Time;

class Watch final : public GrpcStream<Watch, grpc::ServerWriteReactor<v1::Convergence>> {
 public:
  Watch(Backend& backend, const v1::WatchConvergenceRequest& request)
      : GrpcStream(backend),
        name_(request.model()),
        curve_window_(request.curve_window()),
        seconds_(request.interval_seconds() == 0 ? 1 : request.interval_seconds()) {}

  void Start() {
    if (seconds_ >= 0.05 && seconds_ <= 3600) return PollAt(Time::clock::now());
    End(InvalidArgument("interval_seconds is {}; it must be from 0.05 to 3600", seconds_));
  }

  void Drain() override { End(ServerStopping()); }
  void OnCancel() override { End(absl::CancelledError()); }

  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    if (!ok) end_.Update(absl::CancelledError());
    FinishIfEnded();
  }

 private:
  void End(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    end_.Update(status);
    FinishIfEnded();
  }

  void FinishIfEnded() {
    if (!end_.ok() && !writing_ && !std::exchange(finished_, true)) Finish(ToGrpc(end_));
  }

  void PollAt(Time time) {
    backend_.workers.PostAt(time, [self = shared_from_this()] { self->Poll(); });
  }

  // Runs at least once a second, so that an ended stream is soon let go of.
  void Poll() {
    const std::lock_guard lock(mutex_);
    if (!end_.ok()) return;
    const Time now = Time::clock::now();
    if (!writing_ && now >= due_) {
      due_ =
          now + std::chrono::duration_cast<Time::duration>(std::chrono::duration<double>(seconds_));
      end_.Update(SendIfChanged());
      FinishIfEnded();
    }
    PollAt(std::clamp(due_, now + std::chrono::milliseconds(50), now + std::chrono::seconds(1)));
  }

  absl::Status SendIfChanged() {
    ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, backend_.models.Find(name_));
    ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live->Current());
    ASSIGN_OR_RETURN(const Metrics metrics, live->Report(curve_window_));
    // With no new event, labels may have stopped, or the settings may have changed.
    if (model == model_sent_.lock() && metrics.events == message_.events() &&
        static_cast<int>(metrics.state) == message_.state() &&
        metrics.advice == message_.advice() && metrics.window_events == message_.window_events() &&
        std::ssize(metrics.segments) == message_.segments_size()) {
      return absl::OkStatus();
    }
    model_sent_ = model;
    Describe(metrics, message_);
    writing_ = true;
    StartWrite(&message_);
    return absl::OkStatus();
  }

  const std::string name_;
  const uint32_t curve_window_;
  const double seconds_;

  std::mutex mutex_;  // For what follows.
  v1::Convergence message_;
  std::weak_ptr<const Model> model_sent_;
  Time due_;
  bool writing_ = false, finished_ = false;
  absl::Status end_;
};

}  // namespace

grpc::ServerWriteReactor<v1::Convergence>* OpenWatch(Backend& backend,
                                                     grpc::CallbackServerContext& context,
                                                     const v1::WatchConvergenceRequest& request) {
  return Watch::Open(backend, context, Role::kPredict, request);
}

}  // namespace freshet
