// The calls that say why a model answers as it does.

#include "core/features/decode.h"
#include "server/handlers.h"

namespace freshet {

absl::Status Handle(Registry& models, const v1::ExplainRequest& request,
                    v1::ExplainResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, models.Find(request.model()));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live->Current());
  Batch batch;
  RETURN_IF_ERROR(DecodeToExplain(request, StartBatch(*model, Purpose::kPredict, batch)));
  return model->Explain(batch, response);
}

absl::Status Handle(Registry& models, const v1::ListFeaturesRequest& request,
                    v1::ListFeaturesResponse& response) {
  constexpr uint32_t kUsualCount = 20;
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, models.Find(request.model()));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live->Current());
  if (!model->spec()->keeps_names()) return absl::OkStatus();
  // A shadow sees no names, but has its source's features.
  const std::shared_ptr<LiveModel> named =
      live->source().empty() ? live : models.Find(live->source()).value_or(live);
  std::vector<v1::Influence> features = model->Influences(named->names().List());
  features.resize(
      std::min<size_t>(features.size(), request.top_k() == 0 ? kUsualCount : request.top_k()));
  response.mutable_features()->Assign(features.begin(), features.end());
  return absl::OkStatus();
}

}  // namespace freshet
