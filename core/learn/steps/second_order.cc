// Second-order SGD. C is the inverse of the summed Hessian, rate·I at first. With h = p·(1 - p):
//
//   u = C·x    s = x·u    w -= g·u / (1 + h·s)    C -= u·u'·h / (1 + h·s)
//
// An event enters C only with a chance proportional to its leverage h·s, and then counts for those
// passed over. C stays close to the full sum, a rare feature is never missed, and yet it changes
// only about d·log(t) times in t events. So a step mostly costs d per non-zero, not d², and few
// journal records hold the matrix.
//
// The penalty is taken as one more observation per event, on each weight in turn. Features that
// come after C is full keep only their diagonal entry.

#include <Eigen/Core>

#include <vector>

#include "core/base/hash.h"
#include "core/learn/steps/parts.h"

namespace freshet {
namespace steps {
namespace {

// An event's chance of entering C, over its leverage.
constexpr double kOversampling = 8;

// An event takes away at most this share of the variance along itself.
constexpr double kMostNewtonShrink = 0.99;

struct NewtonWeight {
  uint64_t place;         // In C, counting from 1; or 0 for none.
  GainedWeight diagonal;  // For a weight with no place.
};

// The dense weights follow it in the shared state.
struct Header {
  uint64_t places, revision, events;
  double penalty;
};

using Vector = Eigen::VectorXd;

// C is kept as its lower triangle, row after row.
size_t RowStart(size_t row) { return row * (row + 1) / 2; }

class SecondOrderRule final : public SteppedRule<NewtonWeight> {
 public:
  explicit SecondOrderRule(const StepOptions& options)
      : SteppedRule(options),
        shared_(sizeof(Header) + options.dense_weights * sizeof(double)),
        triangle_(RowStart(options.dense_weights)),
        direction_(options.dense_weights) {}

  std::span<std::byte> shared_state() override { return shared_; }

  Bulk bulk_state() override {
    return {std::as_writable_bytes(std::span(triangle_)), RowStart(size()) * sizeof(double),
            header().revision};
  }

  double Margin(std::span<const Term> terms) const override {
    double margin = constant_ * weights()[0];
    for (const Term& term : terms) {
      const NewtonWeight& weight = WeightOf(term);
      margin += term.x * (IsDense(weight) ? weights()[weight.place - 1]
                                          : weight.diagonal.At(options_.rate, header().penalty));
    }
    return margin;
  }

  double Step(std::span<const Term> terms, const Example& example) override {
    const double margin = Margin(terms);
    const double rate = options_.rate;
    const double penalty = header().penalty += options_.l2 * example.weight;
    if (options_.intercept && size() == 0) AddPlace();
    for (const Term& term : terms) {
      if (WeightOf(term).place == 0 && term.x != 0) WeightOf(term).place = AddPlace();
    }

    direction_.head(size()).setZero();
    if (options_.intercept) AddColumn(0, 1);
    for (const Term& term : terms) {
      if (IsDense(WeightOf(term))) AddColumn(WeightOf(term).place - 1, term.x);
    }
    double dense_spread = options_.intercept ? direction_[0] : 0;
    double diagonal_spread = 0;
    for (const Term& term : terms) {
      const NewtonWeight& weight = WeightOf(term);
      if (IsDense(weight)) {
        dense_spread += direction_[weight.place - 1] * term.x;
      } else {
        diagonal_spread += double{term.x} * term.x / weight.diagonal.Stiffness(rate, penalty);
      }
    }

    const double p = Sigmoid(margin + example.offset);
    const double curvature = example.weight * p * (1 - p);
    const double step = Observe(Slope(margin, example), curvature, dense_spread, diagonal_spread);
    // What the diagonal weights learn is blurred by the dense ones' uncertainty.
    const double felt = curvature / (1 + curvature * std::max(dense_spread, 0.0));
    for (const Term& term : terms) {
      if (IsDense(WeightOf(term))) continue;
      GainedWeight& weight = WeightOf(term).diagonal;
      weight = {weight.At(rate, penalty) + step * term.x / weight.Stiffness(rate, penalty),
                weight.curvature + felt * term.x * term.x, penalty};
    }
    if (options_.l2 > 0 && size() > 0) Penalise(example.weight);
    ++header().events;
    return margin;
  }

 private:
  const Header& header() const { return *reinterpret_cast<const Header*>(shared_.data()); }
  Header& header() { return *reinterpret_cast<Header*>(shared_.data()); }
  const double* weights() const { return reinterpret_cast<const double*>(&header() + 1); }
  double* weights() { return reinterpret_cast<double*>(&header() + 1); }

  size_t size() const { return std::min<uint64_t>(header().places, options_.dense_weights); }
  bool IsDense(const NewtonWeight& weight) const { return weight.place - 1 < size(); }

  // Returns 0 if C is full.
  uint64_t AddPlace() {
    const size_t place = size();
    if (place == options_.dense_weights) return 0;
    triangle_[RowStart(place) + place] = options_.rate;
    ++header().revision;
    return header().places = place + 1;
  }

  void AddColumn(size_t column, double x) {
    direction_.head(column) += x * Vector::Map(&triangle_[RowStart(column)], column);
    const size_t rows = size();
    for (size_t row = column, at = RowStart(row) + column; row < rows; at += ++row) {
      direction_[row] += x * triangle_[at];
    }
  }

  // Steps along `direction_`, and returns by how much.
  double Observe(double slope, double curvature, double dense_spread, double diagonal_spread) {
    const auto direction = direction_.head(size());
    if (!IsPlausible(dense_spread)) {
      KeepDiagonal();
      return 0;
    }
    const double spread = dense_spread + diagonal_spread;
    const double step = Limited(-slope / (1 + curvature * spread), spread);
    Vector::Map(weights(), size()) += step * direction;

    const double chance = std::min(1.0, kOversampling * curvature * dense_spread);
    const uint64_t draw = Hash({reinterpret_cast<const char*>(&header()), sizeof(Header)});
    if (static_cast<double>(draw >> 11) * 0x1p-53 >= chance) return step;
    const double shrink =
        std::min(curvature / (chance + curvature * spread), kMostNewtonShrink / dense_spread);
    for (size_t row = 0; row < size(); ++row) {
      Vector::Map(&triangle_[RowStart(row)], row + 1) -=
          shrink * direction[row] * direction.head(row + 1);
    }
    ++header().revision;
    return step;
  }

  // While C is positive definite, u² ≤ C·s on its diagonal. Wild values can end that by rounding.
  bool IsPlausible(double spread) const {
    bool plausible = spread >= 0;
    for (size_t row = 0, rows = size(); row < rows; ++row) {
      plausible &= direction_[row] * direction_[row] <= 2 * triangle_[RowStart(row) + row] * spread;
    }
    return plausible;
  }

  void KeepDiagonal() {
    for (size_t row = 0; row < size(); ++row) {
      double* cells = &triangle_[RowStart(row)];
      std::fill_n(cells, row, 0);
      cells[row] = std::fmin(std::abs(cells[row]), options_.rate);
    }
    ++header().revision;
  }

  void Penalise(double importance) {
    const size_t place = header().events % size();
    if (options_.intercept && place == 0) return;
    direction_.head(size()).setZero();
    AddColumn(place, 1);
    const double curvature = static_cast<double>(size()) * options_.l2 * importance;
    Observe(curvature * weights()[place], curvature, direction_[place], 0);
  }

  std::vector<std::byte> shared_;
  std::vector<double> triangle_;
  Vector direction_;  // u
};

}  // namespace
}  // namespace steps

std::unique_ptr<Rule> MakeSecondOrderRule(const StepOptions& options) {
  return std::make_unique<steps::SecondOrderRule>(options);
}

}  // namespace freshet
