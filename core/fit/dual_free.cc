// Dual-free SDCA (Shalev-Shwartz, 2016). Each row keeps q, the probability that w was built to
// give it, which starts at its label y:
//
//   w = Σ c·(y - q)·x / (W·l2)
//
// A step moves each of its rows' q towards the present answer p = σ(x·w), and w with it:
//
//   q += (p - q) / (1 + 4·h·u / K)
//
// With h = 1/4 that is the paper's step under importance sampling, and no shorter than its step
// under any other. Here h is the loss's greatest curvature between p and q, which is still safe.
// P exceeds its minimum by at most the mean divergence of q from p, the duality gap.

#include <algorithm>

#include "core/base/loss.h"
#include "core/fit/solver.h"

namespace freshet::fit {
namespace {

// How many rows ahead to fetch a row's record, and then its entries.
constexpr size_t kRecordsAhead = 16;
constexpr size_t kRowEntriesAhead = 8;

// The share of adaptive sampling's draws that go by importance, so that no row is left out.
constexpr double kUnadapted = 0.5;

Sampler MakeRowSampler(const Problem& problem, const SolverSettings& settings) {
  std::vector<Line> lines(problem.rows.size());
  std::vector<double> weights(lines.size());
  std::ranges::transform(problem.rows, lines.begin(), &Row::x);
  std::ranges::transform(problem.rows, weights.begin(), &Row::weight);
  return {{.entries = lines,
           .lines = problem.columns,
           .item_weights = weights,
           .stiffness = problem.Stiffness()},
          settings.sampling,
          settings.batch_size,
          settings.probabilities,
          settings.seed};
}

double NegativeEntropy(double q) {
  return q > 0 && q < 1 ? q * std::log(q) + (1 - q) * std::log1p(-q) : 0;
}

class DualFree final : public Solver {
 public:
  DualFree(const Problem& problem, const SolverSettings& settings)
      : problem_(problem),
        threads_(settings.threads),
        adaptive_(settings.sampling == Sampling::kAdaptive),
        sampler_(MakeRowSampler(problem, settings)),
        team_(settings.threads, sampler_.batch_size() * problem.entries / problem.row_count),
        moves_(sampler_.batch_size()) {
    w_.Grow(problem.columns * sizeof(double));
    records_.Grow(problem.rows.size() * sizeof(Record));
    for (size_t i = 0; i < problem.rows.size(); ++i) {
      const Row& row = problem.rows[i];
      records()[i] = {.x = row.x,
                      .q = row.label ? 1.0 : 0.0,
                      .pull = row.weight / (problem.weight * problem.l2),
                      .reach = 4 * sampler_.norms()[i] / problem.Stiffness(),
                      .residual = 0.5};
    }
  }

  void Pass() override {
    const std::span<const uint32_t> drawn = sampler_.Draw();
    const size_t batch = sampler_.batch_size();
    double* const w = w_.as<double>();
    for (size_t first = 0; first < drawn.size(); first += batch) {
      if (batch == 1) {
        records()[drawn[first]].x.AddTo(w, Move(drawn, first));
        continue;
      }
      const size_t count = std::min(batch, drawn.size() - first);
      team_.Run(count, [&](Team::Part part) {
        for (size_t i = part.begin; i < part.end; ++i) moves_[i] = Move(drawn, first + i);
      });
      for (size_t i = 0; i < count; ++i) records()[drawn[first + i]].x.AddTo(w, moves_[i]);
    }
    if (adaptive_) Adapt();
  }

  Standing Assess() override {
    double entropy = 0;
    for (size_t i = 0; i < problem_.rows.size(); ++i) {
      entropy -= problem_.rows[i].weight * NegativeEntropy(records()[i].q);
    }
    const double penalty = problem_.Penalty(weights());
    const double objective = problem_.Loss(weights(), threads_) + penalty;
    const double dual = entropy / problem_.weight - penalty;
    return {objective, std::max(objective - dual, 0.0)};
  }

  std::span<const double> weights() const override { return {w_.as<double>(), problem_.columns}; }

 private:
  struct Record {
    Line x;
    double q;
    double pull;      // c / (W·l2)
    double reach;     // 4·u / K
    double residual;  // |p - q| at the last visit.
  };

  Record* records() const { return records_.as<Record>(); }

  // Moves the q of a drawn row, and returns the multiple of the row to add to w.
  double Move(std::span<const uint32_t> drawn, size_t place) {
    if (place + kRecordsAhead < drawn.size()) {
      PrefetchLine(&records()[drawn[place + kRecordsAhead]]);
      PrefetchLine(&records()[drawn[place + kRecordsAhead]].residual);
      records()[drawn[place + kRowEntriesAhead]].x.Prefetch();
      const double* w = w_.as<double>();
      records()[drawn[place + 2]].x.ForEach([w](uint32_t j, double) { PrefetchLine(w + j); });
    }
    Record& record = records()[drawn[place]];
    const double p = Sigmoid(record.x.Dot(w_.as<double>()));
    const double steepest = std::clamp(0.5, std::min(p, record.q), std::max(p, record.q));
    const double change = (p - record.q) / (1 + record.reach * steepest * (1 - steepest));
    record.residual = std::abs(p - record.q);
    record.q += change;
    return -change * record.pull;
  }

  // He, Tappenden and Takáč (2018) draw a row in proportion to sqrt(u + K)·|p - q|. That needs
  // every residual at every step, so this takes each row's last, once a pass.
  void Adapt() {
    scores_.resize(problem_.rows.size());
    double urgencies = 0;
    double importances = 0;
    for (size_t i = 0; i < scores_.size(); ++i) {
      const Record& record = records()[i];
      urgencies += scores_[i] = std::sqrt(record.reach + 4) * record.residual;
      importances += record.reach + 4;
    }
    if (!(urgencies > 0)) return;
    for (size_t i = 0; i < scores_.size(); ++i) {
      scores_[i] = (1 - kUnadapted) * scores_[i] / urgencies +
                   kUnadapted * (records()[i].reach + 4) / importances;
    }
    sampler_.Reweigh(scores_);
  }

  const Problem& problem_;
  const size_t threads_;
  const bool adaptive_;
  Sampler sampler_;
  Team team_;
  Pages w_, records_;
  std::vector<double> moves_, scores_;
};

}  // namespace

std::unique_ptr<Solver> MakeDualFree(const Problem& problem, const SolverSettings& settings) {
  return std::make_unique<DualFree>(problem, settings);
}

}  // namespace freshet::fit
