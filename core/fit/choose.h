// How `--solver auto` chooses.
#pragma once

#include <string>

#include "core/fit/problem.h"

namespace freshet::fit {

struct Choice {
  std::string solver;
  std::string reason;  // For the user.
};

// The solver of least estimated cost. Given a `sampling`, only those that have it are considered.
// The choice depends on the data alone, not on the machine.
Choice Choose(const Problem& problem, std::string_view sampling);

// For nsync and dfsdca.
std::string_view DefaultSampling(std::string_view solver);

}  // namespace freshet::fit
