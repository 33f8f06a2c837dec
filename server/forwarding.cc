#include "server/flight.h"
#include "server/handlers.h"
#include "server/models/untouched.h"

namespace freshet {
namespace {

class Forwarding : public std::enable_shared_from_this<Forwarding> {
 public:
  Forwarding(Backend& backend, const Flight& flight, Need need, std::string request,
             std::unique_ptr<google::protobuf::Message> response, Charge held)
      : backend_(backend),
        flight_(flight),
        request_(std::move(request)),
        response_(std::move(response)),
        held_(std::make_shared<Charge>(std::move(held))) {
    need.since = flight.start;
    need.caller = {std::string(flight.call->authorization()), flight.call->hops()};
    need_ = std::make_shared<const Need>(std::move(need));
  }

  void Start() {
    const absl::Status room = Hold(*held_, 3 * request_.size());
    if (!room.ok()) return flight_.Finish(room);
    Place(backend_, need_, std::bind_front(&Forwarding::Go, shared_from_this()));
  }

 private:
  // A call that a copy could answer waits no longer than this for a learner that has frozen.
  static constexpr auto kPatienceForAnswer = std::chrono::milliseconds(750);

  void Go(const absl::StatusOr<Peer>& peer) {
    if (!peer.ok()) return flight_.Finish(peer.status());
    if (peer->address.empty()) return RunHere();
    if (flight_.call->abandoned()) return flight_.Finish(absl::CancelledError());
    backend_.peers->Call(
        *peer, kMethodNames[static_cast<size_t>(flight_.method)], need_->caller, request_,
        *response_, need_->any_copy_will_do() ? std::optional(kPatienceForAnswer) : std::nullopt,
        std::bind_front(&Forwarding::Conclude, shared_from_this(), *peer));
  }

  void RunHere() {
    flight_.placed = true;
    RunOnPool(backend_, flight_, held_);
  }

  bool IsDecision() const {
    return response_->GetDescriptor()->FindFieldByName("decision_id") != nullptr;
  }

  void CancelDecision(const Peer& peer) {
    const auto ignored = std::make_shared<v1::FeedbackResponse>();
    backend_.peers->Call(peer, "Feedback", need_->caller,
                         Withdraw(need_->model, *response_).SerializeAsString(), *ignored,
                         std::nullopt, [ignored](const Peers::Outcome&) {});
  }

  void Conclude(const Peer& peer, const Peers::Outcome& outcome) {
    const absl::Status& status = outcome.status;
    if (absl::IsUnavailable(status)) {
      if (need_->any_copy_will_do()) return RunHere();
      if ((IsUntouched(status) || need_->needs == Needs::kCopy) && !IsOutOfPatience(*need_)) {
        return PlaceAgain(backend_, need_, std::bind_front(&Forwarding::Go, shared_from_this()));
      }
    }
    const bool tracked = status.ok() && need_->needs == Needs::kLearnerIfAny && IsDecision();
    if (tracked && flight_.call->may_be_abandoned()) CancelDecision(peer);
    if (!status.ok() || need_->needs != Needs::kLearner) {
      return flight_.Finish(status, response_.get());
    }
    backend_.models.cluster()->WhenCopied(
        need_->model, outcome.written, [self = shared_from_this()] {
          self->flight_.Finish(absl::OkStatus(), self->response_.get());
        });
  }

  Backend& backend_;
  Flight flight_;
  std::shared_ptr<const Need> need_;
  const std::string request_;
  const std::unique_ptr<google::protobuf::Message> response_;
  const std::shared_ptr<Charge> held_;
};

}  // namespace

void Forward(Backend& backend, const Flight& flight, Need need, std::string request,
             std::unique_ptr<google::protobuf::Message> empty_response, Charge held) {
  std::make_shared<Forwarding>(backend, flight, std::move(need), std::move(request),
                               std::move(empty_response), std::move(held))
      ->Start();
}

}  // namespace freshet
