#include "core/fit/problem.h"

#include <algorithm>
#include <numeric>

#include "core/base/loss.h"
#include "core/base/status.h"

namespace freshet::fit {
namespace {

// Rows are scored a block at a time, so that one row's exp and log need not wait for another's.
constexpr size_t kBlock = 64;

// A team that runs a single loop must also repay the start of its threads.
constexpr double kShareForOneLoop = 0.1;

// Returns Σ c·loss, and adds Σ c·slope·x to `gradient` unless it is null.
double SumRows(std::span<const Row> rows, const double* w, double* gradient) {
  double total = 0;
  for (size_t first = 0; first < rows.size(); first += kBlock) {
    const std::span<const Row> block = rows.subspan(first, std::min(kBlock, rows.size() - first));
    double values[kBlock];
    for (size_t i = 0; i < block.size(); ++i) values[i] = block[i].x.Dot(w);
    double loss = 0;
    for (size_t i = 0; i < block.size(); ++i) {
      const double sign = block[i].label ? -1 : 1;
      const double error = sign * values[i];
      const double odds = std::exp(-std::abs(error));
      loss += block[i].weight * (std::max(error, 0.0) + std::log1p(odds));
      values[i] = block[i].weight * sign * (error > 0 ? 1 : odds) / (1 + odds);
    }
    total += loss;
    if (gradient == nullptr) continue;
    for (size_t i = 0; i < block.size(); ++i) block[i].x.AddTo(gradient, values[i]);
  }
  return total;
}

std::span<const Row> RowsOf(const Problem& problem, Team::Part part) {
  return std::span(problem.rows).subspan(part.begin, part.end - part.begin);
}

}  // namespace

Problem::Problem(std::vector<Row> own_rows, size_t columns, double l2, Group& group)
    : rows(std::move(own_rows)), columns(columns), l2(l2), group(&group) {
  double totals[4] = {static_cast<double>(rows.size())};
  for (const Row& row : rows) {
    totals[1] += static_cast<double>(row.x.size());
    totals[2] += row.weight;
    totals[3] += row.label ? row.weight : 0;
  }
  group.Add(totals);
  row_count = totals[0];
  entries = totals[1];
  weight = totals[2];
  positive_weight = totals[3];
  if (l2 == 0) this->l2 = 1 / std::max(row_count, 1.0);
}

absl::Status Problem::Check() const {
  if (row_count == 0) return InvalidArgument("there are no rows to fit; give labelled rows");
  if (!(weight >= 1e-100 && weight <= 1e100)) {
    return InvalidArgument("the rows' weights add up to {}; scale them nearer to 1", weight);
  }
  if (positive_weight == 0 || positive_weight == weight) {
    return InvalidArgument(
        "every row is a {}, and a fit needs both classes; check --label and --positive",
        positive_weight == 0 ? "no" : "yes");
  }
  if (columns == 0) {
    return InvalidArgument("the rows have no features; give some, or drop --no-intercept");
  }
  return absl::OkStatus();
}

double Problem::Loss(std::span<const double> w, size_t threads) const {
  Team team(threads, entries * kShareForOneLoop);
  return group->Total(team.Sum(rows.size(), [&](Team::Part part) {
    return SumRows(RowsOf(*this, part), w.data(), nullptr);
  })) / weight;
}

double Problem::Penalty(std::span<const double> w) const {
  return l2 / 2 * std::inner_product(w.begin(), w.end(), w.begin(), 0.0);
}

std::vector<double> Problem::Curvatures(std::span<const double> w, size_t threads) const {
  Team team(threads, entries * kShareForOneLoop);
  std::vector<std::vector<double>> parts(team.size());
  team.Run(rows.size(), [&](Team::Part part) {
    std::vector<double>& sums = parts[part.number] = std::vector<double>(columns);
    for (const Row& row : RowsOf(*this, part)) {
      const double p = Sigmoid(row.x.Dot(w.data()));
      const double curvature = row.weight * p * (1 - p);
      row.x.ForEach([&](uint32_t column, double x) { sums[column] += curvature * x * x; });
    }
  });
  std::vector<double> sums = std::move(parts[0]);
  for (const std::vector<double>& part : std::span(parts).subspan(1)) {
    std::ranges::transform(sums, part, sums.begin(), std::plus());
  }
  group->Add(sums);
  return sums;
}

Gradient::Gradient(const Problem& problem, Team& team)
    : problem_(problem), team_(team), sums_(team.size() - 1) {}

double Gradient::At(std::span<const double> w, std::span<double> gradient) {
  const double loss = team_.Sum(problem_.rows.size(), [&](Team::Part part) {
    if (part.number > 0) sums_[part.number - 1].resize(gradient.size());
    const std::span<double> sum = part.number == 0 ? gradient : sums_[part.number - 1];
    std::ranges::fill(sum, 0);
    return SumRows(RowsOf(problem_, part), w.data(), sum.data());
  });
  team_.Run(gradient.size(), [&](Team::Part part) {
    for (const std::vector<double>& sum : sums_) {
      for (size_t j = part.begin; j < part.end; ++j) gradient[j] += sum[j];
    }
  });
  problem_.group->Add(gradient);

  const double share = 1 / problem_.weight;
  const double l2 = problem_.l2;
  const double squares = team_.Sum(gradient.size(), [&](Team::Part part) {
    double sum = 0;
    for (size_t j = part.begin; j < part.end; ++j) {
      gradient[j] = gradient[j] * share + l2 * w[j];
      sum += w[j] * w[j];
    }
    return sum;
  });
  return problem_.group->Total(loss) * share + l2 / 2 * squares;
}

}  // namespace freshet::fit
