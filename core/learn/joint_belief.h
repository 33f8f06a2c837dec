#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace freshet {

// A Gaussian belief about a few hundred weights, with their full covariance.
//
// Each update changes every cell of the covariance, which is too much to journal per event. So an
// update is kept as one pending row u, and the covariance in force is the matrix less the sum of
// ±u·uᵀ. Settle folds the rows in. Between Settles the large part is only added to.
class JointBelief {
 public:
  static constexpr size_t kMaxWeights = 254, kMaxPending = 128;

  // A row's last cell is the sign of a pending one.
  using Row = float[kMaxWeights + 2];

  // The two parts of the state, which start as zeros and which the owner saves.
  struct Small {
    uint64_t revision;
    uint32_t size, pending;
    float mean[kMaxWeights];
  };
  struct Large {
    Row rows[kMaxWeights + kMaxPending];  // The matrix, and straight after it the pending rows.
  };

  // One non-zero entry of a vector.
  struct Input {
    uint32_t index;
    float x;
  };

  JointBelief(Small& small, Large& large) : small_(small), rows_(large.rows) {}

  bool IsSound() const { return small_.size <= kMaxWeights && small_.pending <= kMaxPending; }
  size_t size() const { return small_.size; }
  size_t pending() const { return small_.pending; }
  size_t large_bytes_used() const { return (size() + pending()) * sizeof(Row); }
  float mean(size_t index) const { return small_.mean[index]; }

  // As of the last Settle.
  float settled_variance(size_t index) const { return rows_[index][index]; }

  // Of two sums of weights.
  struct Moments {
    double first_variance, covariance, second_variance;
  };
  Moments MomentsOf(std::span<const Input> first, std::span<const Input> second) const;

  // Sets `direction` to the covariance times x, and returns the variance of that sum of weights.
  // x is not all zeros. Should rounding have spoilt the covariance, it keeps only the variances.
  double Direction(std::span<const Input> x, Row& direction);

  // Adds gain·direction to the means, and takes shrink·direction·directionᵀ from the covariance.
  // There must be room for another pending row.
  void Update(const Row& direction, double gain, double shrink);

  void Settle();

  void Clear() { small_ = {small_.revision + 1, 0, 0, {}}; }

  // These are for straight after a Settle or Clear.

  // Makes a weight independent of the rest. `index` may be size(), to add one.
  void Reset(size_t index, float mean, float variance);
  void AddVariance(size_t index, float variance) { rows_[index][index] += variance; }

 private:
  static constexpr size_t kSign = kMaxWeights + 1;

  double Multiply(std::span<const Input> x, Row& direction) const;

  Small& small_;
  Row* const rows_;
};

}  // namespace freshet
