// NSync (Richtárik and Takáč, 2015): coordinate descent under any sampling. Each column j of a
// step takes, from the same w,
//
//   w_j -= ∂P/∂w_j / (u_j / (4·W) + l2)
//
// The rows' odds exp(x·w) are kept up to date, so that a column of ones costs one exp in all.

#include <algorithm>
#include <numeric>

#include "core/fit/extrapolator.h"
#include "core/fit/solver.h"

namespace freshet::fit {
namespace {

// Each time, the odds are also worked out afresh, so that rounding does not build up.
constexpr uint64_t kPassesPerExtrapolation = 10;

// Odds are kept within exp(±this), so that products of them stay numbers.
constexpr double kLongestExponent = 300;

double BoundedExp(double x) {
  if (std::abs(x) < 0x1p-7) {  // Most steps are this short, and the series is exact to rounding.
    return 1 + x * (1 + x * (1. / 2 + x * (1. / 6 + x * (1. / 24 + x * (1. / 120 + x / 720)))));
  }
  return std::exp(std::clamp(x, -kLongestExponent, kLongestExponent));
}

Sampler MakeFeatureSampler(const Problem& problem, const SparseMatrix& columns,
                           const SolverSettings& settings) {
  std::vector<Line> lines(columns.size());
  for (size_t j = 0; j < lines.size(); ++j) lines[j] = columns[j];
  std::vector<double> weights(problem.rows.size());
  std::ranges::transform(problem.rows, weights.begin(), &Row::weight);
  return {{.entries = lines,
           .lines = weights.size(),
           .line_weights = weights,
           .stiffness = problem.Stiffness()},
          settings.sampling,
          settings.batch_size,
          settings.probabilities,
          settings.seed};
}

class Nsync final : public Solver {
 public:
  Nsync(const Problem& problem, const SolverSettings& settings)
      : problem_(problem),
        columns_(SparseMatrix::Transpose(problem.rows.size(), problem.columns,
                                         [&](size_t i) { return problem.rows[i].x; })),
        sampler_(MakeFeatureSampler(problem, columns_, settings)),
        step_team_(settings.threads, sampler_.batch_size() * problem.entries / problem.columns),
        team_(settings.threads, problem.entries),
        evaluate_(problem, team_),
        extrapolator_(problem),
        w_(problem.columns),
        gradient_(problem.columns),
        noes_(problem.columns),
        moves_(sampler_.batch_size()) {
    for (const Row& row : problem.rows) {
      states_.push_back({1, row.weight});
      if (!row.label) row.x.AddTo(noes_.data(), row.weight);
    }
  }

  void Pass() override {
    const std::span<const uint32_t> drawn = sampler_.Draw();
    const size_t batch = sampler_.batch_size();
    for (size_t first = 0; first < drawn.size(); first += batch) {
      if (batch == 1) {
        Apply(drawn[first], Move(drawn[first]));
        continue;
      }
      const size_t count = std::min(batch, drawn.size() - first);
      step_team_.Run(count, [&](Team::Part part) {
        for (size_t i = part.begin; i < part.end; ++i) moves_[i] = Move(drawn[first + i]);
      });
      for (size_t i = 0; i < count; ++i) Apply(drawn[first + i], moves_[i]);
    }
    if (++passes_ % kPassesPerExtrapolation == 0) {
      extrapolator_.Improve(w_);
      for (size_t i = 0; i < states_.size(); ++i) {
        states_[i].odds = BoundedExp(problem_.rows[i].x.Dot(w_.data()));
      }
    }
  }

  Standing Assess() override {
    const double objective = evaluate_.At(w_, gradient_);
    const double squares =
        std::inner_product(gradient_.begin(), gradient_.end(), &gradient_[0], 0.0);
    return {objective, GapBound(squares, problem_.l2)};
  }

  std::span<const double> weights() const override { return w_; }

 private:
  struct RowState {
    double odds, weight;
  };

  // A row's slope is p - y = (1 - y) - 1 / (1 + odds), and the first part never changes.
  double Move(uint32_t j) const {
    double sum = 0;
    columns_[j].ForEach(
        [&](uint32_t i, double x) { sum += x * states_[i].weight / (1 + states_[i].odds); });
    const double stiffness = problem_.Stiffness();
    return -(4 * (noes_[j] - sum) + stiffness * w_[j]) / (sampler_.norms()[j] + stiffness);
  }

  void Apply(uint32_t j, double move) {
    w_[j] += move;
    const double factor = BoundedExp(move);
    columns_[j].ForEach(
        [&](uint32_t i, double x) { states_[i].odds *= x == 1 ? factor : BoundedExp(move * x); });
  }

  const Problem& problem_;
  const SparseMatrix columns_;
  Sampler sampler_;
  Team step_team_, team_;
  Gradient evaluate_;
  Extrapolator extrapolator_;
  uint64_t passes_ = 0;
  std::vector<double> w_, gradient_;
  std::vector<double> noes_;  // Σ c·x over the rows whose label is no.
  std::vector<double> moves_;
  std::vector<RowState> states_;
};

}  // namespace

std::unique_ptr<Solver> MakeNsync(const Problem& problem, const SolverSettings& settings) {
  return std::make_unique<Nsync>(problem, settings);
}

}  // namespace freshet::fit
