#include "cli/remote.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "cli/reading.h"
#include "core/base/status.h"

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

ReaderOptions ForModel(ReaderOptions options, const Client& client, const v1::Model& model) {
  const auto ask = [client](auto names) -> absl::StatusOr<std::vector<LearnedAs>> {
    ASSIGN_OR_RETURN(const v1::Model answer, client.GetModel(names));
    std::vector<LearnedAs> learned;
    for (const int kind : answer.feature_kinds()) learned.push_back(static_cast<LearnedAs>(kind));
    return learned;
  };
  if (model.version() > 0) options.ask_model = ask;
  return WithSettings(std::move(options), model.config());
}

}  // namespace freshet::cli
