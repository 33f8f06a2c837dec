#pragma once

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <string>
#include <vector>

#include "tests/client/server_fixture.h"

namespace freshet {

using Words = std::vector<std::string>;

// Runs `freshet` commands against the test's own server.
class CliFixture : public ServerFixture {
 protected:
  CommandResult Run(Words words, const CommandOptions& options = {}) const {
    words.insert(words.end(), {"--server", server_->address()});
    return RunFreshet(std::move(words), options);
  }

  // The output of a command that should succeed with nothing on stderr.
  std::string Output(Words words, const CommandOptions& options = {}) const {
    const CommandResult result = Run(std::move(words), options);
    EXPECT_EQ(result.exit_code, 0);
    EXPECT_EQ(result.err, "");
    return result.out;
  }
};

inline void PrintTo(const CommandResult& result, std::ostream* out) {
  *out << "exit code " << result.exit_code << "\nout: " << result.out << "\nerr: " << result.err;
}

// A command that ended with this code and said `text` on stderr.
MATCHER_P2(Fails, exit_code, text, "") {
  return arg.exit_code == exit_code && arg.err.find(text) != std::string::npos;
}

// The members of a JSON object.
inline google::protobuf::Map<std::string, google::protobuf::Value> Json(const std::string& text) {
  google::protobuf::Struct object;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(text, &object).ok()) << text;
  return object.fields();
}

}  // namespace freshet
