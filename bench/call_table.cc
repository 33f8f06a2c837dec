#include "bench/call_table.h"

#include <thread>

#include "bench/http_load.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

size_t InFlight(const Operation& operation) {
  if (operation.connections > 1) return operation.connections;
  return operation.alone ? 1 : 128;
}

// Calls a second that leave a server of two cores mostly idle.
double OfferedRate(const Operation& operation) {
  return operation.events == 1 ? 2000 : std::min(500.0, 2e5 / operation.events);
}

absl::StatusOr<uint64_t> EventsLearned(const Client& client) {
  ASSIGN_OR_RETURN(const auto models, client.ListModels());
  uint64_t events = 0;
  for (const v1::Model& model : models) events += model.version();
  return events;
}

// Waits, since feedback that was queued is learned after its answer.
absl::Status AwaitLearned(const Client& client, uint64_t events) {
  constexpr double kMostSeconds = 10;
  for (const Stopwatch watch;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    ASSIGN_OR_RETURN(const uint64_t learned, EventsLearned(client));
    if (learned == events) return absl::OkStatus();
    if (watch.seconds() > kMostSeconds) {
      return Error(absl::StatusCode::kInternal, "the server has learned {} events, but was sent {}",
                   learned, events);
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Operation>> EventOperations(const Client& client, const Traffic& traffic,
                                                       const std::string& input) {
  struct Sample {
    Client client;
    Features features;
    bool label;
    EventOptions options;
  };
  const auto samples = std::make_shared<std::vector<Sample>>();
  ClickStream stream(traffic.shape);
  for (size_t i = 0; i < traffic.events; ++i) {
    const Click& click = stream.Next();
    samples->push_back({client.WithModel(traffic.models[i % traffic.models.size()]),
                        ToFeatures(stream, click),
                        click.label,
                        {.sparse = click.words}});
  }
  const auto predict = [samples](size_t number) {
    const Sample& sample = (*samples)[number % samples->size()];
    return sample.client.Predict(sample.features, sample.options.sparse).status();
  };
  const auto observe = [samples](size_t number) {
    const Sample& sample = (*samples)[number % samples->size()];
    return sample.client.Observe(sample.features, sample.label, sample.options).status();
  };
  ASSIGN_OR_RETURN(const Calls predicts, PredictCalls(traffic));
  ASSIGN_OR_RETURN(const Calls observes, ObserveCalls(traffic));
  std::vector<Operation> operations = {{"Predict", input, predicts, predict},
                                       {"Observe", input, observes, observe}};
  operations[1].learns = true;
  return operations;
}

CallTable::CallTable(const Settings& settings, const Target& target, double seconds)
    : settings_(settings), target_(target), seconds_(seconds * settings.scale * settings.longer) {}

absl::Status CallTable::Add(Operation operation) {
  ASSIGN_OR_RETURN(Subject* const subject, Keep(std::move(operation)));
  std::vector<Interface> interfaces = {Interface::kGrpc, Interface::kHttp};
  if (subject->operation.client) interfaces.push_back(Interface::kClient);
  if (subject->operation.command) interfaces.push_back(Interface::kCli);
  for (const Interface interface : interfaces) {
    Entry entry = EntryOf(*subject, interface);
    ASSIGN_OR_RETURN(entry.peer, PeerOf(subject->operation, interface));
    if (interface == Interface::kGrpc) entry.least_rate = subject->operation.least_rate;
    table_.Add(std::move(entry));
  }
  return absl::OkStatus();
}

absl::Status CallTable::Print(const std::string& title) const {
  return table_.Print(settings_, title +
                                     "\nSpeed is in events. Each row's peer is the last empty "
                                     "call above it through the same interface.");
}

absl::StatusOr<CallTable::Subject*> CallTable::Keep(Operation operation) {
  ASSIGN_OR_RETURN(Calls http, AsHttp(operation.calls));
  subjects_.push_back({std::move(operation), std::move(http)});
  return &subjects_.back();
}

Entry CallTable::EntryOf(Subject& subject, Interface interface) const {
  constexpr const char* kInterfaces[] = {"gRPC", "HTTP", "C++", "CLI"};
  return {subject.operation.feature, kInterfaces[static_cast<int>(interface)],
          subject.operation.input,
          [this, &subject, interface] { return Measure(subject, interface); }};
}

absl::StatusOr<size_t> CallTable::PeerOf(const Operation& operation, Interface interface) {
  Operation ping = {"Peer: Ping", "", {"Ping", {""}}};
  ping.connections = operation.connections;
  ping.alone = operation.alone;
  ping.input =
      fmt::format("{} in flight", interface == Interface::kClient ? std::min(InFlight(ping), kLanes)
                                                                  : InFlight(ping));
  if (interface == Interface::kCli) {
    ping.feature = "Peer: model show";
    ping.input = "1 in flight";
    ping.command = FixedCommand({"model", "show"});
  }
  const std::pair key(interface, ping.input);
  if (!peers_.contains(key)) {
    ASSIGN_OR_RETURN(Subject* const subject, Keep(std::move(ping)));
    peers_[key] = table_.Add(EntryOf(*subject, interface));
  }
  return peers_[key];
}

Call CallTable::CallOf(const Subject& subject, Interface interface) const {
  const Operation& operation = subject.operation;
  if (interface == Interface::kCli) {
    return [this, &operation](size_t number) {
      std::vector<std::string> arguments = operation.command(number);
      arguments.insert(arguments.end(), {"--server", target_.address()});
      return TimeFreshet(arguments).status();
    };
  }
  if (interface == Interface::kHttp) {
    return HttpCall(target_.http_address(), subject.http, operation.connections);
  }
  if (interface == Interface::kClient && operation.client) return operation.client;
  return GrpcCall(target_.address(), operation.calls, operation.connections);
}

absl::StatusOr<LoadRun> CallTable::Saturate(const Subject& subject, Interface interface) const {
  const Operation& operation = subject.operation;
  const size_t in_flight = InFlight(operation);
  if (interface == Interface::kGrpc) {
    return RunClosedLoop(target_.address(), operation.calls, in_flight, seconds_,
                         operation.connections);
  }
  if (interface == Interface::kHttp) {
    return RunHttpLoop(target_.http_address(), subject.http, in_flight, seconds_);
  }
  const Call call = CallOf(subject, interface);
  const Stopwatch watch;
  const auto goes_on = [&](size_t number) {
    return GoesOn(operation.calls, number, watch.seconds(), seconds_);
  };
  return RunPaced(call,
                  {.goes_on = goes_on,
                   .threads = interface == Interface::kCli ? 1 : std::min(in_flight, kLanes)});
}

absl::StatusOr<Figures> CallTable::Measure(Subject& subject, Interface interface) const {
  constexpr double kCommandsASecond = 25;
  constexpr double kFewestTimed = 6;
  constexpr size_t kReadiedPerTimed = 10;  // For the run at full speed, where calls are readied.
  Operation& operation = subject.operation;
  const bool cli = interface == Interface::kCli;
  const double offered = cli ? kCommandsASecond : OfferedRate(operation);
  const size_t timed =
      std::max<size_t>(offered * seconds_, settings_.Scaled(kFewestTimed * settings_.longer));
  const auto renew = [&](size_t count) -> absl::Status {
    if (!operation.renew) return absl::OkStatus();
    ASSIGN_OR_RETURN(operation.calls, operation.renew(count));
    operation.calls.once = true;
    ASSIGN_OR_RETURN(subject.http, AsHttp(operation.calls));
    return absl::OkStatus();
  };

  ASSIGN_OR_RETURN(const uint64_t before, EventsLearned(target_.client()));
  RETURN_IF_ERROR(renew(cli ? timed : timed * kReadiedPerTimed));
  const double cpu_before = target_.CpuSeconds();
  ASSIGN_OR_RETURN(const LoadRun busy, Saturate(subject, interface));
  const double cpu = target_.CpuSeconds() - cpu_before;
  RETURN_IF_ERROR(renew(timed));
  const auto goes_on = [&](size_t number) { return number < timed; };
  ASSIGN_OR_RETURN(const LoadRun paced, RunPaced(CallOf(subject, interface), {goes_on, offered}));

  if (operation.learns) {
    const size_t sent = (busy.calls + paced.calls) * operation.events;
    RETURN_IF_ERROR(AwaitLearned(target_.client(), before + sent));
  }
  Figures figures = LatencyFigures(paced.latencies, offered);
  figures["rate"] = busy.calls * operation.events / busy.seconds;
  // Opening many connections would take much of the CPU time.
  if (operation.connections == 1) figures["cpu"] = cpu / (busy.calls * operation.events);
  figures["bytes"] = target_.ResidentBytes();
  return figures;
}

}  // namespace freshet::bench
