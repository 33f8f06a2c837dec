// The rules that take a step size. Live models and `freshet fit` both run these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/learn/rule.h"

namespace freshet {

// Each rule reads those that apply to it. The first step size times `l2` is below 1.
struct StepOptions {
  // The step size after t events is `rate`, or c1 / (t + c2) when `rate` is 0.
  double rate = 0, c1 = 0, c2 = 0;
  double l2 = 0, l1 = 0;
  uint32_t batch_size = 1;

  // Whether the rule keeps an intercept of its own, which no penalty touches.
  bool intercept = true;

  // How many weights, the intercept among them, get the full second-order step.
  size_t dense_weights = 256;
};

std::unique_ptr<Rule> MakeSgdRule(const StepOptions& options);
std::unique_ptr<Rule> MakeMinibatchRule(const StepOptions& options);
std::unique_ptr<Rule> MakeAveragedRule(const StepOptions& options);
std::unique_ptr<Rule> MakeSecondOrderRule(const StepOptions& options);
std::unique_ptr<Rule> MakeQuasiNewtonRule(const StepOptions& options);
std::unique_ptr<Rule> MakeFtrlRule(const StepOptions& options);

}  // namespace freshet
