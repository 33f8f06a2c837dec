#include "server/peers.h"

#include <absl/strings/numbers.h>
#include <grpcpp/generic/generic_stub.h>

#include <deque>

#include "freshet/v1/freshet.grpc.pb.h"
#include "server/grpc_calls.h"

namespace freshet {
namespace {

constexpr size_t kImportChunkBytes = 1 << 20;

// Nodes that come and go under new addresses must not leave channels behind.
constexpr auto kLongestUnused = std::chrono::minutes(10);

grpc::ChannelArguments PeerArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 1100);  // Nodes allow one a second.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 1500);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 1000);  // How long connecting may take.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  return arguments;
}

std::string PathOf(std::string_view method) {
  return fmt::format("/{}/{}", v1::Freshet::service_full_name(), method);
}

}  // namespace

// One call to a node, which Stop can cancel.
class Peers::Attempt {
 public:
  Attempt(Peers& peers, const Peer& peer, const Caller& caller)
      : peers_(peers), address_(peer.address), channel(peers.ChannelTo(address_)) {
    if (!caller.authorization.empty()) context->AddMetadata("authorization", caller.authorization);
    context->AddMetadata(kAddresseeHeader, std::to_string(peer.id));
    context->AddMetadata(kHopsHeader, std::to_string(caller.hops + 1));
    const std::lock_guard lock(peers_.mutex_);
    peers_.calls_.insert(context);
    if (peers_.stopped_) context->TryCancel();
  }

  ~Attempt() { Forget(); }

  // Stop no longer waits for it.
  void Forget() {
    if (std::exchange(forgotten_, true)) return;
    const std::lock_guard lock(peers_.mutex_);
    peers_.calls_.erase(context);
    peers_.idle_.notify_all();
  }

  Outcome Conclude(const grpc::Status& ending) const {
    Outcome outcome{{static_cast<absl::StatusCode>(ending.error_code()), ending.error_message()}};
    const auto& trailers = context->GetServerTrailingMetadata();
    const auto written = trailers.find(kWrittenTrailer);
    outcome.answered =
        written != trailers.end() &&
        absl::SimpleAtoi({written->second.data(), written->second.size()}, &outcome.written);
    if (trailers.count(kUntouchedTrailer) > 0) {
      outcome.status = Untouched(outcome.status);
    } else if (!outcome.answered) {
      outcome.status =
          Error(absl::StatusCode::kUnavailable,
                "the call was passed to the model's learner at {}, and failed ({}); "
                "send it again with the same id",
                address_, ending.ok() ? "another server has that address" : ending.error_message());
    }
    return outcome;
  }

 private:
  Peers& peers_;
  const std::string address_;
  bool forgotten_ = false;

 public:
  const std::shared_ptr<grpc::Channel> channel;
  const std::shared_ptr<grpc::ClientContext> context = std::make_shared<grpc::ClientContext>();
};

class Peers::Relay final : public Upstream,
                           public grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  Relay(Peers& peers, const Peer& peer, const Caller& caller, Listener listener)
      : attempt_(peers, peer, caller), listener_(std::move(listener)) {}

  void Start(std::shared_ptr<Relay> self) {
    self_ = std::move(self);
    grpc::GenericStub(attempt_.channel)
        .PrepareBidiStreamingCall(attempt_.context.get(), PathOf("ObserveStream"), {}, this);
    AddHold();  // For the writes, which start on other threads.
    StartRead(&incoming_);
    StartCall();
  }

  void Send(grpc::ByteBuffer& batch, std::function<void()> released) override {
    std::unique_lock lock(mutex_);
    if (broken_) {
      lock.unlock();
      return released();
    }
    outbox_.push_back({{}, std::move(released)});
    outbox_.back().bytes.Swap(&batch);
    if (outbox_.size() == 1) StartWrite(&outbox_.front().bytes);
  }

  void Close() override {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(closed_, true) && outbox_.empty() && !broken_) StartWritesDone();
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    broken_ |= !ok;
    std::vector<std::function<void()>> released;
    do {
      released.push_back(std::move(outbox_.front().released));
      outbox_.pop_front();
    } while (broken_ && !outbox_.empty());
    if (!outbox_.empty()) {
      StartWrite(&outbox_.front().bytes);
    } else if (closed_ && !broken_) {
      StartWritesDone();
    }
    lock.unlock();
    for (const auto& release : released) release();
  }

  void OnReadDone(bool ok) override {
    if (v1::ObserveStreamResponse totals; ok && ParseBytes(incoming_, totals).ok()) {
      listener_.acknowledged(totals);
      return StartRead(&incoming_);
    }
    {
      const std::lock_guard lock(mutex_);
      broken_ = true;
    }
    RemoveHold();
  }

  void OnDone(const grpc::Status& ending) override {
    const std::shared_ptr<Relay> self = std::move(self_);
    std::exchange(listener_, {}).ended(attempt_.Conclude(ending));
    attempt_.Forget();
  }

 private:
  struct Outgoing {
    grpc::ByteBuffer bytes;
    std::function<void()> released;
  };

  Attempt attempt_;
  Listener listener_;
  std::shared_ptr<Relay> self_;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;             // For what follows.
  std::deque<Outgoing> outbox_;  // The first is being written.
  bool closed_ = false, broken_ = false;
};

std::shared_ptr<grpc::Channel> Peers::ChannelTo(const std::string& address) {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (!channels_.contains(address)) {
    absl::erase_if(channels_,
                   [&](const auto& known) { return now - known.second.used > kLongestUnused; });
    channels_[address].channel = grpc::CreateCustomChannel(address, credentials_, PeerArguments());
  }
  Known& known = channels_[address];
  known.used = now;
  return known.channel;
}

bool Peers::IsReady(const std::string& address) {
  return ChannelTo(address)->GetState(/*try_to_connect=*/true) == GRPC_CHANNEL_READY;
}

void Peers::Call(const Peer& peer, std::string_view method, const Caller& caller,
                 const std::string& request, google::protobuf::Message& response,
                 std::optional<std::chrono::milliseconds> timeout,
                 std::function<void(Outcome)> done) {
  struct Exchange {
    Attempt attempt;
    grpc::ByteBuffer request, response;
  };
  const grpc::Slice bytes(request);
  auto* const exchange = new Exchange{{*this, peer, caller}, {&bytes, 1}, {}};
  grpc::ClientContext& context = *exchange->attempt.context;
  if (timeout.has_value()) context.set_deadline(std::chrono::system_clock::now() + *timeout);
  grpc::GenericStub(exchange->attempt.channel)
      .UnaryCall(&context, PathOf(method), {}, &exchange->request, &exchange->response,
                 [exchange, &response, done = std::move(done)](const grpc::Status& ending) {
                   const std::unique_ptr<Exchange> owned(exchange);
                   Outcome outcome = owned->attempt.Conclude(ending);
                   if (outcome.status.ok()) outcome.status = ParseBytes(owned->response, response);
                   done(std::move(outcome));
                 });
}

std::shared_ptr<Peers::Upstream> Peers::OpenStream(const Peer& peer, const Caller& caller,
                                                   Upstream::Listener listener) {
  const auto relay = std::make_shared<Relay>(*this, peer, caller, std::move(listener));
  relay->Start(relay);
  return relay;
}

Peers::Outcome Peers::Import(const Peer& peer, const Caller& caller, v1::ImportModelRequest first,
                             File& file, v1::Model& response) {
  const Attempt attempt(*this, peer, caller);
  const auto writer =
      v1::Freshet::NewStub(attempt.channel)->ImportModel(attempt.context.get(), &response);
  std::string& chunk = *first.mutable_chunk();
  uint64_t offset = 0;
  do {
    chunk.resize(kImportChunkBytes);
    const absl::StatusOr<std::string_view> bytes = file.Read(offset, chunk);
    if (!bytes.ok()) {
      attempt.context->TryCancel();
      writer->Finish();
      return {bytes.status()};
    }
    chunk.resize(bytes->size());
    offset += chunk.size();
  } while (writer->Write(first) && chunk.size() == kImportChunkBytes);
  writer->WritesDone();
  return attempt.Conclude(writer->Finish());
}

void Peers::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const auto calls = calls_;
  lock.unlock();
  for (const auto& call : calls) call->TryCancel();
  lock.lock();
  idle_.wait(lock, [this] { return calls_.empty(); });
}

}  // namespace freshet
