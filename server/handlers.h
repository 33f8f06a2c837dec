// What each unary call does, apart from how it arrived. freshet.proto documents them.
// A request need only live until Handle returns.
#pragma once

#include <functional>

#include "freshet/v1/freshet.pb.h"
#include "server/models/registry.h"

namespace freshet {

// These never wait for the disk.
absl::Status Handle(Registry& models, const v1::PingRequest&, v1::PingResponse&);
absl::Status Handle(Registry& models, const v1::PredictBatchRequest&, v1::PredictBatchResponse&);
absl::Status Handle(Registry& models, const v1::ExplainRequest&, v1::ExplainResponse&);
absl::Status Handle(Registry& models, const v1::ListFeaturesRequest&, v1::ListFeaturesResponse&);
absl::Status Handle(Registry& models, const v1::CompareShadowRequest&, v1::Comparison&);
absl::Status Handle(Registry& models, const v1::GetConvergenceRequest&, v1::Convergence&);
absl::Status Handle(Registry& models, const v1::ListModelsRequest&, v1::ListModelsResponse&);
absl::Status Handle(Registry& models, const v1::GetClusterRequest&, v1::Cluster&);

// These do.
absl::Status Handle(Registry& models, const v1::CreateModelRequest&, v1::Model&);
absl::Status Handle(Registry& models, const v1::GetModelRequest&, v1::Model&);
absl::Status Handle(Registry& models, const v1::UpdateModelRequest&, v1::Model&);
absl::Status Handle(Registry& models, const v1::RollbackModelRequest&, v1::Model&);
absl::Status Handle(Registry& models, const v1::PromoteShadowRequest&, v1::Model&);
absl::Status Handle(Registry& models, const v1::DeleteModelRequest&, v1::DeleteModelResponse&);

// These queue the events for the model's learner, which calls `reply` once; unless they return an
// error. `held` is made to cover the queued events, and is kept until then.
template <typename Response>
using Reply = std::function<void(const absl::Status&, const Response&)>;
absl::Status Handle(Registry& models, const v1::ObserveRequest&, Charge held,
                    Reply<v1::ObserveResponse> reply);
absl::Status Handle(Registry& models, const v1::ObserveBatchRequest&, Charge held,
                    Reply<v1::ObserveBatchResponse> reply);
absl::Status Handle(Registry& models, const v1::FeedbackRequest&, Charge held,
                    Reply<v1::FeedbackResponse> reply);

// The same, but unless the request is tracked they call `reply` at once.
absl::Status Handle(Registry& models, const v1::PredictRequest&, Charge held,
                    Reply<v1::PredictResponse> reply);
absl::Status Handle(Registry& models, const v1::QuoteRequest&, Charge held,
                    Reply<v1::QuoteResponse> reply);
absl::Status Handle(Registry& models, const v1::RankRequest&, Charge held,
                    Reply<v1::RankResponse> reply);

// What the handlers share.

// Finds the model that is to answer a prediction.
struct Asked {
  std::shared_ptr<LiveModel> live;
  std::shared_ptr<const Model> model;
};
absl::StatusOr<Asked> Ask(Registry& models, std::string_view name);

// This thread's builder, started on `batch`.
BatchBuilder& StartBatch(const Model& model, Purpose purpose, Batch& batch);

// The same for about this many events, which may be sampled for LiveModel::names.
BatchBuilder& StartSampled(const LiveModel& live, const Model& model, Purpose purpose,
                           size_t events, Batch& batch);

// Has `decode(builder)` build such a batch, and counts its names.
template <typename Decode>
absl::Status Build(const LiveModel& live, const Model& model, Purpose purpose, size_t events,
                   Batch& batch, const Decode& decode) {
  RETURN_IF_ERROR(decode(StartSampled(live, model, purpose, events, batch)));
  live.names().Add(batch);
  return absl::OkStatus();
}

// For the streaming calls.
absl::Status BuildBatch(const LiveModel& model, const v1::ObserveBatchRequest& request,
                        Batch& batch);
void Describe(const Metrics& metrics, v1::Convergence& out);
absl::Status Describe(const LiveModel& model, v1::Model& out);

void DescribeReplica(const Cluster& cluster, const LiveModel& model, v1::Model& out);

// Makes `held` cover a call that holds this many bytes, or refuses it as overload.
// `share` is how much of the budget may be in use after it.
absl::Status Hold(Charge& held, size_t bytes, double share = 1);

}  // namespace freshet
