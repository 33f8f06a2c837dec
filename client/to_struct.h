// Features in the form that single calls carry.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/struct.pb.h>

#include <string>

#include "freshet/features.h"

namespace freshet {
inline namespace client {

// These refuse only what a message cannot hold. The server checks the rest.
absl::Status ToStruct(const Features& features, google::protobuf::Struct& out);
absl::Status ToMap(const SparseVector& sparse, google::protobuf::Map<std::string, double>& out);

}  // namespace client
}  // namespace freshet
