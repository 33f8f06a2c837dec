// The calls that answer for one customer, and the feedback on those answers.

#include <random>

#include "core/base/loss.h"
#include "core/decide/quote.h"
#include "core/features/decode.h"
#include "server/handlers.h"

namespace freshet {
namespace {

constexpr uint32_t kOnlyEvent[] = {0};

// An answer waits no longer for its decision to be stored.
constexpr auto kPatienceForBroker = std::chrono::milliseconds(400);

std::mt19937_64& Random() {
  thread_local std::mt19937_64 random(std::random_device{}());
  return random;
}

// Valid until this thread's next call.
template <typename Request>
absl::StatusOr<Batch*> BuildOne(const Asked& asked, const Request& request, Purpose purpose) {
  thread_local Batch batch;
  BatchBuilder& builder = StartSampled(*asked.live, *asked.model, purpose, 1, batch);
  RETURN_IF_ERROR(
      Annotate(DecodeEvent(request.features(), request.sparse(), {}, builder), "event 0"));
  return &batch;
}

// An answer that waits for its decision to be tracked. If the decision may be held then the caller
// must have its id, since without feedback it would be learned as a "no". Thread-safe.
template <typename Response>
class Tracking {
 public:
  Tracking(HeldEvents events, Response response, Charge held, Reply<Response> reply)
      : events_(std::make_shared<const HeldEvents>(std::move(events))),
        response_(std::move(response)),
        held_(std::move(held)),
        reply_(std::move(reply)) {}

  void Track(Model& model, int64_t now) {
    const std::lock_guard lock(mutex_);
    if (!answered_) id_ = model.Track(std::move(events_), now);
  }

  // Only the first call counts.
  void Answer(bool may_be_held) {
    std::unique_lock lock(mutex_);
    if (std::exchange(answered_, true)) return;
    lock.unlock();
    if (may_be_held && !id_.empty()) response_.set_decision_id(id_);
    reply_(absl::OkStatus(), response_);
  }

 private:
  std::shared_ptr<const HeldEvents> events_;
  Response response_;
  Charge held_;
  Reply<Response> reply_;
  std::mutex mutex_;
  std::string id_;
  bool answered_ = false;
};

// A decision that cannot be held, for want of memory or of a disk, is answered all the same.
template <typename Response>
absl::Status TrackAndReply(LiveModel& live, HeldEvents events, Response response, Charge held,
                           Reply<Response> reply) {
  response.set_decision_id(std::string(Decisions::kUntracked));
  if (!Hold(held, events.bytes().size()).ok()) {
    reply(absl::OkStatus(), response);
    return absl::OkStatus();
  }
  const auto tracking = std::make_shared<Tracking<Response>>(std::move(events), std::move(response),
                                                             std::move(held), std::move(reply));
  live.Decide(
      [tracking](Model& model, int64_t now) {
        tracking->Track(model, now);
        return absl::OkStatus();
      },
      [tracking](const absl::StatusOr<Model::Learned>& result) {
        tracking->Answer(/*may_be_held=*/result.ok() || absl::IsUnavailable(result.status()));
      });
  if (live.cluster() != nullptr) {
    live.After(kPatienceForBroker, [late = std::weak_ptr(tracking)] {
      if (const auto waiting = late.lock()) waiting->Answer(/*may_be_held=*/true);
    });
  }
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::Status Answer(const Asked& asked, const Request& request, const Batch& batch,
                    Response& response, Charge& held, Reply<Response>& reply) {
  asked.live->names().Add(batch);
  if (request.track()) {
    return TrackAndReply(*asked.live, HeldEvents(batch, kOnlyEvent, {}), std::move(response),
                         std::move(held), std::move(reply));
  }
  reply(absl::OkStatus(), response);
  return absl::OkStatus();
}

}  // namespace

absl::Status Handle(Registry& models, const v1::PredictRequest& request, Charge held,
                    Reply<v1::PredictResponse> reply) {
  ASSIGN_OR_RETURN(const Asked asked, Ask(models, request.model()));
  ASSIGN_OR_RETURN(const Batch* batch, BuildOne(asked, request, Purpose::kPredict));
  double probability = 0;
  ASSIGN_OR_RETURN(const uint64_t version, asked.model->Predict(*batch, {&probability, 1}));
  v1::PredictResponse response;
  response.set_probability(probability);
  response.set_version(version);
  return Answer(asked, request, *batch, response, held, reply);
}

absl::Status Handle(Registry& models, const v1::QuoteRequest& request, Charge held,
                    Reply<v1::QuoteResponse> reply) {
  ASSIGN_OR_RETURN(const Asked asked, Ask(models, request.model()));
  ASSIGN_OR_RETURN(Batch* const batch, BuildOne(asked, request, Purpose::kQuote));
  Demand demand;
  ASSIGN_OR_RETURN(const uint64_t version, asked.model->DemandOf(*batch, demand));
  v1::QuoteResponse response;
  RETURN_IF_ERROR(ChoosePrice(demand, request, Random(), response));
  response.set_version(version);
  batch->events.front().log_price = LogPrice(response.price());
  return Answer(asked, request, *batch, response, held, reply);
}

absl::Status Handle(Registry& models, const v1::RankRequest& request, Charge held,
                    Reply<v1::RankResponse> reply) {
  ASSIGN_OR_RETURN(const Asked asked, Ask(models, request.model()));
  // Memory is kept for the next call, unless this one is large.
  thread_local Batch usual;
  Batch large;
  const size_t candidates = request.candidates_size() + request.ids_size();
  Batch& page = candidates <= 1000 ? usual : large;
  const size_t count =
      std::min<size_t>(candidates, request.top_k() == 0 ? SIZE_MAX : request.top_k());
  if (request.track() && count > HeldEvents::kMaxEvents) {
    return InvalidArgument(
        "a tracked Rank can have at most {} results; set `top_k` to how many "
        "will be shown",
        HeldEvents::kMaxEvents);
  }
  RETURN_IF_ERROR(Build(*asked.live, *asked.model, Purpose::kPredict, candidates, page,
                        [&](BatchBuilder& builder) { return DecodeCandidates(request, builder); }));
  std::vector<Appeal> appeals(candidates);
  const bool explore = request.has_explore() ? request.explore() : request.track();
  ASSIGN_OR_RETURN(const uint64_t version, asked.model->ScorePage(page, explore, appeals));
  const std::vector<uint32_t> top = ChooseTop(appeals, count, explore ? &Random() : nullptr);
  v1::RankResponse response;
  response.set_version(version);
  std::vector<uint64_t> ids;
  for (const uint32_t index : top) {
    v1::RankResult& result = *response.add_results();
    result.set_id(IdOf(request, static_cast<int>(index)));
    result.set_probability(Probability(appeals[index].margin));
    if (request.track()) ids.push_back(Hash(result.id()));
  }
  if (!ids.empty()) {
    return TrackAndReply(*asked.live, HeldEvents(page, top, ids), std::move(response),
                         std::move(held), std::move(reply));
  }
  if (request.track()) response.set_decision_id(std::string(Decisions::kUntracked));
  reply(absl::OkStatus(), response);
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::FeedbackRequest& request, Charge held,
                    Reply<v1::FeedbackResponse> reply) {
  if (request.decision_id().empty()) {
    return InvalidArgument(
        "`decision_id` is missing; Quote, Rank and Predict give one with `track`");
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, models.Find(request.model()));
  RETURN_IF_ERROR(Hold(held, request.SpaceUsedLong()));
  struct Waiting {
    v1::FeedbackRequest request;
    Charge held;
    Reply<v1::FeedbackResponse> reply;
    v1::FeedbackResponse response;
  };
  const auto waiting =
      std::make_shared<Waiting>(Waiting{request, std::move(held), std::move(reply), {}});
  live->Decide(
      [waiting](Model& model, int64_t now) -> absl::Status {
        ASSIGN_OR_RETURN(const Decisions::Status status, model.Hear(waiting->request, now));
        waiting->response.set_status(status);
        return absl::OkStatus();
      },
      [waiting](const absl::StatusOr<Model::Learned>& result) {
        absl::Status status = result.status();
        if (result.ok()) waiting->response.set_version(result->version);
        if (result.ok() && waiting->response.status() == v1::FeedbackResponse::STATUS_UNSPECIFIED) {
          status =
              Error(absl::StatusCode::kNotFound,
                    "this model knows no decision {}; send the id as it was given, to the model "
                    "that gave it (a rollback or import forgets them)",
                    Quoted(waiting->request.decision_id()));
        }
        waiting->reply(status, waiting->response);
      });
  return absl::OkStatus();
}

}  // namespace freshet
