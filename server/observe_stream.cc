// ObserveStream, as a pipeline: the network fills an inbox, a worker decodes it, and the model's
// learner learns and acknowledges. Each stage stops while the next has enough waiting, which
// through HTTP/2 flow control slows the sender.

#include <deque>
#include <optional>

#include "server/grpc_calls.h"
#include "server/handlers.h"

namespace freshet {
namespace {

constexpr size_t kEnoughWaiting = 2 << 20;  // Bytes, per stage.
constexpr size_t kMostSpareBytes = 8 << 20;

class ObserveStream final
    : public GrpcStream<ObserveStream,
                        grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>> {
 public:
  explicit ObserveStream(Backend& backend) : GrpcStream(backend) {}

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
      const absl::Status room = Hold(held, kParsedPerWireByte * incoming_.Length());
      if (!room.ok()) return EndInput(room);
      inbox_bytes_ += held.bytes() / kParsedPerWireByte;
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

  bool MayDecode() const { return !inbox_.empty() && learner_bytes_ < kEnoughWaiting; }

  // Starts whatever can start now.
  void Advance() {
    if (finished_) return;
    if (!learn_error_.ok()) {
      EndInput(learn_error_);
      inbox_.clear();
    }
    if (!reading_ && !input_end_.has_value() && inbox_bytes_ < kEnoughWaiting) {
      reading_ = true;
      StartRead(&incoming_);
    }
    if (!decoding_ && MayDecode()) {
      decoding_ = true;
      backend_.workers.Post([self = shared_from_this()] { self->DecodeNext(); });
    }
    if (!writing_ && !client_gone_ && totals_.batches() > batches_told_) {
      writing_ = true;
      batches_told_ = totals_.batches();
      outgoing_ = Serialise(totals_);
      StartWrite(&outgoing_);
    }
    if (!input_end_.has_value() || decoding_ || !inbox_.empty()) return;
    if (unacknowledged_ > 0) {
      if (!std::exchange(hurried_, true)) model_->Hurry();
    } else if (!writing_) {
      finished_ = true;
      Finish(ToGrpc(learn_error_.ok() ? *input_end_ : learn_error_));
    }
  }

  void DecodeNext() {
    std::optional<Received> received;
    std::shared_ptr<Decoded> decoded;
    Change([&] {
      if (inbox_.empty()) return;
      received.emplace(std::move(inbox_.front()));
      inbox_.pop_front();
      inbox_bytes_ -= received->held.bytes() / kParsedPerWireByte;
      decoded = spare_ != nullptr ? std::move(spare_) : std::make_shared<Decoded>();
    });
    const absl::Status status =
        received.has_value() ? Submit(*received, decoded) : absl::OkStatus();
    Change([&] {
      decoding_ = false;
      if (status.ok()) return;
      input_end_ = Annotate(status, fmt::format("batch {}", batches_decoded_));
      inbox_.clear();
    });
  }

  absl::Status Submit(Received& received, const std::shared_ptr<Decoded>& decoded) {
    RETURN_IF_ERROR(Parse(received.bytes, request_));
    if (model_ == nullptr) {
      ASSIGN_OR_RETURN(model_, backend_.models.Find(request_.model()));
    } else if (!request_.model().empty() && request_.model() != model_->name()) {
      return InvalidArgument("it names model {} in a stream for model {}; open a stream for each",
                             Quoted(request_.model()), Quoted(model_->name()));
    }
    RETURN_IF_ERROR(BuildBatch(*model_, request_, decoded->batch));
    RETURN_IF_ERROR(Hold(received.held, decoded->batch.bytes()));
    decoded->held = std::move(received.held);

    LiveModel::Write write;
    write.batch = &decoded->batch;
    write.urgent = request_.flush();
    write.series_failed = &series_failed_;
    write.batch_released = [self = shared_from_this(), owned = decoded]() mutable {
      self->Release(std::move(owned));
    };
    write.done = [self = shared_from_this(), events = decoded->batch.size()](const auto& learned) {
      self->Acknowledge(events, learned);
    };
    if (received.bytes.Length() > kEnoughWaiting) request_ = {};  // Else its memory is reused.
    Change([&] {
      learner_bytes_ += decoded->held.bytes();
      ++unacknowledged_;
    });
    ++batches_decoded_;
    model_->Observe(std::move(write));
    return absl::OkStatus();
  }

  void Release(std::shared_ptr<Decoded> decoded) {
    Change([&] {
      learner_bytes_ -= decoded->held.bytes();
      decoded->held.Force(0);
      if (decoded->batch.bytes() <= kMostSpareBytes) spare_ = std::move(decoded);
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

  // The decoding task's, while `decoding_`.
  v1::ObserveBatchRequest request_;
  std::shared_ptr<LiveModel> model_;
  uint64_t batches_decoded_ = 0;

  bool series_failed_ = false;  // The learner's.

  std::mutex mutex_;  // For what follows.
  bool reading_ = true, decoding_ = false, writing_ = false;
  bool hurried_ = false, client_gone_ = false, finished_ = false;
  grpc::ByteBuffer incoming_, outgoing_;
  std::deque<Received> inbox_;
  std::shared_ptr<Decoded> spare_;
  size_t inbox_bytes_ = 0, learner_bytes_ = 0, unacknowledged_ = 0;
  v1::ObserveStreamResponse totals_;
  uint64_t batches_told_ = 0;
  std::optional<absl::Status> input_end_;
  absl::Status learn_error_;
};

}  // namespace

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* OpenObserveStream(
    Backend& backend, grpc::CallbackServerContext& context) {
  return ObserveStream::Open(backend, context, Role::kObserve);
}

}  // namespace freshet
