#include "bench/http_load.h"

#include <google/protobuf/util/json_util.h>
#include <poll.h>

#include <deque>

#include "bench/measure.h"
#include "freshet/v1/freshet.pb.h"

namespace freshet::bench {

absl::Status CheckAnswer(const absl::StatusOr<HttpAnswer>& answer) {
  if (!answer.ok() || answer->status == 200) return answer.status();
  return absl::UnknownError(answer->head + answer->body);
}

absl::StatusOr<Calls> AsHttp(const Calls& calls) {
  namespace protobuf = google::protobuf;
  const auto* service = v1::PingRequest::descriptor()->file()->service(0);
  const auto* type = service->FindMethodByName(calls.method)->input_type();
  const std::unique_ptr<protobuf::Message> message(
      protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  Calls http = {.method = calls.method, .requests = {}, .once = calls.once};
  for (const std::string& request : calls.requests) {
    std::string json;
    if (!message->ParseFromString(request) ||
        !protobuf::util::MessageToJsonString(*message, &json).ok()) {
      return InvalidArgument("a request for {} cannot be written as JSON", calls.method);
    }
    http.requests.push_back(HttpPost(calls.method, json));
  }
  return http;
}

absl::StatusOr<LoadRun> RunHttpLoop(const std::string& address, const Calls& calls,
                                    size_t in_flight, double seconds) {
  std::deque<HttpSocket> sockets;
  std::vector<pollfd> waiting;
  waiting.reserve(in_flight);
  for (size_t i = 0; i < in_flight; ++i) {
    waiting.push_back({sockets.emplace_back(address).file(), POLLIN, 0});
  }
  LoadRun run;
  std::vector<Stopwatch> watches(in_flight);
  const Stopwatch watch;
  const auto start = [&](size_t i) {
    if (!GoesOn(calls, run.calls, watch.seconds(), seconds)) return;
    watches[i] = {};
    sockets[i].Send(calls.requests[run.calls++ % calls.requests.size()]);
  };
  for (size_t i = 0; i < in_flight; ++i) start(i);
  while (run.latencies.size() < run.calls) {
    if (poll(waiting.data(), in_flight, /*timeout=*/60'000) <= 0) {
      return absl::DeadlineExceededError("the server has stopped answering");
    }
    for (size_t i = 0; i < in_flight; ++i) {
      if (waiting[i].revents == 0) continue;
      RETURN_IF_ERROR(CheckAnswer(sockets[i].Receive()));
      run.latencies.push_back(watches[i].seconds());
      start(i);
    }
  }
  run.seconds = watch.seconds();
  return run;
}

Call HttpCall(const std::string& address, const Calls& calls, size_t connections) {
  const auto sockets = std::make_shared<std::deque<HttpSocket>>();
  while (sockets->size() < connections || sockets->size() % kLanes != 0) {
    sockets->emplace_back(address);
  }
  return [sockets, &calls](size_t number) {
    HttpSocket& socket = (*sockets)[number % sockets->size()];
    return CheckAnswer(socket.Ask(calls.requests[number % calls.requests.size()]));
  };
}

}  // namespace freshet::bench
