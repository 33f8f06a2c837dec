#include "cli/remote.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/base/status.h"
#include "core/features/feature_spec.h"

namespace freshet::cli {

absl::StatusOr<Client> Connect(const ServerFlags& flags) {
  // gRPC would log each failed attempt to connect; the client's error gives the cause once.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  ClientOptions options = flags.options;
  if (!flags.token_file.empty()) {
    const std::string name = "the token file " + Quoted(flags.token_file);
    const std::ifstream file(flags.token_file);
    if (!file) return absl::ErrnoToStatus(errno, "cannot read " + name);
    options.token = (std::ostringstream() << file.rdbuf()).str();
    absl::StripAsciiWhitespace(&options.token);
    if (options.token.empty()) return InvalidArgument("{} is empty", name);
  }
  return Client::Create(options);
}

absl::StatusOr<std::unique_ptr<EventReader>> OpenForModel(FileFlags file, const v1::Model& model) {
  file.options.model_categorical = NamesReadAsText(model.config());
  return EventReader::Open(file.path, file.options);
}

}  // namespace freshet::cli
