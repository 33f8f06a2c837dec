#include "server/cluster/leases.h"

#include "core/base/status.h"
#include "core/store/model_name.h"
#include "server/cluster/messages.pb.h"

namespace freshet {

Leases::Leases(Broker& broker, Broker::Stream bucket, std::function<void()> changed)
    : broker_(broker),
      bucket_(std::move(bucket)),
      changed_(std::move(changed)),
      tail_(broker, bucket_, 0, [this](const Broker::Message& message) {
        wire::Lease lease;  // A key that someone has deleted is empty, and so names no node.
        lease.ParseFromArray(message.data.data(), static_cast<int>(message.data.size()));
        Note(std::string(message.subject.substr(bucket_.prefix.size())),
             {lease.node(), message.sequence});
      }) {}

bool Leases::IsCurrent() const {
  const absl::StatusOr<uint64_t> last = broker_.LastSequence(bucket_);
  return last.ok() && tail_.HasPassed(*last);
}

Leases::Holder Leases::HolderOf(std::string_view lease) const {
  const std::string key = StoredName(lease);
  const std::lock_guard lock(mutex_);
  const auto found = holders_.find(key);
  return found != holders_.end() ? found->second : Holder();
}

absl::Status Leases::Give(std::string_view lease, const Holder& before, uint64_t node) {
  wire::Lease value;
  value.set_node(node);
  ASSIGN_OR_RETURN(
      const uint64_t revision,
      broker_.Append(bucket_, StoredName(lease), value.SerializeAsString(), before.revision));
  Note(StoredName(lease), {node, revision});
  return absl::OkStatus();
}

void Leases::Note(const std::string& key, const Holder& holder) {
  {
    const std::lock_guard lock(mutex_);
    Holder& known = holders_[key];
    if (holder.revision > known.revision) known = holder;
  }
  changed_();
}

}  // namespace freshet
