// The map-reduce solvers. Each pass tries one step along a direction, and halves it if P does not
// fall enough.
//
// Both scale the gradient by the geometric mean of the Hessian's diagonal and what that would be if
// no row lacked the feature. Units then cancel, and rarity half does. The diagonal alone took a
// tenth to a half more passes: it stirs up directions in which only the penalty acts.

#include <Eigen/Core>

#include <algorithm>
#include <deque>

#include "core/fit/solver.h"

namespace freshet::fit {
namespace {

using Vector = Eigen::VectorXd;

constexpr double kSufficientDecrease = 1e-4;
constexpr int kMostHalvings = 50;

// Two values of P this close, relatively, differ only by rounding.
constexpr double kRounding = 1e-14;

// The pass at which the diagonal is first measured again; after that, each time the passes have
// grown by the same factor.
constexpr uint64_t kRescaling = 6;

template <typename V>
auto Of(V& vector, Team::Part part) {
  return vector.segment(part.begin, part.end - part.begin);
}

std::span<double> SpanOf(Vector& vector) {
  return {vector.data(), static_cast<size_t>(vector.size())};
}

// The mean square of each column's non-zeros.
Vector MeasureUnits(const Problem& problem, Team& team) {
  using Sums = Eigen::Array2Xd;
  std::vector<Sums> parts(team.size());
  team.Run(problem.rows.size(), [&](Team::Part part) {
    Sums& sums = parts[part.number] = Sums::Zero(2, problem.columns);
    for (size_t i = part.begin; i < part.end; ++i) {
      problem.rows[i].x.ForEach(
          [&](uint32_t j, double x) { sums.col(j) += Eigen::Array2d(x * x, 1); });
    }
  });
  for (size_t i = 1; i < parts.size(); ++i) parts[0] += parts[i];
  problem.group->Add({parts[0].data(), 2 * problem.columns});
  return (parts[0].row(0) / parts[0].row(1).max(1)).transpose();
}

// A step that was taken, and what it did to the gradient.
struct Secant {
  Vector step, rise;
  double curvature = 0;  // step·rise
  double scale = 0;      // The multiple of the scaled gradient that best fits this secant.
};

class Descent : public Solver {
 public:
  // A step must end below the highest of the last `patience` objectives.
  Descent(const Problem& problem, size_t threads, size_t secants, size_t patience)
      : team_(threads, problem.entries / problem.group->size()),
        vector_team_(team_.size(), static_cast<double>(problem.columns)),
        problem_(problem),
        evaluate_(problem, team_),
        most_secants_(secants),
        patience_(patience),
        units_(MeasureUnits(problem, team_)),
        w_(Vector::Zero(problem.columns)),
        trial_(w_),
        trial_gradient_(w_) {
    gradient_ = direction_ = w_;
    objectives_ = {evaluate_.At(SpanOf(w_), SpanOf(gradient_))};
    Rescale();
  }

  void Pass() final {
    if (++passes_ == next_rescaling_) {
      next_rescaling_ *= kRescaling;
      Rescale();
    }
    if (halvings_ == 0) {
      Aim();
      slope_ = Dot(gradient_, direction_);
    }
    const double length = std::ldexp(1.0, -halvings_);
    Each([&](Team::Part p) { Of(trial_, p) = Of(w_, p) - length * Of(direction_, p); });
    const double objective = evaluate_.At(SpanOf(trial_), SpanOf(trial_gradient_));
    if (Accepts(objective, length)) {
      Move(objective);
    } else {
      ++halvings_;
    }
  }

  Standing Assess() final {
    return {objectives_.back(), GapBound(Dot(gradient_, gradient_), problem_.l2),
            halvings_ >= kMostHalvings};
  }

  std::span<const double> weights() const final { return {w_.data(), problem_.columns}; }

 protected:
  // Sets `direction_`, which is to be subtracted from w.
  virtual void Aim() = 0;

  void Each(absl::FunctionRef<void(Team::Part)> work) { vector_team_.Run(problem_.columns, work); }
  double Sum(absl::FunctionRef<double(Team::Part)> work) {
    return vector_team_.Sum(problem_.columns, work);
  }
  double Dot(const Vector& a, const Vector& b) {
    return Sum([&](Team::Part p) { return Of(a, p).dot(Of(b, p)); });
  }

  double scale() const { return secants_.empty() ? first_scale_ : secants_.back().scale; }

  Vector gradient_, direction_;
  Vector inverse_diagonal_;
  std::deque<Secant> secants_;  // The newest last.

 private:
  void Rescale() {
    const std::vector<double> curvatures = problem_.Curvatures(weights(), team_.size());
    const auto diagonal = Vector::Map(curvatures.data(), w_.size()).array() / problem_.weight;
    inverse_diagonal_ = ((diagonal + problem_.l2) * (units_.array() / 4 + problem_.l2)).rsqrt();
    if (!secants_.empty()) Measure(secants_.back());
  }

  void Measure(Secant& secant) {
    secant.scale = secant.curvature / Sum([&](Team::Part p) {
                     return Of(secant.rise, p).cwiseAbs2().dot(Of(inverse_diagonal_, p));
                   });
  }

  bool Accepts(double objective, double length) {
    const double highest = *std::ranges::max_element(objectives_);
    if (objective < highest - kSufficientDecrease * length * slope_) return true;
    // When P can no longer tell, the slope at the far end shows whether the step overshot.
    return objective <= highest * (1 + kRounding) &&
           std::abs(Dot(trial_gradient_, direction_)) < 0.9 * slope_;
  }

  void Move(double objective) {
    spare_.step.resize(w_.size());
    spare_.rise.resize(w_.size());
    spare_.curvature = Sum([&](Team::Part p) {
      Of(spare_.step, p) = Of(trial_, p) - Of(w_, p);
      Of(spare_.rise, p) = Of(trial_gradient_, p) - Of(gradient_, p);
      return Of(spare_.step, p).dot(Of(spare_.rise, p));
    });
    if (spare_.curvature > 0) {
      Measure(spare_);
      secants_.push_back(std::move(spare_));
      spare_ = {};
    }
    if (secants_.size() > most_secants_) {
      spare_ = std::move(secants_.front());
      secants_.pop_front();
    }
    w_.swap(trial_);
    gradient_.swap(trial_gradient_);
    objectives_.push_back(objective);
    if (objectives_.size() > patience_) objectives_.pop_front();
    halvings_ = 0;
  }

  Team team_, vector_team_;
  const Problem& problem_;
  Gradient evaluate_;
  const size_t most_secants_, patience_;

  // The scaled Hessian's largest eigenvalue is about the non-zeros in a row.
  const double first_scale_ = 1 / std::max(1.0, problem_.entries / problem_.row_count);

  const Vector units_;
  Vector w_, trial_, trial_gradient_;
  Secant spare_;
  std::deque<double> objectives_;
  double slope_ = 0;
  int halvings_ = 0;
  uint64_t passes_ = 0, next_rescaling_ = kRescaling;
};

// Gradient descent with Barzilai and Borwein's step length, which needs P to be free to rise for a
// while. A fixed length would take as many passes as the Hessian's condition number.
class GradientDescent final : public Descent {
 public:
  GradientDescent(const Problem& problem, size_t threads)
      : Descent(problem, threads, /*secants=*/1, /*patience=*/20) {}

 private:
  void Aim() override {
    Each([&](Team::Part p) {
      Of(direction_, p) = scale() * Of(inverse_diagonal_, p).cwiseProduct(Of(gradient_, p));
    });
  }
};

class Lbfgs final : public Descent {
 public:
  Lbfgs(const Problem& problem, size_t threads)
      : Descent(problem, threads, kSecants, /*patience=*/1) {}

 private:
  static constexpr size_t kSecants = 10;

  // The two-loop recursion.
  void Aim() override {
    Each([&](Team::Part p) { Of(direction_, p) = Of(gradient_, p); });
    const auto add = [&](double times, const Vector& vector) {
      Each([&](Team::Part p) { Of(direction_, p) += times * Of(vector, p); });
    };
    double shares[kSecants];
    for (size_t k = secants_.size(); k-- > 0;) {
      shares[k] = Dot(secants_[k].step, direction_) / secants_[k].curvature;
      add(-shares[k], secants_[k].rise);
    }
    Each([&](Team::Part p) {
      Of(direction_, p).array() *= scale() * Of(inverse_diagonal_, p).array();
    });
    for (size_t k = 0; k < secants_.size(); ++k) {
      add(shares[k] - Dot(secants_[k].rise, direction_) / secants_[k].curvature, secants_[k].step);
    }
  }
};

}  // namespace

std::unique_ptr<Solver> MakeGradientDescent(const Problem& problem,
                                            const SolverSettings& settings) {
  return std::make_unique<GradientDescent>(problem, settings.threads);
}

std::unique_ptr<Solver> MakeLbfgs(const Problem& problem, const SolverSettings& settings) {
  return std::make_unique<Lbfgs>(problem, settings.threads);
}

}  // namespace freshet::fit
