#include "server/cluster/streams.h"

#include "core/base/status.h"

namespace freshet {

absl::Status Streams::CheckIdentity() {
  ASSIGN_OR_RETURN(const std::string now, broker.Identity(journals));
  const std::lock_guard lock(mutex_);
  if (!identity_.has_value()) identity_ = now;
  if (*identity_ != now) lost_ = unsettled = true;
  return loss();
}

absl::Status Streams::loss() const {
  if (!lost_) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition,
               "NATS has lost stream {}, and this node may hold the only copies of its models; "
               "export each from this node, restart it, and import them",
               journals.name);
}

}  // namespace freshet
