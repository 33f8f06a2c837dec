// What the HTTP port costs: JSON calls beside gRPC's, and a scrape of many models.
#include <poll.h>

#include <deque>

#include "bench/cases.h"
#include "bench/load.h"
#include "bench/measure.h"
#include "bench/target.h"
#include "client/to_struct.h"
#include "server/json.h"
#include "tests/support/http_socket.h"

namespace freshet::bench {
namespace {

absl::Status CheckAnswer(const absl::StatusOr<HttpAnswer>& answer) {
  if (!answer.ok() || answer->status == 200) return answer.status();
  return absl::UnknownError(answer->head + answer->body);
}

// As RunClosedLoop, but each call in flight has a keep-alive connection of its own.
absl::StatusOr<ClosedLoop> RunHttpLoop(const std::string& address,
                                       const std::vector<std::string>& requests, size_t in_flight,
                                       double seconds) {
  std::deque<HttpSocket> sockets;
  std::vector<pollfd> waiting;
  waiting.reserve(in_flight);
  for (size_t i = 0; i < in_flight; ++i) {
    waiting.push_back({sockets.emplace_back(address).file(), POLLIN, 0});
  }
  ClosedLoop run;
  std::vector<Stopwatch> watches(in_flight);
  const auto start = [&](size_t i) {
    watches[i] = {};
    sockets[i].Send(requests[run.calls++ % requests.size()]);
  };
  const Stopwatch watch;
  for (size_t i = 0; i < in_flight; ++i) start(i);
  while (run.latencies.size() < run.calls) {
    if (poll(waiting.data(), in_flight, /*timeout=*/60'000) <= 0) {
      return absl::DeadlineExceededError("the server has stopped answering");
    }
    for (size_t i = 0; i < in_flight; ++i) {
      if (waiting[i].revents == 0) continue;
      RETURN_IF_ERROR(CheckAnswer(sockets[i].Receive()));
      run.latencies.push_back(watches[i].seconds());
      if (watch.seconds() < seconds) start(i);
    }
  }
  run.seconds = watch.seconds();
  return run;
}

absl::StatusOr<Figures> Measure(const Target& target,
                                const std::function<absl::StatusOr<ClosedLoop>()>& loop) {
  const double cpu_before = target.CpuSeconds();
  ASSIGN_OR_RETURN(const ClosedLoop run, loop());
  return Figures{{"rate", run.calls / run.seconds},
                 {"cpu", (target.CpuSeconds() - cpu_before) / run.calls * 1e6},
                 {"p50", Quantile(run.latencies, 0.5) * 1e6},
                 {"p99", Quantile(run.latencies, 0.99) * 1e6}};
}

}  // namespace

absl::Status JsonCase(const Settings& settings) {
  const size_t events = settings.Scaled(50'000);
  const double seconds = std::max(0.02, 2 * settings.scale);
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  ClickStream stream({.counts = 4, .categories = 6, .largest_vocabulary = 1e5});
  RETURN_IF_ERROR(Teach(target.client(), stream, events));
  Calls binary = {"Predict", {}};
  std::vector<std::string> json;
  for (size_t i = 0; i < events; ++i) {
    v1::PredictRequest request;
    RETURN_IF_ERROR(ToStruct(ToFeatures(stream, stream.Next()), *request.mutable_features()));
    binary.requests.push_back(request.SerializeAsString());
    json.push_back(
        HttpPost("Predict", fmt::format("{{\"features\": {}}}", ToJson(request.features()))));
  }

  std::vector<Trial> trials;
  for (const size_t in_flight : {1, 128, 512}) {
    const auto over_grpc = [&, in_flight] {
      return RunClosedLoop(target.address(), binary, in_flight, seconds);
    };
    const auto over_http = [&, in_flight] {
      return RunHttpLoop(target.http_address(), json, in_flight, seconds);
    };
    trials.push_back({fmt::format("gRPC, {} in flight", in_flight),
                      [&, over_grpc] { return Measure(target, over_grpc); }});
    trials.push_back({fmt::format("JSON, {} in flight", in_flight),
                      [&, over_http] { return Measure(target, over_http); }});
  }
  ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, trials));
  std::vector<Row> rows = {
      {"", "Calls/s", "Speed / gRPC", "Server CPU us/call", "p50 us", "p99 us"}};
  for (size_t i = 0; i < trials.size(); ++i) {
    const Figures& result = results[i];
    rows.push_back({trials[i].name, Cell(result.at("rate")),
                    Cell(result.at("rate") / results[i - i % 2].at("rate"), 2),
                    Cell(result.at("cpu"), 1), Cell(result.at("p50")), Cell(result.at("p99"))});
  }
  PrintTable("json: Predict of 10 features; gRPC on one connection, JSON on one per call in flight",
             rows);
  return absl::OkStatus();
}

absl::Status ScrapeCase(const Settings& settings) {
  constexpr size_t kEvents = 1000;  // Fills the default window.
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  HttpSocket socket(target.http_address());
  ClickStream stream({.counts = 2, .categories = 0});
  ASSIGN_OR_RETURN(const auto batches, PackBatches(stream, kEvents, kEvents));
  v1::ObserveBatchRequest batch;
  batch.ParseFromString(batches[0]);

  std::vector<Row> rows = {{"Models", "Scrape ms", "Lines", "KiB"}};
  size_t models = 0;
  for (const size_t wanted : {settings.Scaled(10), settings.Scaled(200), settings.Scaled(2000)}) {
    for (; models < wanted; ++models) {
      batch.set_model(fmt::format("m{}", models));
      RETURN_IF_ERROR(CheckAnswer(
          socket.Ask(HttpPost("CreateModel", fmt::format(R"({{"name": "m{}"}})", models)))));
      RETURN_IF_ERROR(CheckAnswer(socket.Ask(HttpPost("ObserveBatch", ToJson(batch)))));
    }
    const auto scrape = [&]() -> absl::StatusOr<Figures> {
      const Stopwatch watch;
      const auto answer = socket.Ask("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");
      RETURN_IF_ERROR(CheckAnswer(answer));
      return Figures{{"ms", watch.seconds() * 1e3},
                     {"lines", std::ranges::count(answer->body, '\n')},
                     {"bytes", answer->body.size()}};
    };
    ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, {{"scrape", scrape}}));
    rows.push_back({Cell(models), Cell(results[0].at("ms"), 1), Cell(results[0].at("lines")),
                    Cell(results[0].at("bytes") / 1024)});
  }
  PrintTable("scrape: /metrics, with 1,000 events in each model", rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
