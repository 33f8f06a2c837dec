#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace freshet {

// Writes NAME.key and a self-signed NAME.pem for this machine's loopback address.
inline void MakeCertificate(const TempDir& dir, const std::string& name) {
  const CommandResult made = RunProgram(
      {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
       "-subj", "/CN=" + name, "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-keyout",
       dir.Path(name + ".key"), "-out", dir.Path(name + ".pem")});
  ASSERT_EQ(made.exit_code, 0) << made.err;
}

}  // namespace freshet
