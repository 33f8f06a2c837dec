#include "server/declared_models.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/dispatch.h"
#include "server/server.h"

namespace freshet {
namespace {

// In the order of applying: an update may free memory.
enum class ModelChange { kUpdate, kCreate, kNone };

absl::StatusOr<ModelChange> PlanChange(const DeclaredModel& declared, const Registry& models) {
  const auto live = models.Find(declared.name);
  if (absl::IsNotFound(live.status())) {
    RETURN_IF_ERROR(Model::Create(declared.config).status());
    return ModelChange::kCreate;
  }
  RETURN_IF_ERROR(live.status());
  const auto model = (*live)->Current();
  if (declared.fields.empty()) return ModelChange::kNone;
  if (model.ok()) {
    ASSIGN_OR_RETURN(const bool changes, (*model)->TryUpdate(declared.config, declared.fields));
    return changes ? ModelChange::kUpdate : ModelChange::kNone;
  }
  spdlog::warn("model {} cannot be read, so it is not given the settings in {}",
               Quoted(declared.name), declared.origin);
  return ModelChange::kNone;
}

absl::Status SendChange(ModelChange change, const DeclaredModel& declared, Backend& backend) {
  const auto send = [&](Method method, auto request) {
    request.set_name(declared.name);
    *request.mutable_config() = declared.config;
    return CallSelf(backend, method, request);
  };
  if (change == ModelChange::kCreate) return send(Method::kCreateModel, v1::CreateModelRequest());
  v1::UpdateModelRequest update;
  update.mutable_update_mask()->mutable_paths()->Add(declared.fields.begin(),
                                                     declared.fields.end());
  return send(Method::kUpdateModel, update);
}

absl::Status ApplyChange(ModelChange change, const DeclaredModel& declared, Backend& backend) {
  if (change == ModelChange::kNone) return absl::OkStatus();
  // Other nodes of a cluster may be starting too, with the same file.
  absl::Status status = SendChange(change, declared, backend);
  for (int tries = 1; absl::IsUnavailable(status) && backend.peers != nullptr && tries < 5;
       ++tries) {
    status = SendChange(change, declared, backend);
  }
  if (absl::IsAlreadyExists(status)) return absl::OkStatus();
  RETURN_IF_ERROR(status);
  spdlog::info("{} model {}, as in {}", change == ModelChange::kCreate ? "created" : "updated",
               Quoted(declared.name), declared.origin);
  return absl::OkStatus();
}

std::string PlaceOf(const DeclaredModel& declared) {
  return fmt::format("{}: model {}", declared.origin, Quoted(declared.name));
}

}  // namespace

absl::Status ApplyDeclaredModels(const ServerOptions& options, Backend& backend) {
  const Registry& models = backend.models;
  size_t present = models.List().size();
  std::vector<std::pair<ModelChange, const DeclaredModel*>> plan;
  for (const DeclaredModel& declared : options.declared_models) {
    const absl::StatusOr<ModelChange> change = PlanChange(declared, models);
    RETURN_IF_ERROR(Annotate(change.status(), PlaceOf(declared)));
    if (*change == ModelChange::kCreate && ++present > options.models.max_models) {
      return Error(absl::StatusCode::kResourceExhausted,
                   "{} would pass the limit of {} models; declare fewer, or raise --max-models",
                   PlaceOf(declared), options.models.max_models);
    }
    plan.emplace_back(*change, &declared);
  }
  if (backend.peers != nullptr && !plan.empty() && backend.access.needs_token() &&
      backend.access.AuthorizationFor(Role::kAdmin).empty()) {
    return InvalidArgument(
        "declared models are sent to the nodes that learn them, which needs a token; "
        "add a line \"admin TOKEN\" to the token file");
  }
  std::ranges::sort(plan);
  for (const auto& [change, declared] : plan) {
    RETURN_IF_ERROR(Annotate(ApplyChange(change, *declared, backend), PlaceOf(*declared)));
  }
  return absl::OkStatus();
}

}  // namespace freshet
