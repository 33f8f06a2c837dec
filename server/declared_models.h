// The models that a settings file asks for.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "freshet/v1/config.pb.h"

namespace freshet {

struct Backend;
struct ServerOptions;

struct DeclaredModel {
  std::string name;  // A valid one.
  v1::ModelConfig config;
  std::vector<std::string> fields;  // Those of `config` that are declared. Not `shadow_of`.
  std::string origin;               // For messages: the file and line.
};

// Creates the declared models that are missing, and gives the others their declared settings,
// leaving the rest as they are. All are checked before any is changed. A damaged model is passed
// over, since only a running server can roll it back.
absl::Status ApplyDeclaredModels(const ServerOptions& options, Backend& backend);

}  // namespace freshet
