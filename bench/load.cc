#include "bench/load.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>
#include <thread>

#include "bench/measure.h"
#include "client/unique_id.h"
#include "core/base/status.h"
#include "freshet/v1/freshet.pb.h"

namespace freshet::bench {
namespace {

// How long the server may leave every open call unanswered.
constexpr auto kPatience = std::chrono::minutes(5);

// An open loop stops sending after this many calls.
constexpr size_t kMostPacedCalls = 1'000'000;

std::string Path(const std::string& method) { return "/freshet.v1.Freshet/" + method; }

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Refers to `request`, without a copy. Messages laid end to end parse as one, which adds the id.
grpc::ByteBuffer Payload(const std::string& request, bool add_id) {
  static_assert(int{v1::ObserveRequest::kEventIdFieldNumber} ==
                int{v1::ObserveBatchRequest::kBatchIdFieldNumber});
  grpc::Slice slices[2] = {{request.data(), request.size(), grpc::Slice::STATIC_SLICE}};
  if (!add_id) return {slices, 1};
  v1::ObserveRequest id;
  id.set_event_id(UniqueId());
  slices[1] = grpc::Slice(id.SerializeAsString());
  return {slices, 2};
}

// A connection of its own, and the queue where its calls complete.
class Link {
 public:
  struct Event {
    void* tag = nullptr;
    bool ok = false;
  };

  explicit Link(const std::string& address) : stub_(Connect(address)) {}

  ~Link() {
    queue_.Shutdown();
    for (Event event; queue_.Next(&event.tag, &event.ok);) {
    }
  }

  grpc::GenericStub& stub() { return stub_; }
  grpc::CompletionQueue* queue() { return &queue_; }

  // Calls have no deadlines: those would add the same cost to each and so hide their differences.
  // Instead a server that hangs ends the program.
  Event Next() {
    Event event;
    const auto deadline = std::chrono::system_clock::now() + kPatience;
    if (queue_.AsyncNext(&event.tag, &event.ok, deadline) != grpc::CompletionQueue::GOT_EVENT) {
      fmt::print(stderr, "freshet-bench: the server has stopped answering\n");
      std::quick_exit(1);
    }
    return event;
  }

 private:
  static std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    auto channel =
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
    // If this fails, the first call says why.
    channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(10));
    return channel;
  }

  grpc::GenericStub stub_;
  grpc::CompletionQueue queue_;
};

// Starts unary calls and collects them. One thread may do each.
class Caller {
 public:
  Caller(const std::string& address, const Calls& calls)
      : link_(address), calls_(calls), path_(Path(calls.method)) {}

  void Start(bool timed) {
    const std::string& request = calls_.requests[started_++ % calls_.requests.size()];
    auto* call = new Call;
    call->timed = timed;
    call->reader = link_.stub().PrepareUnaryCall(&call->context, path_,
                                                 Payload(request, calls_.add_ids), link_.queue());
    call->reader->StartCall();
    call->reader->Finish(&call->response, &call->status, call);
  }

  // Waits for one call to end.
  void Collect() {
    const std::unique_ptr<Call> call(static_cast<Call*>(link_.Next().tag));
    if (call->timed) latencies_.push_back(call->watch.seconds());
    if (!call->status.ok()) status_.Update(Annotate(FromGrpc(call->status), calls_.method));
  }

  const absl::Status& status() const { return status_; }
  std::vector<double> TakeLatencies() { return std::move(latencies_); }

 private:
  struct Call {
    Stopwatch watch;
    bool timed = false;
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer response;
    grpc::Status status;
  };

  Link link_;
  const Calls& calls_;
  const std::string path_;
  size_t started_ = 0;
  std::vector<double> latencies_;
  absl::Status status_;
};

// A streaming call, for one thread. Each operation ends with an event from Next.
class Stream {
 public:
  Stream(const std::string& address, const std::string& method)
      : link_(address), call_(link_.stub().PrepareCall(&context_, Path(method), link_.queue())) {
    call_->StartCall(this);
    Next();
  }

  grpc::GenericClientAsyncReaderWriter* operator->() { return call_.get(); }
  Link::Event Next() { return link_.Next(); }
  void Cancel() { context_.TryCancel(); }

  absl::Status Finish() {
    grpc::Status status;
    call_->Finish(&status, this);
    Next();
    return FromGrpc(status);
  }

 private:
  Link link_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
};

}  // namespace

absl::StatusOr<ClosedLoop> RunClosedLoop(const std::string& address, const Calls& calls,
                                         size_t in_flight, double seconds) {
  Caller caller(address, calls);
  const Stopwatch watch;
  size_t started = 0;
  for (; started < in_flight; ++started) caller.Start(/*timed=*/true);
  for (size_t collected = 0; collected < started; ++collected) {
    caller.Collect();
    if (caller.status().ok() && watch.seconds() < seconds) {
      caller.Start(/*timed=*/true);
      ++started;
    }
  }
  RETURN_IF_ERROR(caller.status());
  return ClosedLoop{started, watch.seconds(), caller.TakeLatencies()};
}

absl::StatusOr<std::vector<double>> RunOpenLoop(const std::string& address, const Calls& calls,
                                                double rate,
                                                const std::function<absl::Status()>& activity,
                                                const std::function<bool()>& counts) {
  Caller caller(address, calls);
  std::atomic<bool> active = true;
  std::atomic<size_t> total = SIZE_MAX;
  std::thread sender([&] {
    const auto start = std::chrono::steady_clock::now();
    size_t sent = 0;
    for (; active && sent < kMostPacedCalls; ++sent) {
      std::this_thread::sleep_until(start + std::chrono::duration<double>(sent / rate));
      caller.Start(counts());
    }
    // One call more wakes the collector after the total is known.
    total = sent + 1;
    caller.Start(/*timed=*/false);
  });
  std::thread collector([&] {
    for (size_t collected = 0; collected < total; ++collected) caller.Collect();
  });
  const absl::Status status = activity();
  active = false;
  sender.join();
  collector.join();
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(caller.status());
  return caller.TakeLatencies();
}

absl::StatusOr<double> RunStream(const std::string& address,
                                 const std::vector<std::string>& batches) {
  Stream stream(address, "ObserveStream");
  const Stopwatch watch;
  size_t written = 0;
  const auto write = [&] {
    const grpc::ByteBuffer payload = Payload(batches[written++], /*add_id=*/true);
    grpc::WriteOptions options;
    if (written == batches.size()) options.set_last_message();
    stream->Write(payload, options, &written);
  };

  grpc::ByteBuffer answer;
  v1::ObserveStreamResponse acknowledged;
  double seconds = 0;
  write();
  stream->Read(&answer, &answer);
  for (int open = 2; open > 0;) {
    const Link::Event event = stream.Next();
    if (event.ok && event.tag == &answer) {
      seconds = watch.seconds();
      grpc::SerializationTraits<v1::ObserveStreamResponse>::Deserialize(&answer, &acknowledged);
      stream->Read(&answer, &answer);
    } else if (event.ok && written < batches.size()) {
      write();
    } else {
      --open;
    }
  }
  RETURN_IF_ERROR(stream.Finish());
  if (acknowledged.batches() == batches.size() && acknowledged.duplicates() == 0) return seconds;
  return Error(absl::StatusCode::kInternal, "{} batches were sent, but the last answer was {}",
               batches.size(), acknowledged.ShortDebugString());
}

absl::Status BeginExport(const std::string& address) {
  const std::string request = v1::ExportModelRequest().SerializeAsString();
  Stream stream(address, "ExportModel");
  stream->WriteLast(Payload(request, /*add_id=*/false), {}, &stream);
  stream.Next();
  grpc::ByteBuffer chunk;
  stream->Read(&chunk, &stream);
  const bool begun = stream.Next().ok;
  stream.Cancel();
  const absl::Status status = stream.Finish();
  return begun ? absl::OkStatus() : status;
}

}  // namespace freshet::bench
