#include "server/cluster/node.h"

#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include <span>

#include "core/store/model_name.h"
#include "server/cluster/copies.h"
#include "server/cluster/leases.h"
#include "server/cluster/members.h"
#include "server/cluster/pace.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatienceToStart = 30s;
constexpr auto kRound = 20ms;
constexpr auto kLongestWithoutRound = 2s;
constexpr auto kBetweenAudits = 15s;

// A manifest must fit in one message.
constexpr size_t kLeastMessageBytes = 3 << 10;

// Repeats a step of starting for as long as it is UNAVAILABLE, within reason.
template <typename Step>
absl::Status Persist(const Step& step) {
  const auto deadline = std::chrono::steady_clock::now() + kPatienceToStart;
  absl::Status status = step();
  for (int tries = 1; absl::IsUnavailable(status) && std::chrono::steady_clock::now() < deadline;
       ++tries) {
    if (tries == 10) spdlog::warn("still trying: {}", Message(status));
    std::this_thread::sleep_for(100ms);
    status = step();
  }
  return status;
}

class NatsNode final : public ClusterNode {
 public:
  ~NatsNode() override { Leave(); }

  absl::Status Connect(const ClusterOptions& options) {
    // Heartbeats and leases have a connection of their own, so as not to queue behind records.
    for (std::unique_ptr<Broker>* broker : {&control_, &data_}) {
      if (*broker == nullptr) {
        ASSIGN_OR_RETURN(*broker, Broker::Connect(options));
      }
    }
    if (data_->most_bytes() < kLeastMessageBytes) {
      return InvalidArgument("the NATS server's max_payload is too small; make it 4KB or more");
    }
    absl::Status status = OpenStreams(options.name);
    if (!absl::IsUnavailable(status)) return status;
    return Error(status.code(),
                 "cannot open the cluster's streams: {}; run nats-server with JetStream on (-js), "
                 "on at least --nats-replicas brokers",
                 Message(status));
  }

  absl::Status CatchUp(Registry& models) override {
    models_ = &models;
    RETURN_IF_ERROR(Persist([&] {
      ASSIGN_OR_RETURN(const uint64_t last, data_->LastSequence(streams_->journals));
      copies_.emplace(*streams_, models, last);
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(Persist([&] { return copies_->Audit(); }));
    steward_ = StartThread("steward", [this](const std::stop_token& stop) { Steward(stop); });
    RETURN_IF_ERROR(AwaitLoaded());
    RETURN_IF_ERROR(Persist([&] {
      const absl::Status status = models.EnsureDefault();
      return absl::IsAlreadyExists(status) ? absl::UnavailableError(status.message()) : status;
    }));
    RETURN_IF_ERROR(AwaitLoaded());
    return Persist([&] {
      if (members_->view()->listened && leases_->IsCurrent()) return absl::OkStatus();
      return absl::UnavailableError(
          "cannot read the cluster's leases or hear its heartbeats; check this user's permissions");
    });
  }

  void Join(const std::string& address) override {
    address_ = address;
    members_->Say([&](wire::Heartbeat& beat) { beat.set_address(address); });
    joined_ = true;
    auditor_ = StartThread("auditor", [this](const std::stop_token& stop) {
      while (Pause(stop, kBetweenAudits)) copies_->Audit().IgnoreError();
    });
  }

  void NoteReachable() override { reachable_ = streams_->unsettled = true; }

  void Leave() override {
    auditor_ = {};
    steward_ = {};
    if (copies_.has_value()) copies_->Stop();
    if (Registry* const models = std::exchange(models_, nullptr)) {
      // Shadows go on until their sources have stopped.
      auto all = models->List();
      const auto shadows = std::partition(
          all.begin(), all.end(), [](const auto& model) { return model->source().empty(); });
      for (const auto group : {std::span(all.begin(), shadows), std::span(shadows, all.end())}) {
        for (const auto& model : group) {
          model->WhenJournaled([&live = *model] { live.SetLearning(false); });
        }
        for (const auto& model : group) model->Flush().IgnoreError();
      }
    }
    if (members_.has_value()) members_->Leave();
  }

  std::unique_ptr<ModelStore> StoreOf(std::string_view name, DataFolder& scratch) override {
    return std::make_unique<CopyStore>(*streams_, name, scratch);
  }

  Learner LearnerOf(std::string_view lease) const override {
    const auto view = members_->view();
    const Members::Member* const holder = view->Find(leases_->HolderOf(lease).node);
    const Members::Member* const learner = holder != nullptr ? holder : view->Preferred(lease);
    if (learner == nullptr || !streams_->loss().ok()) return {};
    return {{learner->address, learner->id}, learner->id == id(), holder != nullptr};
  }

  uint64_t written() const override { return streams_->written(); }

  void WhenCopied(std::string_view name, uint64_t place, std::function<void()> task) override {
    copies_->WhenCopied(name, place, std::move(task));
  }

  double LagSeconds(const LiveModel& model) const override { return Copies::LagSeconds(model); }

  uint64_t id() const override { return members_->self(); }
  std::string address() const override { return joined_ ? address_ : ""; }

  std::vector<Node> Nodes() const override {
    std::vector<Node> nodes;
    const auto view = members_->view();
    for (const auto& member : view->members) nodes.push_back({member.address, member.leases});
    return nodes;
  }

  absl::Status problem() const override {
    RETURN_IF_ERROR(streams_->loss());
    if (data_->connected() && members_->view()->hears_itself) return absl::OkStatus();
    return absl::UnavailableError(
        "the NATS broker is away, so nothing can be learned; predictions go on, and learning "
        "resumes when it is back");
  }

 private:
  absl::Status OpenStreams(const std::string& name) {
    ASSIGN_OR_RETURN(auto journals, data_->OpenStream(name + "-journals", name + ".journal."));
    ASSIGN_OR_RETURN(auto snapshots, data_->OpenStream(name + "-snapshots", name + ".snapshot."));
    ASSIGN_OR_RETURN(auto bucket, data_->OpenBucket(name + "-leases"));
    ASSIGN_OR_RETURN(auto heartbeats, control_->Listen(name + ".alive"));
    streams_.emplace(*data_, std::move(journals), std::move(snapshots));
    const auto changed = [this] { streams_->unsettled = true; };
    leases_.emplace(*control_, std::move(bucket), changed);
    members_.emplace(*control_, name + ".alive", std::move(heartbeats), changed);
    return absl::OkStatus();
  }

  // Loading takes as long as it takes, but failing to load is given only so long.
  absl::Status AwaitLoaded() {
    for (const std::shared_ptr<LiveModel>& model : models_->List()) {
      RETURN_IF_ERROR(Persist([&] {
        while (!Copies::IsLoaded(*model) &&
               models_->Find(model->name()).value_or(nullptr) == model) {
          RETURN_IF_ERROR(model->problem());
          std::this_thread::sleep_for(1ms);
        }
        return absl::OkStatus();
      }));
    }
    uint64_t last = 0;
    return Persist([&] {
      if (last == 0) {
        ASSIGN_OR_RETURN(last, data_->LastSequence(streams_->journals));
      }
      if (copies_->HasPassed(last)) return absl::OkStatus();
      return absl::UnavailableError("this node cannot catch up with the journal; give it more CPU");
    });
  }

  void Steward(const std::stop_token& stop) {
    auto due = std::chrono::steady_clock::now();
    bool was_well = true;
    while (Pause(stop, kRound)) {
      copies_->RunOverdue();
      if (!streams_->loss().ok()) return Retire(stop);
      if (joined_ && was_well != problem().ok()) {
        was_well = !was_well;
        if (was_well && absl::IsFailedPrecondition(streams_->CheckIdentity())) continue;
        was_well ? spdlog::info("the NATS broker is back")
                 : spdlog::error("{}", Message(problem()));
      }
      if (!streams_->unsettled.exchange(false) && std::chrono::steady_clock::now() < due) continue;
      if (!TendAll(stop)) streams_->unsettled = true;
      due = std::chrono::steady_clock::now() + kLongestWithoutRound;
    }
  }

  // It goes on answering from its copies, and has no more part in the cluster.
  void Retire(const std::stop_token& stop) {
    spdlog::error("{}", Message(streams_->loss()));
    members_->Leave();
    for (const auto& model : models_->List()) model->SetLearning(false);
    while (Pause(stop, kRound)) copies_->RunOverdue();
  }

  // Returns whether all is as it should be.
  bool TendAll(const std::stop_token& stop) {
    const auto view = members_->view();
    std::map<std::string, std::vector<std::shared_ptr<LiveModel>>> by_lease;
    const bool was_over_cap = std::exchange(over_cap_, models_->IsOverCap());
    if (over_cap_ && !was_over_cap) {
      spdlog::warn(
          "the models are past this node's --max-memory, so others will learn them; raise it");
    }
    bool fit = reachable_ && !over_cap_;
    for (auto& model : models_->List()) {
      fit &= !Copies::IsUnloadable(*model);
      by_lease[model->lease()].push_back(std::move(model));
    }
    bool settled = true, may_write = true;
    uint32_t learned = 0;
    for (const auto& [lease, models] : by_lease) {
      settled &= TendLease(*view, lease, models, may_write);
      for (const auto& model : models) learned += model->learning() ? 1 : 0;
      if (stop.stop_requested()) return false;
    }
    members_->Say([&](wire::Heartbeat& beat) {
      beat.set_leases(learned);
      beat.set_fit(fit);
    });
    if (joined_ && LearnerOf(kDefaultModel).here) settled &= models_->EnsureDefault().ok();
    return settled;
  }

  // A lease goes to the node that is preferred for it: that node takes it from one that is gone,
  // and is handed it by one that has stopped learning first.
  bool TendLease(const Members::View& view, const std::string& lease,
                 const std::vector<std::shared_ptr<LiveModel>>& models, bool& may_write) {
    const uint64_t self = members_->self();
    const Leases::Holder holder = leases_->HolderOf(lease);
    const Members::Member* const preferred = view.Preferred(lease);
    const bool wanted = preferred != nullptr && preferred->id == self;
    const bool take =
        wanted && holder.node != self && (holder.node == 0 || view.IsGone(holder.node));
    const bool give = holder.node == self && preferred != nullptr && !wanted && preferred->steady;

    // A source learns only while its shadows do, so that they miss nothing.
    bool source_learns = false, shadows_learn = true;
    for (const auto& model : models) {
      if (model->name() == lease) {
        source_learns = model->learning();
      } else {
        shadows_learn &= model->learning() || !model->problem().ok();
      }
    }
    bool settled = true;
    for (const auto& model : models) {
      // A model that has just been created here goes on learning while the lease is taken.
      const bool wanted_here = take ? model->learning() : holder.node == self && !give;
      const bool learn = model->name() == lease
                             ? wanted_here && (shadows_learn || source_learns)
                             : wanted_here || (source_learns && model->learning());
      settled &= copies_->Tend(model, learn) && learn == wanted_here;
    }
    if (!take && !give) return settled;
    if (may_write && settled) {
      const absl::Status status = leases_->Give(lease, holder, preferred->id);
      may_write = !absl::IsUnavailable(status);  // One wait for the broker is enough for a round.
    }
    return false;
  }

  std::unique_ptr<Broker> control_, data_;
  std::optional<Streams> streams_;
  std::optional<Leases> leases_;
  std::optional<Members> members_;
  std::optional<Copies> copies_;
  Registry* models_ = nullptr;
  std::string address_;
  std::atomic<bool> joined_ = false, reachable_ = false;
  bool over_cap_ = false;  // The steward's.
  std::jthread steward_, auditor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ClusterNode>> ClusterNode::Connect(const ClusterOptions& options) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (options.name.empty() || options.name.size() > 32 ||
      !std::ranges::all_of(options.name, allowed)) {
    return InvalidArgument("--cluster is {}; use 1 to 32 letters, digits, \"_\" or \"-\"",
                           Quoted(options.name));
  }
  auto node = std::make_unique<NatsNode>();
  RETURN_IF_ERROR(Persist([&] { return node->Connect(options); }));
  return node;
}

}  // namespace freshet
