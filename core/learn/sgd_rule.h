#pragma once

#include <memory>

#include "core/learn/rule.h"

namespace freshet {

// The step size after t steps is `rate`, or c1 / (t + c2) when `rate` is 0.
struct SgdOptions {
  double rate = 0, c1 = 0, c2 = 0, l2 = 0;
};
std::unique_ptr<Rule> MakeSgdRule(const SgdOptions& options);

}  // namespace freshet
