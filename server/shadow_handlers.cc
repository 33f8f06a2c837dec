// The calls that compare and promote shadows.

#include "server/handlers.h"

namespace freshet {

absl::Status Handle(Registry& models, const v1::CompareShadowRequest& request,
                    v1::Comparison& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> shadow, models.FindShadow(request.name()));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, shadow->Current());
  Comparison::Result result = model->Compare();
  if (const uint64_t missed = shadow->missed(); missed > 0) {
    result.advice += fmt::format(" The shadow could not keep up, and missed {} events.", missed);
  }
  response.set_shadow(shadow->name());
  response.set_source(shadow->source());
  response.set_events(result.events);
  response.set_shadow_log_loss(result.shadow_log_loss);
  response.set_source_log_loss(result.source_log_loss);
  response.set_difference(result.difference);
  response.set_difference_low(result.difference_low);
  response.set_difference_high(result.difference_high);
  response.set_verdict(static_cast<v1::Comparison::Verdict>(result.verdict));
  response.set_advice(result.advice);
  return absl::OkStatus();
}

absl::Status Handle(Registry& models, const v1::PromoteShadowRequest& request,
                    v1::Model& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> promoted, models.Promote(request.name()));
  return Describe(*promoted, response);
}

}  // namespace freshet
