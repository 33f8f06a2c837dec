// Runs a live rule over the rows, reshuffled each pass. The step size after t steps is
// γ / (1 + γ·l2·t), or the rule's own form of that, and γ is chosen on a subsample.

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/fit/solver.h"

namespace freshet::fit {
namespace {

constexpr size_t kSubsampleRows = 1000;
constexpr int kMostDoublings = 30;

// How many rows ahead to fetch a row, and then its entries.
constexpr size_t kRowsAhead = 12;
constexpr size_t kEntriesAhead = 6;

// How many passes it takes before the objective's trend says anything about the gap. A first-order
// rule can seem level while its flattest directions, which move by rate·l2 a step, have yet to.
double PassesForTrend(StepRule rule, const Problem& problem, double rate) {
  if (rule == StepRule::kSecondOrder) return 8;
  return std::clamp(2 / (rate * problem.l2 * problem.row_count), 32.0, 256.0);
}

std::unique_ptr<Rule> MakeRule(StepRule rule, const Problem& problem, double rate, uint32_t batch) {
  StepOptions options = {.rate = rate,
                         .l2 = problem.l2,
                         .batch_size = batch,
                         .intercept = false,
                         .dense_weights = problem.columns};
  if (rule == StepRule::kAveraged) return MakeAveragedRule(options);
  if (rule == StepRule::kSecondOrder) return MakeSecondOrderRule(options);
  if (rule == StepRule::kQuasiNewton) return MakeQuasiNewtonRule(options);
  options.c1 = batch / problem.l2;
  options.c2 = options.c1 / std::exchange(options.rate, 0);
  return rule == StepRule::kSgd ? MakeSgdRule(options) : MakeMinibatchRule(options);
}

class Stochastic final : public Solver {
 public:
  Stochastic(StepRule rule, const Problem& problem, const SolverSettings& settings, double rate)
      : problem_(problem),
        threads_(settings.threads),
        favours_late_passes_(rule == StepRule::kSecondOrder),
        passes_for_trend_(PassesForTrend(rule, problem, rate)),
        rule_(MakeRule(rule, problem, rate, settings.batch_size)),
        state_bytes_(rule_->fresh_state().size()),
        random_(settings.seed),
        order_(problem.rows.size()),
        w_(problem.columns) {
    states_.Grow(problem.columns * state_bytes_);
    for (size_t j = 0; j < problem.columns; ++j) std::ranges::copy(rule_->fresh_state(), state(j));
    std::iota(order_.begin(), order_.end(), 0);
    size_t widest = 0;
    for (const Row& row : problem.rows) widest = std::max(widest, row.x.size());
    terms_.resize(widest);
  }

  void Pass() override {
    ++passes_;
    random_.Shuffle(order_);
    // The second-order rule sums curvature over all its steps. Counting the k-th pass k times lets
    // what was measured far from the minimum fade.
    const double unit = (favours_late_passes_ ? passes_ : 1) * problem_.row_count / problem_.weight;
    const std::vector<Row>& rows = problem_.rows;
    for (size_t i = 0; i < order_.size(); ++i) {
      if (i + kRowsAhead < order_.size()) {
        PrefetchLine(&rows[order_[i + kRowsAhead]]);
        rows[order_[i + kEntriesAhead]].x.Prefetch();
      }
      const Row& row = rows[order_[i]];
      Term* term = terms_.data();
      row.x.ForEach([&term, first = state(0), bytes = state_bytes_](uint32_t j, double x) {
        *term++ = {first + j * bytes, static_cast<float>(x)};
      });
      rule_->Step({terms_.data(), term}, {row.label, row.weight * unit, 0});
    }
  }

  // The iterates wander, so this keeps the best. If the gap falls as 1/t, it is well under the
  // amount by which that best beats the passes from t/4 to t/2.
  Standing Assess() override {
    for (size_t j = 0; j < w_.size(); ++j) {
      const Term term = {state(j), 1};
      w_[j] = rule_->Margin({&term, 1});
    }
    const double objective = problem_.Loss(w_, threads_) + problem_.Penalty(w_);
    history_.push_back({passes_, objective});
    if (best_.empty() || objective < lowest_) {
      best_ = w_;
      lowest_ = objective;
    }
    double sum = 0;
    int count = 0;
    for (const auto& [pass, earlier] : history_) {
      if (4 * pass < passes_ || 2 * pass > passes_) continue;
      sum += earlier;
      ++count;
    }
    if (passes_ < passes_for_trend_ || count == 0) return {lowest_, lowest_};
    return {lowest_, std::min(sum / count - lowest_, lowest_)};
  }

  std::span<const double> weights() const override { return best_; }

 private:
  std::byte* state(size_t column) const { return states_.as<std::byte>() + column * state_bytes_; }

  const Problem& problem_;
  const size_t threads_;
  const bool favours_late_passes_;
  const double passes_for_trend_;
  const std::unique_ptr<Rule> rule_;
  const size_t state_bytes_;
  Random random_;
  Pages states_;
  std::vector<uint32_t> order_;
  std::vector<Term> terms_;
  uint64_t passes_ = 0;
  std::vector<std::pair<uint64_t, double>> history_;
  std::vector<double> w_, best_;
  double lowest_ = 0;
};

// Random rows, with only the columns that they use. `matrix` takes their entries.
Problem Subsample(const Problem& problem, uint64_t seed, SparseMatrix& matrix) {
  std::vector<uint32_t> order(problem.rows.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed).Shuffle(order);
  order.resize(std::min(order.size(), kSubsampleRows));

  absl::flat_hash_map<uint32_t, uint32_t> columns;
  std::vector<Row> rows;
  for (const uint32_t i : order) {
    std::vector<Entry> entries;
    rows.emplace_back(problem.rows[i]).x.ForEach([&](uint32_t j, double x) {
      const uint32_t column = columns.try_emplace(j, columns.size()).first->second;
      entries.push_back({column, static_cast<float>(x)});
    });
    matrix.Append(entries);
  }
  for (size_t i = 0; i < rows.size(); ++i) rows[i].x = matrix[i];
  return {std::move(rows), std::max<size_t>(columns.size(), 1), problem.l2};
}

// The share of the non-zeros that lie in columns with many.
double ShareInCommonColumns(const Problem& problem) {
  constexpr double kMany = 30;
  std::vector<double> counts(problem.columns);
  for (const Row& row : problem.rows) row.x.ForEach([&](uint32_t j, double) { ++counts[j]; });
  double common = 0;
  for (const double count : counts) common += count >= kMany ? count : 0;
  return common / std::max(problem.entries, 1.0);
}

// Halves or doubles the rate for as long as that lowers P after one pass over a subsample.
double ChooseRate(StepRule rule, const Problem& problem, const SolverSettings& settings) {
  SparseMatrix matrix;
  const Problem sample = Subsample(problem, settings.seed, matrix);
  const auto cost = [&](double rate) {
    if (rate * problem.l2 > 0.5) return std::numeric_limits<double>::infinity();
    Stochastic trial(rule, sample, settings, rate);
    trial.Pass();
    return trial.Assess().objective;
  };
  double norms = 0;
  for (const Row& row : sample.rows) norms += row.x.SquaredNorm();
  double rate = 1 / (norms / sample.row_count + 4 * problem.l2);
  double lowest = cost(rate);
  for (const double factor : {2.0, 0.5}) {
    for (int i = 0; i < kMostDoublings; ++i) {
      const double next = cost(rate * factor);
      if (!(next < lowest)) break;
      lowest = next;
      rate *= factor;
    }
  }
  if (rule == StepRule::kSecondOrder) return rate;
  // For weights that are updated often, the best rate for n steps goes as 1 / sqrt(n). Rare ones
  // need all of it however long the run.
  const double common = ShareInCommonColumns(sample);
  return rate * std::pow(sample.row_count / problem.row_count, common * common / 2);
}

}  // namespace

std::unique_ptr<Solver> MakeStochastic(StepRule rule, const Problem& problem,
                                       const SolverSettings& settings) {
  return std::make_unique<Stochastic>(rule, problem, settings, ChooseRate(rule, problem, settings));
}

}  // namespace freshet::fit
