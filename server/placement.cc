#include "server/placement.h"

#include "core/store/model_name.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenLooks = 10ms;

// Enough for a lease to expire and be taken over.
constexpr auto kPatienceForLearner = 4s;

// A call that a copy could answer is worth little delay.
constexpr auto kPatienceIfOptional = 100ms;

// A learner that lacks a version may have just been replaced, and not know it yet.
constexpr auto kPatienceForVersion = 1s;

// Nothing if it is too soon to say.
std::optional<absl::StatusOr<Peer>> Locate(Backend& backend, const Need& need) {
  const Registry& models = backend.models;
  if (backend.stopping) return ServerStopping();
  if (need.IsMetBy(models)) return Peer();
  const std::shared_ptr<LiveModel> live = models.Find(need.model).value_or(nullptr);
  const std::string name(OrDefault(need.model));
  const Cluster::Learner learner = models.cluster()->LearnerOf(live != nullptr       ? live->lease()
                                                               : need.source.empty() ? name
                                                                                     : need.source);
  const bool elsewhere = !learner.here && !learner.peer.address.empty();
  if (elsewhere && need.caller.hops < kMostHops && backend.peers->IsReady(learner.peer.address)) {
    return learner.peer;
  }
  if (learner.here && live == nullptr) return Peer();
  if (learner.here && live->learning()) {
    const bool waited = std::chrono::steady_clock::now() - need.since > kPatienceForVersion;
    if (waited || need.min_version == 0) return Peer();
  }

  const absl::Status problem = models.cluster()->problem();
  if (problem.ok() && !IsOutOfPatience(need)) return std::nullopt;
  if (need.any_copy_will_do()) return Peer();
  RETURN_IF_ERROR(problem);
  if (elsewhere) {
    return Error(absl::StatusCode::kUnavailable,
                 "cannot reach the learner of model {} at {}; if that lasts, check its --advertise "
                 "and this node's --peer-tls-ca",
                 Quoted(name), learner.peer.address);
  }
  if (live != nullptr) RETURN_IF_ERROR(live->problem());
  return Error(absl::StatusCode::kUnavailable,
               "no node has been able to take over model {}; see that JetStream has a majority of "
               "its brokers, and send the call again",
               Quoted(name));
}

}  // namespace

bool Need::IsMetBy(const Registry& models) const {
  const auto live = models.Find(model);
  if (!live.ok() || (*live)->journaled_version() < min_version) return false;
  return (*live)->learning() || (needs == Needs::kCopy && (*live)->Current().ok());
}

bool IsOutOfPatience(const Need& need) {
  return std::chrono::steady_clock::now() - need.since >
         (need.any_copy_will_do() ? kPatienceIfOptional : kPatienceForLearner);
}

void Place(Backend& backend, std::shared_ptr<const Need> need,
           std::function<void(const absl::StatusOr<Peer>&)> then) {
  if (const auto place = Locate(backend, *need)) return then(*place);
  PlaceAgain(backend, std::move(need), std::move(then));
}

void PlaceAgain(Backend& backend, std::shared_ptr<const Need> need,
                std::function<void(const absl::StatusOr<Peer>&)> then) {
  backend.workers.PostAt(
      ThreadPool::Time::clock::now() + kBetweenLooks,
      [&backend, need = std::move(need), then = std::move(then)] { Place(backend, need, then); });
}

}  // namespace freshet
