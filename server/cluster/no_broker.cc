// Takes the place of broker.cc in a build without libnats.

#include "server/cluster/broker.h"

namespace freshet {

absl::StatusOr<std::unique_ptr<Broker>> Broker::Connect(const ClusterOptions&) {
  return absl::UnimplementedError(
      "this program was built without NATS; install libnats and build it again");
}

}  // namespace freshet
