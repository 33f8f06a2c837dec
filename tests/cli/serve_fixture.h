#pragma once

#include <absl/cleanup/cleanup.h>

#include <cstdlib>
#include <map>

#include "tests/cli/cli_fixture.h"

namespace freshet {

// For tests that start their server themselves.
class ServeFixture : public CliFixture {
 protected:
  void SetUp() override {}

  // Stops any server, and starts one on the same folder.
  absl::Status Serve(const Words& flags, const std::map<std::string, std::string>& variables = {}) {
    if (server_ != nullptr) server_->Terminate();
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    const absl::Cleanup unset = [&variables] {
      for (const auto& [name, value] : variables) unsetenv(name.c_str());
    };
    ASSIGN_OR_RETURN(server_, ServerProcess::Start(dir_.Path("data"), flags));
    return absl::OkStatus();
  }

  Words Config(const std::string& toml) const { return {"--config", dir_.Write("f.toml", toml)}; }
};

}  // namespace freshet
