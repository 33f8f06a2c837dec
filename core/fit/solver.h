// One class per method. solve.h names them, checks their options and decides when to stop.
#pragma once

#include <memory>
#include <span>

#include "core/fit/problem.h"
#include "core/fit/sampler.h"
#include "core/learn/steps/steps.h"

namespace freshet::fit {

// Starts from w = 0. The problem must outlive it.
class Solver {
 public:
  struct Standing {
    double objective;
    double gap;            // By how much `objective` may exceed the minimum.
    bool stalled = false;  // Rounding allows no more progress.
  };

  virtual ~Solver() = default;

  // Works through about as many non-zeros as the problem has.
  virtual void Pass() = 0;

  // May cost as much as a pass.
  virtual Standing Assess() = 0;

  // Those that the last Assess described, until the next Pass.
  virtual std::span<const double> weights() const = 0;
};

struct SolverSettings {
  size_t threads = 1;
  uint64_t seed = 1;
  uint32_t batch_size = 1;
  Sampling sampling = Sampling::kUniform;
  std::span<const double> probabilities = {};  // For Sampling::kGiven.
};

// descent.cc. Only these two work in a group of more than one.
std::unique_ptr<Solver> MakeGradientDescent(const Problem& problem, const SolverSettings& settings);
std::unique_ptr<Solver> MakeLbfgs(const Problem& problem, const SolverSettings& settings);

// nsync.cc and dual_free.cc.
std::unique_ptr<Solver> MakeNsync(const Problem& problem, const SolverSettings& settings);
std::unique_ptr<Solver> MakeDualFree(const Problem& problem, const SolverSettings& settings);

// stochastic.cc: a live rule, run over the rows. Its gap is an estimate, not a bound.
enum class StepRule { kSgd, kMinibatch, kAveraged, kSecondOrder, kQuasiNewton };
std::unique_ptr<Solver> MakeStochastic(StepRule rule, const Problem& problem,
                                       const SolverSettings& settings);

}  // namespace freshet::fit
