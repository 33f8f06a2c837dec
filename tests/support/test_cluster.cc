#include "tests/support/test_cluster.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "client/call.h"
#include "core/base/status.h"

namespace freshet {
namespace {

// Ports that were free a moment ago. They lie below those that the kernel hands out.
int FreePort() {
  static int next = 10'000 + getpid() % 400 * 50;
  for (;; ++next) {
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(next);
    const bool free = bind(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (free) return next++;
  }
}

// `./dev test` unpacks one under the build folder.
std::string NatsServer() {
  const std::string unpacked = FRESHET_TOOLS "/usr/sbin/nats-server";
  return std::filesystem::exists(unpacked) ? unpacked : "nats-server";
}

absl::Status NotYet(std::string_view what) { return Error(absl::StatusCode::kUnknown, "{}", what); }

// The text after `"key": ` in JSON.
std::string_view After(std::string_view json, std::string_view key) {
  const std::string start = fmt::format("\"{}\": ", key);
  const size_t at = json.find(start);
  return at == json.npos ? "" : json.substr(at + start.size());
}

absl::StatusOr<v1::Model> WithFingerprint(const std::string& address, const std::string& model) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Create({.address = address}));
  v1::GetModelRequest request;
  request.set_name(model);
  request.set_fingerprint(true);
  return Call(*connection, &Stub::GetModel, request, {absl::Seconds(30)});
}

}  // namespace

absl::Status Eventually(const std::function<absl::Status()>& check) {
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  absl::Status status = check();
  for (; !status.ok() && absl::Now() < deadline; status = check()) {
    absl::SleepFor(absl::Milliseconds(50));
  }
  return status;
}

TestCluster::TestCluster(Options options) : options_(std::move(options)) {
  std::vector<std::string> routes;
  for (int i = 0; i < options_.brokers; ++i) {
    ports_.push_back(FreePort());
    monitor_ports_.push_back(FreePort());
    routes.push_back(fmt::format("127.0.0.1:{}", FreePort()));
  }
  for (int i = 0; i < options_.brokers; ++i) {
    const std::string name = fmt::format("broker{}", i);
    std::ofstream file(folder_.Path(name + ".conf"));
    file << fmt::format(
        "server_name: {}\nlisten: {}:{}\nhttp: 127.0.0.1:{}\njetstream {{ store_dir: {:?} }}\n{}\n",
        name, options_.host, ports_[i], monitor_ports_[i], folder_.Path(name),
        options_.broker_settings);
    if (options_.brokers > 1) {
      file << fmt::format("cluster {{ name: test, listen: {}, routes: [\"nats://{}\"] }}\n",
                          routes[i], fmt::join(routes, "\", \"nats://"));
    }
    file.close();
    brokers_.push_back(std::make_unique<Daemon>(
        std::vector<std::string>{NatsServer(), "-c", folder_.Path(name + ".conf")}));
  }
}

std::string TestCluster::urls() const {
  const std::string start =
      options_.url_start.empty() ? "nats://" + options_.host : options_.url_start;
  return fmt::format("{}:{}", start, fmt::join(ports_, "," + start + ":"));
}

absl::Status TestCluster::AddNode(std::vector<std::string> flags,
                                  const std::vector<std::string>& launcher,
                                  const std::string& host) {
  flags.insert(flags.end(), {"--nats", urls()});
  if (options_.host != "127.0.0.1") flags.emplace_back("--allow-unauthenticated");
  auto node = std::make_unique<Node>();
  ASSIGN_OR_RETURN(node->process, ServerProcess::Start(node->folder.path(), flags, launcher,
                                                       host.empty() ? options_.host : host));
  nodes_.push_back(std::move(node));
  return absl::OkStatus();
}

absl::Status TestCluster::AddNodes(int count) {
  for (int i = 0; i < count; ++i) RETURN_IF_ERROR(AddNode());
  return AwaitSettled();
}

void TestCluster::WipeBrokers() {
  for (size_t i = 0; i < brokers_.size(); ++i) {
    brokers_[i]->Stop(SIGKILL);
    std::filesystem::remove_all(folder_.Path(fmt::format("broker{}", i)));
    brokers_[i]->Restart();
  }
}

Client TestCluster::ClientOf(size_t number, const std::string& model) const {
  return *Client::Create({.address = node(number).address(),
                          .model = model,
                          .timeout = absl::Seconds(30),
                          .retry_budget = absl::ZeroDuration()});
}

Client TestCluster::ClientOfAll(const std::string& model) const {
  std::vector<std::string> addresses;
  for (size_t i = 0; i < size(); ++i) addresses.push_back(node(i).address());
  return *Client::Create({.address = fmt::format("{}", fmt::join(addresses, ",")), .model = model});
}

absl::Status TestCluster::AwaitSettled() const {
  // Leases are handed to a node about two seconds after it has joined.
  constexpr absl::Duration kQuiet = absl::Seconds(3);
  std::string before;
  absl::Time since;
  return Eventually([&] {
    std::set<std::string> views;
    size_t running = 0, seen = SIZE_MAX;
    for (size_t i = 0; i < size(); ++i) {
      if (node(i).pid() == 0) continue;
      ++running;
      const Client client = ClientOf(i);
      ASSIGN_OR_RETURN(const v1::Cluster cluster, client.GetCluster());
      seen = std::min<size_t>(seen, cluster.nodes_size());
      std::string view;
      for (const auto& member : cluster.nodes()) view += member.address() + " ";
      ASSIGN_OR_RETURN(const auto models, client.ListModels());
      for (const v1::Model& model : models) {
        const std::string& learner = model.replica().learner();
        if (learner.empty() || (learner == cluster.node()) != model.replica().learns_here()) {
          return NotYet("no node learns " + model.name());
        }
        view += model.name() + "@" + learner + " ";
      }
      views.insert(view);
    }
    if (seen != running || views.size() != 1) return NotYet("the nodes disagree");
    if (std::exchange(before, *views.begin()) != *views.begin()) since = absl::Now();
    return running == 1 || absl::Now() - since > kQuiet ? absl::OkStatus() : NotYet("leases move");
  });
}

absl::StatusOr<size_t> TestCluster::LearnerOf(const std::string& model) const {
  size_t learner = 0;
  RETURN_IF_ERROR(Eventually([&] {
    for (learner = 0; learner < size(); ++learner) {
      if (node(learner).pid() == 0) continue;
      const v1::Replica replica =
          ClientOf(learner, model).GetModel().value_or(v1::Model()).replica();
      if (replica.learns_here() && replica.learner() == node(learner).address()) {
        return absl::OkStatus();
      }
    }
    return NotYet("no node learns " + model);
  }));
  return learner;
}

absl::StatusOr<std::string> TestCluster::CreateOn(size_t number, const v1::ModelConfig& config) {
  while (true) {
    const std::string name = fmt::format("model-{}", created_++);
    ASSIGN_OR_RETURN(const v1::Model model, ClientOf(number, name).CreateModel(config));
    ASSIGN_OR_RETURN(const size_t learner, LearnerOf(name));
    if (learner == number) return name;
  }
}

absl::StatusOr<uint64_t> TestCluster::AwaitIdentical(const std::string& model) const {
  std::set<std::pair<uint64_t, std::string>> copies;
  RETURN_IF_ERROR(Eventually([&] {
    copies.clear();
    for (size_t i = 0; i < size(); ++i) {
      if (node(i).pid() == 0) continue;
      ASSIGN_OR_RETURN(const v1::Model copy, WithFingerprint(node(i).address(), model));
      copies.emplace(copy.version(), copy.fingerprint());
    }
    if (copies.size() == 1 && !copies.begin()->second.empty()) return absl::OkStatus();
    return NotYet(fmt::format("copies of {} differ: versions {} to {}", model,
                              copies.begin()->first, copies.rbegin()->first));
  }));
  return copies.begin()->first;
}

absl::StatusOr<std::string> TestCluster::StreamDetail(size_t broker,
                                                      const std::string& stream) const {
  const CommandResult answer =
      RunProgram({"curl", "--silent", "--noproxy", "*",
                  fmt::format("http://127.0.0.1:{}/jsz?streams=true", monitor_ports_[broker])});
  const size_t at = answer.out.find(fmt::format(R"("name": "{}")", stream));
  if (at == std::string::npos) return NotYet("the broker does not have " + stream);
  return answer.out.substr(at);
}

absl::StatusOr<size_t> TestCluster::LeadingBroker() const {
  ASSIGN_OR_RETURN(const std::string detail, StreamDetail(0, "freshet-journals"));
  constexpr std::string_view kStart = "\"broker";
  const std::string_view leader = After(detail, "leader");
  if (!leader.starts_with(kStart)) return NotYet("the stream has no leader");
  return leader[kStart.size()] - '0';
}

absl::StatusOr<uint64_t> TestCluster::StreamBytes(const std::string& stream) const {
  ASSIGN_OR_RETURN(const std::string detail, StreamDetail(0, stream));
  return std::stoull(std::string(After(detail, "bytes")));
}

std::string TestCluster::logs() const {
  std::string text;
  for (size_t i = 0; i < size(); ++i) text += fmt::format("node {}:\n{}", i, node(i).log());
  for (const auto& each : brokers_) text += "broker:\n" + each->log();
  return text;
}

}  // namespace freshet
