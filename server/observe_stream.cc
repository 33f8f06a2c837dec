// ObserveStream, as a pipeline: the network fills an inbox, a worker decodes it, and the model's
// learner learns and acknowledges. Each stage stops while the next has enough waiting, which
// through HTTP/2 flow control slows the sender. Where another node learns the model, a stream to
// that node takes the place of the last two stages.

#include <deque>
#include <optional>

#include "core/base/courtesy.h"
#include "server/grpc_calls.h"
#include "server/handlers.h"
#include "server/placement.h"

namespace freshet {
namespace {

constexpr int kBatchesPerTurn = 32;
constexpr size_t kEnoughBytes = 8 << 20;
constexpr size_t kMostReusedBytes = 4 << 20;

// What waits for one stage. Enough is a few batches, or more if they are small.
struct Waiting {
  bool enough() const { return batches >= 3 && bytes >= kEnoughBytes; }

  // A stage that has stopped starts again only now, and so is woken less often.
  bool running_low() const { return batches < 2 || bytes < kEnoughBytes / 2; }

  void Add(const Charge& held) {
    ++batches;
    bytes += held.bytes();
  }
  void Remove(const Charge& held) {
    --batches;
    bytes -= held.bytes();
  }

  size_t batches = 0, bytes = 0;
};

class ObserveStream final
    : public GrpcStream<ObserveStream,
                        grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>> {
 public:
  ObserveStream(Backend& backend, grpc::CallbackServerContext* context)
      : GrpcStream(backend), context_(*context) {}

  void Start() {
    Change([&] { reading_ = false; });
  }

  void Drain() override {
    Change([&] { EndInput(ServerStopping()); });
  }

  void OnReadDone(bool ok) override {
    Change([&] {
      reading_ = false;
      if (!ok) return EndInput(absl::OkStatus());
      if (input_end_.has_value()) return;
      Charge held(&backend_.pending);
      const absl::Status room = Hold(held, kParsedPerWireByte * incoming_.Length(), ShareAllowed());
      if (!room.ok()) return EndInput(room);
      for_worker_.Add(held);
      inbox_.push_back({{}, std::move(held)});
      inbox_.back().bytes.Swap(&incoming_);
    });
  }

  void OnWriteDone(bool ok) override {
    Change([&] {
      writing_ = false;
      if (!ok) client_gone_ = true;
      if (!ok) EndInput(absl::CancelledError());
    });
  }

 private:
  struct Received {
    grpc::ByteBuffer bytes;
    Charge held;
  };
  struct Decoded {
    Batch batch;
    Charge held;
  };

  // Every change of state goes through here.
  template <typename Function>
  void Change(Function change) {
    const std::lock_guard lock(mutex_);
    change();
    Advance();
  }

  // No more will be read. The stream ends with `status` once all before it is acknowledged.
  void EndInput(const absl::Status& status) {
    if (!input_end_.has_value()) input_end_ = status;
  }

  bool Idle() const { return for_worker_.batches + for_learner_.batches == 0 && !decoding_; }

  // While memory for waiting calls is short, a stream holds one batch at a time.
  bool Crowded() const { return backend_.pending.used() > backend_.pending.limit() / 2; }

  // What a stream has read ahead is not refused merely because of its own earlier batches.
  double ShareAllowed() const { return Idle() ? 1 : 2; }

  bool MayRead() const { return Idle() || !(for_worker_.enough() || Crowded()); }
  bool MayDecode() const {
    return !inbox_.empty() && (for_learner_.batches == 0 || !(for_learner_.enough() || Crowded()));
  }

  // Starts whatever can start now.
  void Advance() {
    if (finished_) return;
    if (!learn_error_.ok()) {
      EndInput(learn_error_);
      inbox_.clear();
    }
    if (!reading_ && !input_end_.has_value() && MayRead()) {
      reading_ = true;
      StartRead(&incoming_);
    }
    if (!decoding_ && MayDecode() && for_learner_.running_low()) {
      decoding_ = true;
      backend_.decoders.Post(
          [self = shared_from_this()] { self->placed_ ? self->Decode() : self->FindLearner(); });
    }
    if (!writing_ && !client_gone_ && totals_.batches() > batches_told_) {
      writing_ = true;
      batches_told_ = totals_.batches();
      outgoing_ = Serialise(totals_);
      StartWrite(&outgoing_);
    }
    if (Idle() && unacknowledged_ == 0) spares_.clear();
    if (!input_end_.has_value() || decoding_ || !inbox_.empty()) return;
    if (upstream_ != nullptr) {
      upstream_->Close();
    } else if (unacknowledged_ > 0) {
      if (!std::exchange(hurried_, true)) model_->Hurry();
    } else if (!writing_) {
      finished_ = true;
      Finish(Ending(backend_, context_, learn_error_.ok() ? *input_end_ : learn_error_));
    }
  }

  // The first batch names the model.
  void FindLearner() {
    Parsed<v1::ObserveBatchRequest> first;
    first.Parse(FirstBatch()).IgnoreError();  // It is refused where it is decoded.
    const Need need{
        .model = first.message().model(), .needs = Needs::kLearner, .caller = CallerOf(context_)};
    Place(backend_, std::make_shared<const Need>(need),
          [self = shared_from_this(), name = need.model](const absl::StatusOr<Peer>& peer) {
            self->Change([&] {
              self->placed_ = true;
              self->decoding_ = false;
              self->learn_error_ = peer.status();
              if (peer.ok() && !peer->address.empty()) self->OpenUpstream(*peer, name);
            });
          });
  }

  const grpc::ByteBuffer& FirstBatch() {
    const std::lock_guard lock(mutex_);
    return inbox_.front().bytes;
  }

  void OpenUpstream(const Peer& peer, const std::string& name) {
    Peers::Upstream::Listener listener;
    listener.acknowledged = [self = shared_from_this()](const v1::ObserveStreamResponse& totals) {
      self->Change([&] { self->totals_ = totals; });
    };
    listener.ended = [self = shared_from_this(), name](const Peers::Outcome& outcome) {
      self->backend_.models.cluster()->WhenCopied(name, outcome.written, [self, outcome] {
        self->Change([&] {
          self->upstream_ = nullptr;
          self->learn_error_ = outcome.status;
        });
      });
    };
    upstream_ = backend_.peers->OpenStream(peer, CallerOf(context_), std::move(listener));
  }

  // Takes a turn at the inbox. Staying on one thread spares the scheduler, and the caches.
  void Decode() {
    std::unique_lock lock(mutex_);
    for (int turn = 0; turn < kBatchesPerTurn && MayDecode(); ++turn) {
      Received received = std::move(inbox_.front());
      inbox_.pop_front();
      for_worker_.Remove(received.held);
      if (spares_.empty()) spares_.push_back(std::make_shared<Decoded>());
      const std::shared_ptr<Decoded> decoded = std::move(spares_.back());
      spares_.pop_back();
      const std::shared_ptr<Peers::Upstream> upstream = upstream_;
      Advance();

      lock.unlock();
      const absl::Status status =
          upstream != nullptr ? PassOn(*upstream, received, decoded) : Submit(received, decoded);
      GiveWay();
      lock.lock();
      if (!status.ok()) {
        input_end_ = Annotate(status, fmt::format("batch {}", batches_decoded_));
        inbox_.clear();
      }
    }
    decoding_ = false;
    Advance();
  }

  absl::Status PassOn(Peers::Upstream& upstream, Received& received,
                      const std::shared_ptr<Decoded>& place) {
    place->held = std::move(received.held);
    Change([&] { for_learner_.Add(place->held); });
    upstream.Send(received.bytes, [self = shared_from_this(), place] { self->Release(place); });
    return absl::OkStatus();
  }

  absl::Status Submit(Received& received, const std::shared_ptr<Decoded>& decoded) {
    Parsed<v1::ObserveBatchRequest> parsed;
    RETURN_IF_ERROR(parsed.Parse(received.bytes));
    const v1::ObserveBatchRequest& request = parsed.message();
    if (model_ == nullptr) {
      ASSIGN_OR_RETURN(model_, backend_.models.Find(request.model()));
    } else if (!request.model().empty() && request.model() != model_->name()) {
      return InvalidArgument("it names model {} in a stream for model {}; open a stream for each",
                             Quoted(request.model()), Quoted(model_->name()));
    }
    RETURN_IF_ERROR(BuildBatch(*model_, request, decoded->batch));
    RETURN_IF_ERROR(Hold(received.held, decoded->batch.bytes(), /*share=*/2));
    decoded->held = std::move(received.held);

    LiveModel::Write write;
    write.batch = &decoded->batch;
    write.urgent = request.flush();
    write.series_failed = &series_failed_;
    write.batch_released = [self = shared_from_this(), owned = decoded]() mutable {
      self->Release(std::move(owned));
    };
    write.done = [self = shared_from_this(), events = decoded->batch.size()](const auto& learned) {
      self->Acknowledge(events, learned);
    };
    Change([&] {
      for_learner_.Add(decoded->held);
      ++unacknowledged_;
    });
    ++batches_decoded_;
    model_->Observe(std::move(write));
    return absl::OkStatus();
  }

  void Release(std::shared_ptr<Decoded> decoded) {
    Change([&] {
      for_learner_.Remove(decoded->held);
      decoded->held.Force(0);
      if (decoded->batch.bytes() <= kMostReusedBytes) spares_.push_back(std::move(decoded));
    });
  }

  void Acknowledge(size_t events, const absl::StatusOr<Model::Learned>& learned) {
    Change([&] {
      --unacknowledged_;
      if (!learn_error_.ok()) return;
      if (!learned.ok()) {
        learn_error_ = Annotate(learned.status(), fmt::format("batch {}", totals_.batches()));
        return;
      }
      totals_.set_batches(totals_.batches() + 1);
      totals_.set_events(totals_.events() + events);
      totals_.set_duplicates(totals_.duplicates() + learned->duplicates);
      totals_.set_version(learned->version);
    });
  }

  grpc::CallbackServerContext& context_;

  // The decoding task's, while `decoding_`.
  bool placed_ = backend_.peers == nullptr;
  std::shared_ptr<LiveModel> model_;
  uint64_t batches_decoded_ = 0;

  bool series_failed_ = false;  // The learner's.

  std::mutex mutex_;  // For what follows.
  bool reading_ = true, decoding_ = false, writing_ = false;
  bool hurried_ = false, client_gone_ = false, finished_ = false;
  grpc::ByteBuffer incoming_, outgoing_;
  std::deque<Received> inbox_;
  std::vector<std::shared_ptr<Decoded>> spares_;
  Waiting for_worker_, for_learner_;
  size_t unacknowledged_ = 0;
  std::shared_ptr<Peers::Upstream> upstream_;  // Until it has ended.
  v1::ObserveStreamResponse totals_;
  uint64_t batches_told_ = 0;
  std::optional<absl::Status> input_end_;
  absl::Status learn_error_;
};

}  // namespace

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* OpenObserveStream(
    Backend& backend, grpc::CallbackServerContext& context) {
  return ObserveStream::Open(backend, context, Role::kObserve, &context);
}

}  // namespace freshet
