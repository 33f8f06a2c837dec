#include "server/cluster/broker.h"

#include <spdlog/spdlog.h>

#include <mutex>

#include "core/base/random_id.h"
#include "core/base/status.h"
#include "server/cluster/nats_connect.h"

namespace freshet {
namespace {

using NatsMessage = NatsOwned<natsMsg, natsMsg_Destroy>;
using NatsSubscription = NatsOwned<natsSubscription, natsSubscription_Destroy>;
using StreamInfo = NatsOwned<jsStreamInfo, jsStreamInfo_Destroy>;

constexpr int kUsualReplicas = 3;

// Larger messages would hold up the rest, even where the broker allows them.
constexpr size_t kLargestMessage = 1 << 20;
constexpr size_t kRoomForHeaders = 512;

constexpr int kDeletionsInFlight = 64;

// How long a broker remembers a message's id. See Append.
constexpr auto kIdsLast = std::chrono::seconds(20);

absl::Status FromNats(natsStatus status, jsErrCode code = {}) {
  if (status == NATS_OK) return absl::OkStatus();
  if (code == JSStreamWrongLastSequenceErr) return absl::AbortedError("another node wrote first");
  if (status == NATS_NO_RESPONDERS || status == NATS_TIMEOUT) {
    return absl::UnavailableError("JetStream does not answer");
  }
  return Error(absl::StatusCode::kUnavailable, "{} ({})",
               code != 0 ? "JetStream refuses" : "the NATS broker is away", NatsCause(status));
}

Broker::Message Wrap(NatsMessage message, uint64_t sequence) {
  natsMsg* const held = message.release();
  return {sequence,
          natsMsg_GetSubject(held),
          {natsMsg_GetData(held), static_cast<size_t>(natsMsg_GetDataLength(held))},
          std::shared_ptr<natsMsg>(held, natsMsg_Destroy)};
}

Broker::Found Fetched(NatsMessage message, natsStatus status, jsErrCode code = {}) {
  if (status == NATS_NOT_FOUND && code != JSStreamNotFoundErr) return std::nullopt;
  RETURN_IF_ERROR(FromNats(status, code));
  const uint64_t sequence = natsMsg_GetSequence(message.get());
  return Wrap(std::move(message), sequence);
}

// libnats 3.4 may still be delivering to a subscription that has ended, and does not hold on to it
// meanwhile. So each is kept until the connection has been round the broker since. Thread-safe.
class Retirement {
 public:
  explicit Retirement(natsConnection* connection) : connection_(connection) {}

  void Add(NatsSubscription subscription) {
    natsSubscription_Unsubscribe(subscription.get());
    const std::lock_guard lock(mutex_);
    ended_.push_back(std::move(subscription));
    if (natsConnection_Status(connection_) == NATS_CONN_STATUS_CONNECTED &&
        natsConnection_FlushTimeout(connection_, kBrokerMilliseconds) == NATS_OK) {
      ended_.clear();
    }
  }

  ~Retirement() { natsConnection_Close(connection_); }

 private:
  natsConnection* const connection_;
  std::mutex mutex_;
  std::vector<NatsSubscription> ended_;
};

class SubscriptionReader final : public Broker::Reader {
 public:
  SubscriptionReader(NatsSubscription subscription, bool of_stream, Retirement& retirement)
      : subscription_(std::move(subscription)), of_stream_(of_stream), retirement_(retirement) {}
  ~SubscriptionReader() override { retirement_.Add(std::move(subscription_)); }

  Broker::Found Next(std::chrono::milliseconds patience) override {
    NatsMessage message;
    const natsStatus status =
        natsSubscription_NextMsg(message.out(), subscription_.get(), patience.count());
    if (status == NATS_TIMEOUT) return std::nullopt;
    RETURN_IF_ERROR(FromNats(status));
    if (!of_stream_) return Wrap(std::move(message), 0);
    NatsOwned<jsMsgMetaData, jsMsgMetaData_Destroy> about;
    RETURN_IF_ERROR(FromNats(natsMsg_GetMetaData(about.out(), message.get())));
    return Wrap(std::move(message), about->Sequence.Stream);
  }

 private:
  NatsSubscription subscription_;
  const bool of_stream_;
  Retirement& retirement_;
};

class NatsBroker final : public Broker {
 public:
  NatsBroker(NatsConnection connection, std::optional<int> replicas)
      : connection_(std::move(connection)), replicas_(replicas) {}

  absl::Status Start() {
    jsOptions options = Options();
    return FromNats(natsConnection_JetStream(jet_.out(), connection_.get(), &options));
  }

  bool connected() const override {
    return natsConnection_Status(connection_.get()) == NATS_CONN_STATUS_CONNECTED;
  }

  size_t most_bytes() const override {
    const auto allowed = static_cast<size_t>(natsConnection_GetMaxPayload(connection_.get()));
    return std::clamp(allowed, kRoomForHeaders, kLargestMessage) - kRoomForHeaders;
  }

  void Announce(const std::string& subject, std::string_view data) override {
    if (!connected()) return;  // Else it would be kept, and sent when it is out of date.
    natsConnection_Publish(connection_.get(), subject.c_str(), data.data(),
                           static_cast<int>(data.size()));
  }

  absl::StatusOr<std::unique_ptr<Reader>> Listen(const std::string& subject) override {
    NatsSubscription subscription;
    RETURN_IF_ERROR(FromNats(
        natsConnection_SubscribeSync(subscription.out(), connection_.get(), subject.c_str())));
    return std::make_unique<SubscriptionReader>(std::move(subscription), false, retirement_);
  }

  absl::StatusOr<Stream> OpenStream(const std::string& name, const std::string& prefix) override {
    const Stream stream{name, prefix};
    ASSIGN_OR_RETURN(const bool exists, Exists(stream));
    if (exists) return stream;
    const std::string subject = stream.Subject(">");
    const char* subjects[] = {subject.c_str()};
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = name.c_str();
    const std::string identity = fmt::format("Freshet's models ({:016x})", RandomId());
    config.Description = identity.c_str();
    config.Subjects = subjects;
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.Discard = js_DiscardNew;  // A limit that an operator sets must not lose a model.
    config.AllowDirect = true;
    config.Duplicates = std::chrono::nanoseconds(kIdsLast).count();
    config.DenyPurge = true;  // See Erase.
    config.Replicas = replicas_.value_or(kUsualReplicas);
    jsErrCode code{};
    const natsStatus status = js_AddStream(nullptr, jet_.get(), &config, nullptr, &code);
    if (code == JSStreamReplicasNotSupportedErr) {
      if (replicas_.has_value()) {
        return InvalidArgument("this NATS server is not clustered; use --nats-replicas 1");
      }
      spdlog::warn("the NATS server is not clustered, so it alone holds the models");
      replicas_ = 1;
      return OpenStream(name, prefix);
    }
    RETURN_IF_ERROR(FromNats(status, code));
    return stream;
  }

  absl::StatusOr<Stream> OpenBucket(const std::string& name) override {
    const Stream stream{"KV_" + name, "$KV." + name + "."};
    ASSIGN_OR_RETURN(const bool exists, Exists(stream));
    if (exists) return stream;
    kvConfig config;
    kvConfig_Init(&config);
    config.Bucket = name.c_str();
    config.Replicas = replicas_.value_or(kUsualReplicas);
    NatsOwned<kvStore, kvStore_Destroy> bucket;
    RETURN_IF_ERROR(FromNats(js_CreateKeyValue(bucket.out(), jet_.get(), &config)));
    return stream;
  }

  absl::StatusOr<uint64_t> Append(const Stream& stream, std::string_view key, std::string_view data,
                                  std::optional<uint64_t> after) override {
    RETURN_IF_ERROR(CheckConnected());
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.ExpectLastSubjectSeq = after.value_or(0);
    options.ExpectNoMessage = after == 0;
    // Clustered brokers such as 2.9.10 check that before they agree on an order, so two messages in
    // flight can both pass. They check ids afterwards, and all that follow one message share an id.
    const std::string id = std::to_string(after.value_or(0));
    if (after > 0) options.MsgId = id.c_str();
    NatsOwned<jsPubAck, jsPubAck_Destroy> receipt;
    jsErrCode code{};
    const natsStatus status =
        js_Publish(receipt.out(), jet_.get(), stream.Subject(key).c_str(), data.data(),
                   static_cast<int>(data.size()), &options, &code);
    RETURN_IF_ERROR(FromNats(status, code));
    if (receipt->Duplicate) return FromNats(NATS_ERR, JSStreamWrongLastSequenceErr);
    return receipt->Sequence;
  }

  absl::StatusOr<uint64_t> LastSequence(const Stream& stream) override {
    ASSIGN_OR_RETURN(const StreamInfo info, AskLeader(stream, nullptr));
    return info->State.LastSeq;
  }

  absl::StatusOr<std::string> Identity(const Stream& stream) override {
    ASSIGN_OR_RETURN(const StreamInfo info, AskLeader(stream, nullptr));
    const char* const description = info->Config->Description;
    return description != nullptr ? description : "";
  }

  Found Last(const Stream& stream, std::string_view key) override {
    RETURN_IF_ERROR(CheckConnected());
    NatsMessage message;
    jsErrCode code{};
    const natsStatus status = js_GetLastMsg(message.out(), jet_.get(), stream.name.c_str(),
                                            stream.Subject(key).c_str(), nullptr, &code);
    return Fetched(std::move(message), status, code);
  }

  absl::StatusOr<std::vector<std::string>> Keys(const Stream& stream,
                                                std::string_view pattern) override {
    ASSIGN_OR_RETURN(const StreamInfo info, AskLeader(stream, stream.Subject(pattern).c_str()));
    std::vector<std::string> keys;
    const jsStreamStateSubjects* const subjects = info->State.Subjects;
    for (int i = 0; subjects != nullptr && i < subjects->Count; ++i) {
      keys.emplace_back(subjects->List[i].Subject + stream.prefix.size());
    }
    return keys;
  }

  Found First(const Stream& stream, std::string_view pattern, uint64_t from) override {
    RETURN_IF_ERROR(CheckConnected());
    const std::string subject = stream.Subject(pattern);
    jsDirectGetMsgOptions options;
    jsDirectGetMsgOptions_Init(&options);
    options.Sequence = std::max<uint64_t>(from, 1);
    options.NextBySubject = subject.c_str();
    NatsMessage message;
    const natsStatus status =
        js_DirectGetMsg(message.out(), jet_.get(), stream.name.c_str(), nullptr, &options);
    return Fetched(std::move(message), status);
  }

  absl::StatusOr<std::unique_ptr<Reader>> Read(const Stream& stream, std::string_view pattern,
                                               uint64_t from) override {
    return Consume(stream, pattern, from, /*with_data=*/true);
  }

  // One message at a time, because a purge is not safe: nats-server 2.9.10 replays it after a crash
  // without its filter, which empties the stream.
  absl::Status Erase(const Stream& stream, std::string_view key, uint64_t through,
                     const std::function<bool()>& wanted) override {
    ASSIGN_OR_RETURN(std::optional<Message> next, First(stream, key, 1));
    if (!next.has_value() || next->sequence > through) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::optional<Message> last, Last(stream, key));
    if (!last.has_value()) return absl::OkStatus();
    through = std::min(through, last->sequence);
    ASSIGN_OR_RETURN(const auto list, Consume(stream, key, next->sequence, /*with_data=*/false));
    NatsOwned<natsInbox, natsInbox_Destroy> inbox;
    RETURN_IF_ERROR(FromNats(natsInbox_Create(inbox.out())));
    ASSIGN_OR_RETURN(const auto replies, Listen(inbox.get()));

    const auto await = [](Reader& reader) -> absl::StatusOr<uint64_t> {
      ASSIGN_OR_RETURN(const auto message,
                       reader.Next(std::chrono::milliseconds(kBrokerMilliseconds)));
      if (!message.has_value()) return FromNats(NATS_TIMEOUT);
      return message->sequence;
    };
    const std::string api = "$JS.API.STREAM.MSG.DELETE." + stream.name;
    int in_flight = 0;
    for (uint64_t sequence = 0; sequence < through;) {
      if (!wanted()) return absl::CancelledError();
      ASSIGN_OR_RETURN(sequence, await(*list));
      if (sequence > through) break;
      const std::string request = fmt::format(R"({{"seq":{},"no_erase":true}})", sequence);
      RETURN_IF_ERROR(FromNats(natsConnection_PublishRequestString(connection_.get(), api.c_str(),
                                                                   inbox.get(), request.c_str())));
      if (++in_flight < kDeletionsInFlight) continue;
      for (; in_flight > 0; --in_flight) RETURN_IF_ERROR(await(*replies).status());
    }
    for (; in_flight > 0; --in_flight) RETURN_IF_ERROR(await(*replies).status());
    ASSIGN_OR_RETURN(next, First(stream, key, 1));
    if (!next.has_value() || next->sequence > through) return absl::OkStatus();
    return absl::UnavailableError("JetStream has not deleted them");
  }

 private:
  static jsOptions Options() {
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = kBrokerMilliseconds;
    return options;
  }

  absl::Status CheckConnected() const {
    return connected() ? absl::OkStatus() : absl::UnavailableError("the NATS broker is away");
  }

  absl::StatusOr<bool> Exists(const Stream& stream) {
    StreamInfo info;
    jsErrCode code{};
    const natsStatus status =
        js_GetStreamInfo(info.out(), jet_.get(), stream.name.c_str(), nullptr, &code);
    if (status == NATS_NOT_FOUND) return false;
    RETURN_IF_ERROR(FromNats(status, code));
    if (!replicas_.has_value()) replicas_ = info->Config->Replicas;
    return true;
  }

  absl::StatusOr<StreamInfo> AskLeader(const Stream& stream, const char* subjects) {
    RETURN_IF_ERROR(CheckConnected());
    jsOptions options = Options();
    options.Stream.Info.SubjectsFilter = subjects;
    StreamInfo info;
    jsErrCode code{};
    const natsStatus status =
        js_GetStreamInfo(info.out(), jet_.get(), stream.name.c_str(), &options, &code);
    RETURN_IF_ERROR(FromNats(status, code));
    // While there is no leader, any replica answers for it.
    const jsClusterInfo* const cluster = info->Cluster;
    if (cluster != nullptr && (cluster->Leader == nullptr || *cluster->Leader == '\0')) {
      return absl::UnavailableError("JetStream is electing a leader");
    }
    return info;
  }

  absl::StatusOr<std::unique_ptr<Reader>> Consume(const Stream& stream, std::string_view pattern,
                                                  uint64_t from, bool with_data) {
    RETURN_IF_ERROR(CheckConnected());
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = stream.name.c_str();
    options.Ordered = true;
    options.Config.DeliverPolicy = js_DeliverByStartSequence;
    options.Config.OptStartSeq = from;
    options.Config.HeadersOnly = !with_data;
    NatsSubscription subscription;
    jsErrCode code{};
    const natsStatus status = js_SubscribeSync(
        subscription.out(), jet_.get(), stream.Subject(pattern).c_str(), nullptr, &options, &code);
    RETURN_IF_ERROR(FromNats(status, code));
    natsSubscription_SetPendingLimits(subscription.get(), -1, -1);  // Flow control bounds it.
    return std::make_unique<SubscriptionReader>(std::move(subscription), true, retirement_);
  }

  const NatsConnection connection_;
  NatsOwned<jsCtx, jsCtx_Destroy> jet_;
  Retirement retirement_{connection_.get()};
  std::optional<int> replicas_;  // Used only while starting.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Broker>> Broker::Connect(const ClusterOptions& options) {
  ASSIGN_OR_RETURN(NatsConnection connection, ConnectToNats(options));
  auto broker = std::make_unique<NatsBroker>(std::move(connection), options.replicas);
  RETURN_IF_ERROR(broker->Start());
  return broker;
}

}  // namespace freshet
