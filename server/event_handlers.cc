// The calls that teach a model, and predict in bulk.

#include "core/base/spares.h"
#include "core/features/decode.h"
#include "server/handlers.h"

namespace freshet {
namespace {

constexpr size_t kSpareCalls = 256, kMostSpareBytes = 8 << 10;

template <typename Request>
absl::Status BuildEvents(const LiveModel& live, const Model& model, Purpose purpose,
                         const Request& request, const std::string* query, std::string_view id,
                         Batch& batch) {
  const size_t events = request.events_size() + EventCount(request.columns());
  return Build(live, model, purpose, events, batch, [&](BatchBuilder& builder) {
    RETURN_IF_ERROR(builder.SetBatchId(id));
    return DecodeBatch(request.context(), request.events(),
                       request.has_columns() ? &request.columns() : nullptr, builder, query);
  });
}

// Events that wait for a learner.
template <typename Response>
struct Queued {
  Batch batch;
  double probability = 0;
  Charge held;
  Reply<Response> reply;
};

void Fill(const Model::Learned& learned, double probability, v1::ObserveResponse& response) {
  response.set_probability(probability);
  response.set_duplicate(learned.duplicates > 0);
}

void Fill(const Model::Learned& learned, double, v1::ObserveBatchResponse& response) {
  response.set_duplicates(learned.duplicates);
}

absl::Status BuildBatch(const LiveModel& live, const v1::ObserveRequest& request, Batch& batch) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live.Current());
  return Build(live, *model, Purpose::kLearn, 1, batch, [&](BatchBuilder& builder) {
    return Annotate(DecodeEvent(request.features(), request.sparse(), OutcomeOf(request), builder),
                    "event 0");
  });
}

template <typename Request, typename Response>
absl::Status Enqueue(Registry& models, const Request& request, Charge held, Reply<Response> reply) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, models.Find(request.model()));
  static Spares<Queued<Response>> spares(kSpareCalls);
  std::unique_ptr<Queued<Response>> queued = spares.Take();
  RETURN_IF_ERROR(BuildBatch(*live, request, queued->batch));
  RETURN_IF_ERROR(Hold(held, queued->batch.bytes()));
  queued->held = std::move(held);
  queued->reply = std::move(reply);

  LiveModel::Write write;
  write.batch = &queued->batch;
  if (std::is_same_v<Request, v1::ObserveRequest>) write.probabilities = {&queued->probability, 1};
  write.done = [waiting = queued.release()](const absl::StatusOr<Model::Learned>& learned) {
    std::unique_ptr<Queued<Response>> queued(waiting);
    Response response;
    if (learned.ok()) {
      response.set_version(learned->version);
      Fill(*learned, queued->probability, response);
    }
    // The caller may send more at once. The byte that stays has a stopping server wait for this.
    if (queued->batch.bytes() > kMostSpareBytes || !queued->batch.names.empty()) queued->batch = {};
    Charge held = std::move(queued->held);
    held.Force(1);
    std::exchange(queued->reply, nullptr)(learned.status(), response);
    spares.Give(std::move(queued));
  };
  live->Observe(std::move(write));
  return absl::OkStatus();
}

}  // namespace

BatchBuilder& StartBatch(const Model& model, Purpose purpose, Batch& batch) {
  thread_local BatchBuilder builder;
  builder.Start(model.spec(), purpose, batch);
  return builder;
}

BatchBuilder& StartSampled(const LiveModel& live, const Model& model, Purpose purpose,
                           size_t events, Batch& batch) {
  BatchBuilder& builder = StartBatch(model, purpose, batch);
  if (builder.spec().keeps_names()) live.names().Sample(events, builder);
  return builder;
}

absl::StatusOr<Asked> Ask(Registry& models, std::string_view name) {
  ASSIGN_OR_RETURN(std::shared_ptr<LiveModel> live, models.Find(name));
  ASSIGN_OR_RETURN(std::shared_ptr<const Model> model, live->Current());
  live->CountAnswer();
  return Asked{std::move(live), std::move(model)};
}

absl::Status Hold(Charge& held, size_t bytes, double share) {
  constexpr size_t kBytesPerCall = 16 << 10;
  if (held.Try(kBytesPerCall + bytes, share)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "the server is overloaded: calls waiting already hold all that --max-pending allows; retry "
      "shortly, or send smaller batches");
}

absl::Status BuildBatch(const LiveModel& live, const v1::ObserveBatchRequest& request,
                        Batch& batch) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live.Current());
  if (!request.ranked() && !request.query().empty()) {
    return InvalidArgument("`query` is for a page of results; set `ranked` too, or leave it out");
  }
  return BuildEvents(live, *model, Purpose::kLearn, request,
                     request.ranked() ? &request.query() : nullptr, request.batch_id(), batch);
}

absl::Status Handle(Registry&, const v1::PingRequest&, v1::PingResponse&) {
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::PredictBatchRequest& request,
                    v1::PredictBatchResponse& response) {
  ASSIGN_OR_RETURN(const Asked asked, Ask(models, request.model()));
  Batch batch;
  RETURN_IF_ERROR(
      BuildEvents(*asked.live, *asked.model, Purpose::kPredict, request, nullptr, "", batch));
  auto& probabilities = *response.mutable_probabilities();
  probabilities.Resize(static_cast<int>(batch.size()), 0);
  ASSIGN_OR_RETURN(const uint64_t version,
                   asked.model->Predict(batch, {probabilities.mutable_data(), batch.size()}));
  response.set_version(version);
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::ObserveRequest& request, Charge held,
                    Reply<v1::ObserveResponse> reply) {
  return Enqueue(models, request, std::move(held), std::move(reply));
}

absl::Status Handle(Registry& models, const v1::ObserveBatchRequest& request, Charge held,
                    Reply<v1::ObserveBatchResponse> reply) {
  return Enqueue(models, request, std::move(held), std::move(reply));
}

}  // namespace freshet
