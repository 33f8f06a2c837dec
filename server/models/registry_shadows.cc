// The part of Registry that keeps shadows fit to learn from their sources.

#include "core/learn/config.h"
#include "server/models/registry.h"

namespace freshet {
namespace {

// Each costs its source a copy of every event.
constexpr size_t kMaxShadows = 8;

}  // namespace

absl::StatusOr<v1::ModelConfig> Registry::ShadowConfig(const v1::ModelConfig& given) const {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> source, Find(given.shadow_of()));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, source->Current());
  if (!source->source().empty()) {
    return InvalidArgument("model {} is itself a shadow; name its source, {}",
                           Quoted(source->name()), Quoted(source->source()));
  }
  if (home_.shadows.Of(source->name()).size() >= kMaxShadows) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "model {} has the limit of {} shadows; delete one", Quoted(source->name()),
                 kMaxShadows);
  }
  const v1::ModelConfig theirs = model->Summarise().config;
  ASSIGN_OR_RETURN(v1::ModelConfig config, MergeConfig(theirs, given, {}));
  RETURN_IF_ERROR(CheckShadowChange(theirs, config));
  MatchSource(theirs, config);
  return config;
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::FindShadow(std::string_view name) const {
  ASSIGN_OR_RETURN(std::shared_ptr<LiveModel> shadow, Find(name));
  if (!shadow->source().empty()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> source, Find(shadow->source()));
    ASSIGN_OR_RETURN(const std::shared_ptr<const Model> theirs, source->Current());
    ASSIGN_OR_RETURN(const std::shared_ptr<const Model> own, shadow->Current());
    if (theirs->spec()->price_key() == own->spec()->price_key()) return shadow;
    return Error(
        absl::StatusCode::kFailedPrecondition,
        "model {} has changed its price_feature, so its shadow cannot learn from it; delete "
        "the shadow and create another",
        Quoted(source->name()));
  }
  return Error(absl::StatusCode::kFailedPrecondition,
               "model {0} is not a shadow; name one, or create one (freshet model create NAME "
               "--shadow-of {1})",
               Quoted(shadow->name()), shadow->name());
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::Promote(std::string_view name) {
  const std::lock_guard lock(admin_mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> shadow, FindShadow(name));
  ASSIGN_OR_RETURN(std::shared_ptr<LiveModel> source, Find(shadow->source()));
  RETURN_IF_ERROR(source->Promote(*shadow));
  RETURN_IF_ERROR(Annotate(DeleteLocked(name), "it is promoted, but could not then be deleted"));
  return source;
}

}  // namespace freshet
