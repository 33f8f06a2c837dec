#include "bench/load.h"

#include <fmt/compile.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <sys/prctl.h>

#include <deque>
#include <mutex>
#include <thread>

#include "bench/measure.h"
#include "client/unique_id.h"
#include "core/base/status.h"
#include "freshet/v1/freshet.pb.h"

namespace freshet::bench {
namespace {

// How long the server may leave every open call unanswered.
constexpr auto kPatience = std::chrono::minutes(5);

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
  // Each id is written over the end of one from the client, which takes longer to make.
  thread_local std::string ending = [] {
    v1::ObserveRequest id;
    id.set_event_id(UniqueId() + "-00000000");
    return id.SerializeAsString();
  }();
  thread_local uint32_t count = 0;
  fmt::format_to(&ending[ending.size() - 8], FMT_COMPILE("{:08x}"), count++);
  slices[1] = grpc::Slice(ending);
  return {slices, 2};
}

// Connections of its own, and the queue where their calls complete.
class Link {
 public:
  struct Event {
    void* tag = nullptr;
    bool ok = false;
  };

  explicit Link(const std::string& address, size_t connections = 1) {
    while (stubs_.size() < connections) stubs_.emplace_back(Connect(address));
  }

  ~Link() {
    queue_.Shutdown();
    for (Event event; queue_.Next(&event.tag, &event.ok);) {
    }
  }

  grpc::GenericStub& stub() { return stubs_[turn_++ % stubs_.size()]; }  // Each in turn.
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

  std::deque<grpc::GenericStub> stubs_;
  size_t turn_ = 0;
  grpc::CompletionQueue queue_;
};

// Starts unary calls and collects them, for one thread at a time.
class Caller {
 public:
  Caller(const std::string& address, const Calls& calls, size_t connections)
      : link_(address, connections), calls_(calls), path_(Path(calls.method)) {}

  void Start(size_t number) {
    const std::string& request = calls_.requests[number % calls_.requests.size()];
    auto* call = new OpenCall;
    call->reader = link_.stub().PrepareUnaryCall(&call->context, path_,
                                                 Payload(request, calls_.add_ids), link_.queue());
    call->reader->StartCall();
    call->reader->Finish(&call->response, &call->status, call);
  }

  // Waits for one call to end, and returns its latency.
  double Collect() {
    const std::unique_ptr<OpenCall> call(static_cast<OpenCall*>(link_.Next().tag));
    if (!call->status.ok()) status_.Update(Annotate(FromGrpc(call->status), calls_.method));
    return call->watch.seconds();
  }

  const absl::Status& status() const { return status_; }

 private:
  struct OpenCall {
    Stopwatch watch;
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer response;
    grpc::Status status;
  };

  Link link_;
  const Calls& calls_;
  const std::string path_;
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

absl::StatusOr<LoadRun> RunClosedLoop(const std::string& address, const Calls& calls,
                                      size_t in_flight, double seconds, size_t connections) {
  Caller caller(address, calls, connections);
  const Stopwatch watch;
  LoadRun run;
  while (true) {
    while (run.calls - run.latencies.size() < in_flight && caller.status().ok() &&
           GoesOn(calls, run.calls, watch.seconds(), seconds)) {
      caller.Start(run.calls++);
    }
    if (run.latencies.size() == run.calls) break;
    run.latencies.push_back(caller.Collect());
  }
  RETURN_IF_ERROR(caller.status());
  run.seconds = watch.seconds();
  return run;
}

Call GrpcCall(const std::string& address, const Calls& calls, size_t connections) {
  const auto callers = std::make_shared<std::deque<Caller>>();
  while (callers->size() < kLanes) {
    callers->emplace_back(address, calls, (connections + kLanes - 1) / kLanes);
  }
  return [callers](size_t number) {
    Caller& caller = (*callers)[number % kLanes];
    caller.Start(number);
    caller.Collect();
    return caller.status();
  };
}

absl::StatusOr<LoadRun> RunPaced(const Call& call, const Pace& pace) {
  // Leaves the threads time to start before the first call is due.
  const double lead = pace.rate > 0 ? 0.002 : 0;
  std::mutex mutex;
  LoadRun run;
  absl::Status status;
  const Stopwatch watch;
  const auto work = [&](size_t first) {
    prctl(PR_SET_TIMERSLACK, 1);  // Or each sleep would add 50 microseconds to a latency.
    for (size_t number = first; pace.goes_on(number); number += pace.threads) {
      const double due = pace.rate > 0 ? lead + number / pace.rate : watch.seconds();
      std::this_thread::sleep_for(std::chrono::duration<double>(due - watch.seconds()));
      const bool counts = pace.counts();
      const absl::Status answer = call(number);
      const double latency = watch.seconds() - due;
      const std::scoped_lock lock(mutex);
      ++run.calls;
      if (counts) run.latencies.push_back(latency);
      status.Update(answer);
      if (!status.ok()) return;
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < pace.threads) threads.emplace_back(work, threads.size());
  threads.clear();
  RETURN_IF_ERROR(status);
  run.seconds = watch.seconds();
  return run;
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
