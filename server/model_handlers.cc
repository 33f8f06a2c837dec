// The calls that manage models.

#include "server/handlers.h"

namespace freshet {
namespace {

constexpr uint32_t kLargestPage = 1000;

// A page ends early once it is this large, to stay within clients' default message limit.
constexpr size_t kLargestPageBytes = 1 << 20;

void Summarise(const LiveModel& live, v1::Model& out) {
  out.set_name(live.name());
  out.set_problem(std::string(Message(live.problem())));
  if (live.cluster() != nullptr) DescribeReplica(*live.cluster(), live, out);
  const auto model = live.Current();
  if (!model.ok()) return;
  Model::Summary summary = (*model)->Summarise();
  *out.mutable_config() = std::move(summary.config);
  out.set_version(summary.version);
  out.set_features(summary.features);
  out.set_memory_bytes(summary.memory_bytes);
  out.set_evictions(summary.evictions);
  *out.mutable_decisions() = (*model)->decision_counts();
}

}  // namespace

absl::Status Describe(const LiveModel& model, v1::Model& out) {
  Summarise(model, out);
  ASSIGN_OR_RETURN(const std::vector<SnapshotInfo> snapshots, model.Snapshots());
  for (const SnapshotInfo& snapshot : snapshots) {
    v1::Snapshot& added = *out.add_snapshots();
    added.set_id(snapshot.id);
    added.set_version(snapshot.version);
    added.mutable_create_time()->set_seconds(snapshot.unix_seconds);
    added.set_size_bytes(snapshot.bytes);
  }
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::CreateModelRequest& request, v1::Model& response) {
  ASSIGN_OR_RETURN(const auto model, models.Create(request.name(), request.config()));
  return Describe(*model, response);
}

absl::Status Handle(Registry& models, const v1::GetModelRequest& request, v1::Model& response) {
  ASSIGN_OR_RETURN(const auto live, models.Find(request.name()));
  if (request.features_size() > static_cast<int>(kMaxEventValues)) {
    return InvalidArgument("`features` is past the limit of {} names; ask for fewer",
                           kMaxEventValues);
  }
  if (!request.features().empty()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live->Current());
    for (const std::string& name : request.features()) {
      response.add_feature_kinds(static_cast<v1::Model::FeatureKind>(model->KindOf(name)));
    }
  }
  RETURN_IF_ERROR(Describe(*live, response));
  if (request.fingerprint()) {
    ASSIGN_OR_RETURN(const auto found, live->Fingerprint());
    response.set_fingerprint(found.first);
    response.set_version(found.second);
  }
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::ListModelsRequest& request,
                    v1::ListModelsResponse& response) {
  const auto most = static_cast<int>(
      request.page_size() == 0 ? kLargestPage : std::min(request.page_size(), kLargestPage));
  size_t bytes = 0;
  for (const auto& model : models.List(request.page_token(), most + 1)) {
    if (response.models_size() == most || bytes > kLargestPageBytes) {
      response.set_next_page_token(response.models().rbegin()->name());
      break;
    }
    v1::Model& added = *response.add_models();
    Summarise(*model, added);
    bytes += added.ByteSizeLong();
  }
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::UpdateModelRequest& request, v1::Model& response) {
  ASSIGN_OR_RETURN(const auto model, models.Find(request.name()));
  const auto& paths = request.update_mask().paths();
  RETURN_IF_ERROR(model->Update(request.config(), {paths.begin(), paths.end()}));
  return Describe(*model, response);
}

absl::Status Handle(Registry& models, const v1::RollbackModelRequest& request,
                    v1::Model& response) {
  ASSIGN_OR_RETURN(const auto model, models.Find(request.name()));
  if (request.snapshot_id() == 0) {
    return InvalidArgument("`snapshot_id` is missing; GetModel lists the snapshots that are kept");
  }
  RETURN_IF_ERROR(model->Rollback(request.snapshot_id()));
  return Describe(*model, response);
}

absl::Status Handle(Registry& models, const v1::DeleteModelRequest& request,
                    v1::DeleteModelResponse&) {
  if (request.name().empty()) {
    return InvalidArgument("`name` is missing; to erase the default model, say \"default\"");
  }
  return models.Delete(request.name());
}

}  // namespace freshet
