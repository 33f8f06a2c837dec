#include "tests/support/fault_run.h"

#include <atomic>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <thread>

#include "client/call.h"
#include "core/base/status.h"
#include "freshet/batch_writer.h"
#include "tests/support/test_cluster.h"

namespace freshet {
namespace {

constexpr int kUnaryWriters = 4;
constexpr uint64_t kEventsPerFlush = 200;

Features EventNumber(uint64_t number) {
  return {{"user", std::to_string(number * 7919 % 5000)}, {"kg", static_cast<double>(number % 50)}};
}

bool LabelOf(uint64_t number) { return number % 50 + number % 7 > 30; }

std::string IdOf(size_t writer, uint64_t number) { return fmt::format("{}-{}", writer, number); }

absl::Status Broken(std::string_view what) {
  return Error(absl::StatusCode::kDataLoss, "{}", what);
}

// A second network namespace, joined to this process's own by a link that can be cut.
class Island {
 public:
  static constexpr char kMainland[] = "10.77.0.1", kHost[] = "10.77.0.2";

  absl::Status Build() {
    const std::string pid = std::to_string(keeper_.pid());
    RETURN_IF_ERROR(Eventually([&] {
      const bool apart = std::filesystem::read_symlink("/proc/" + pid + "/ns/net") !=
                         std::filesystem::read_symlink("/proc/self/ns/net");
      return apart ? absl::OkStatus() : absl::UnknownError(keeper_.log());
    }));
    return Shell(fmt::format(
        "ip link set lo up; ip link add near type veth peer name far netns {0};"
        "ip address add {1}/24 dev near; ip link set near up; nsenter --net --target {0} sh -ec '"
        "ip link set lo up; ip address add {2}/24 dev far; ip link set far up'",
        pid, kMainland, kHost));
  }

  std::vector<std::string> launcher() const {
    return {"nsenter", "--net", "--target", std::to_string(keeper_.pid())};
  }

  // Packets vanish, and nobody is told.
  absl::Status SetLink(bool up) const {
    return Shell(fmt::format("nsenter --net --target {} ip address {} {}/24 dev far", keeper_.pid(),
                             up ? "add" : "delete", kHost));
  }

  ~Island() { Shell("ip link delete near").IgnoreError(); }

 private:
  static absl::Status Shell(const std::string& script) {
    const CommandResult result = RunProgram({"sh", "-ec", "PATH=$PATH:/usr/sbin; " + script});
    return result.exit_code == 0 ? absl::OkStatus() : absl::UnknownError(result.err);
  }

  Daemon keeper_{{"unshare", "--net", "sleep", "infinity"}};
};

// Threads that teach and ask until Stop.
class Traffic {
 public:
  Traffic(const TestCluster& cluster, const std::string& single, const std::string& streamed,
          std::optional<size_t> struck) {
    for (size_t i = 0; i < kUnaryWriters; ++i) {
      threads_.emplace_back([this, i, client = cluster.ClientOfAll(single)] {
        Write(i, 1, [&](uint64_t number) {
          return client.Observe(EventNumber(number), LabelOf(number), {.id = IdOf(i, number)})
              .status();
        });
      });
    }
    threads_.emplace_back([this, client = cluster.ClientOfAll(streamed)] {
      BatchWriter writer(client);
      Write(kUnaryWriters, kEventsPerFlush, [&](uint64_t first) {
        for (uint64_t number = first; number < first + kEventsPerFlush; ++number) {
          RETURN_IF_ERROR(writer.Add(EventNumber(number), LabelOf(number)));
        }
        return writer.Flush();
      });
    });
    for (size_t i = 0; i < cluster.size(); ++i) {
      if (i == struck) continue;
      threads_.emplace_back(
          [this, address = cluster.node(i).address(), single] { Ask(address, single); });
    }
  }

  ~Traffic() { Stop().IgnoreError(); }

  // Waits until every writer has had something acknowledged that it sent after now.
  absl::Status AwaitProgress() {
    std::vector<uint64_t> before;
    for (const auto& count : calls_) before.push_back(count);
    return Eventually([&] {
      for (size_t i = 0; i < before.size(); ++i) {
        if (calls_[i] < before[i] + 20) return absl::UnknownError("learning has not resumed");
      }
      return absl::OkStatus();
    });
  }

  double TakeLongestPause() {
    const std::lock_guard lock(mutex_);
    return absl::ToDoubleSeconds(std::exchange(longest_, absl::ZeroDuration()));
  }

  absl::Status Stop() {
    stopping_ = true;
    threads_.clear();
    return status_;
  }

  uint64_t calls(size_t writer) const { return calls_[writer]; }

  std::atomic<uint64_t> predictions = 0, failed_predictions = 0;

 private:
  void Write(size_t writer, uint64_t events, const std::function<absl::Status(uint64_t)>& send) {
    for (; !stopping_; ++calls_[writer]) {
      const absl::Time start = absl::Now();
      const absl::Status status = send(calls_[writer] * events);
      std::unique_lock lock(mutex_);
      status_.Update(status);
      longest_ = std::max(longest_, absl::Now() - start);
      if (!status.ok()) return;
      lock.unlock();
      absl::SleepFor(absl::Milliseconds(3));
    }
  }

  // Every other one is tracked, on the model that nothing else teaches.
  void Ask(const std::string& address, const std::string& model) {
    const auto connection = *Connection::Create({.address = address});
    for (; !stopping_; ++predictions) {
      v1::PredictRequest request;
      request.set_track(predictions % 2 == 0);
      request.set_model(request.track() ? "default" : model);
      (*request.mutable_features()->mutable_fields())["kg"].set_number_value(3);
      failed_predictions +=
          Call(*connection, &Stub::Predict, request, {absl::Seconds(10)}).ok() ? 0 : 1;
      absl::SleepFor(absl::Milliseconds(3));
    }
  }

  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> calls_[kUnaryWriters + 1] = {};
  std::mutex mutex_;
  absl::Status status_;
  absl::Duration longest_;
  std::vector<std::jthread> threads_;
};

// Every id is known, and the version counts nothing else.
absl::Status CheckSingles(const TestCluster& cluster, const std::string& model,
                          const Traffic& traffic, FaultReport& report) {
  ASSIGN_OR_RETURN(const uint64_t version, cluster.AwaitIdentical(model));
  BatchWriter again(cluster.ClientOfAll(model));
  uint64_t sent = 0;
  for (size_t writer = 0; writer < kUnaryWriters; ++writer) {
    for (uint64_t number = 0; number < traffic.calls(writer); ++number, ++sent) {
      RETURN_IF_ERROR(again.Add(EventNumber(number), true, {.id = IdOf(writer, number)}));
    }
  }
  RETURN_IF_ERROR(again.Close());
  report.events += sent;
  if (version == sent && again.progress().version == sent) return absl::OkStatus();
  return Broken(fmt::format("{} events were acknowledged, {} learned, and {} of them unknown", sent,
                            version, again.progress().version - version));
}

// It predicts exactly as a lone server does that was sent the same events.
absl::Status CheckStream(const TestCluster& cluster, const std::string& model, uint64_t events) {
  ASSIGN_OR_RETURN(const uint64_t version, cluster.AwaitIdentical(model));
  if (version != events) return Broken(fmt::format("{} of {} were learned", version, events));
  const TempDir folder;
  ASSIGN_OR_RETURN(const auto lone, ServerProcess::Start(folder.path()));
  ASSIGN_OR_RETURN(const Client client, Client::Create({.address = lone->address()}));
  BatchWriter writer(client);
  std::vector<Features> probes;
  for (uint64_t number = 0; number < events; ++number) {
    RETURN_IF_ERROR(writer.Add(EventNumber(number), LabelOf(number)));
    if (number < 1000) probes.push_back(EventNumber(number));
  }
  RETURN_IF_ERROR(writer.Close());
  ASSIGN_OR_RETURN(const auto expected, client.PredictBatch(probes));
  for (size_t i = 0; i < cluster.size(); ++i) {
    ASSIGN_OR_RETURN(const auto answer, cluster.ClientOf(i, model).PredictBatch(probes));
    if (answer.SerializeAsString() != expected.SerializeAsString()) {
      return Broken("a node predicts otherwise than a lone server with the same events");
    }
  }
  return absl::OkStatus();
}

// Strikes, or with `mend`, undoes that.
absl::Status Strike(Fault fault, bool mend, ServerProcess& learner, Daemon& broker,
                    const std::optional<Island>& island) {
  if (fault == Fault::kCutOffLearner) return island->SetLink(mend);
  if (fault == Fault::kFreezeLearner) {
    kill(learner.pid(), mend ? SIGCONT : SIGSTOP);
  } else if (fault >= Fault::kKillBroker) {
    mend ? broker.Restart() : broker.Stop(SIGKILL);
  } else if (mend) {
    return learner.Restart();
  } else if (fault == Fault::kKillLearner) {
    learner.Kill();
  } else if (learner.Terminate() != 0) {
    return absl::UnknownError("the learner did not stop cleanly");
  }
  return absl::OkStatus();
}

absl::StatusOr<FaultReport> RunIn(TestCluster& cluster, Fault fault,
                                  const std::optional<Island>& island) {
  RETURN_IF_ERROR(island.has_value() ? cluster.AddNode({}, island->launcher(), Island::kHost)
                                     : cluster.AddNode());
  RETURN_IF_ERROR(cluster.AddNodes(2));
  ASSIGN_OR_RETURN(size_t learner, cluster.LearnerOf("default"));
  if (island.has_value()) learner = 0;
  ASSIGN_OR_RETURN(const std::string single, cluster.CreateOn(learner));
  ASSIGN_OR_RETURN(const std::string streamed, cluster.CreateOn(learner));
  ASSIGN_OR_RETURN(const size_t leading, cluster.LeadingBroker());
  Daemon& broker = cluster.broker(fault == Fault::kKillBroker ? leading : (leading + 1) % 3);

  FaultReport report;
  Traffic traffic(cluster, single, streamed,
                  fault < Fault::kKillBroker ? std::optional(learner) : std::nullopt);
  RETURN_IF_ERROR(traffic.AwaitProgress());
  traffic.TakeLongestPause();
  RETURN_IF_ERROR(Strike(fault, /*mend=*/false, cluster.node(learner), broker, island));
  RETURN_IF_ERROR(traffic.AwaitProgress());
  report.longest_pause_seconds = traffic.TakeLongestPause();
  RETURN_IF_ERROR(Strike(fault, /*mend=*/true, cluster.node(learner), broker, island));
  RETURN_IF_ERROR(cluster.AwaitSettled());  // Its leases go back to it.
  RETURN_IF_ERROR(traffic.AwaitProgress());
  RETURN_IF_ERROR(traffic.Stop());

  report.predictions = traffic.predictions;
  report.failed_predictions = traffic.failed_predictions;
  report.events = traffic.calls(kUnaryWriters) * kEventsPerFlush;
  RETURN_IF_ERROR(CheckStream(cluster, streamed, report.events));
  RETURN_IF_ERROR(CheckSingles(cluster, single, traffic, report));
  return report;
}

}  // namespace

bool HasOwnNetwork() { return std::getenv("FRESHET_OWN_NETWORK") != nullptr; }

absl::StatusOr<FaultReport> RunFault(Fault fault) {
  std::optional<Island> island;
  TestCluster::Options options = {.brokers = 3};
  if (fault == Fault::kCutOffLearner) {
    if (!HasOwnNetwork()) return absl::FailedPreconditionError("it needs a network of its own");
    RETURN_IF_ERROR(island.emplace().Build());
    options.host = Island::kMainland;
  }
  TestCluster cluster(options);
  absl::StatusOr<FaultReport> report = RunIn(cluster, fault, island);
  if (report.ok()) return report;
  return Error(report.status().code(), "{}\n{}", Message(report.status()), cluster.logs());
}

}  // namespace freshet
