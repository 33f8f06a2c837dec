// Problems in LIBSVM form, and LIBLINEAR as their judge, for tests and benchmarks. Losses are
// worked out here from the weights alone, with none of the solvers' code.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace freshet::reference {

struct Example {
  bool label;
  std::vector<std::pair<uint32_t, double>> values;  // By rising index, from 1.
};
using Examples = std::vector<Example>;

struct Shape {
  size_t rows, columns;
  size_t per_row;  // Draws of a column. With as many as `columns`, rows are dense.

  // As in text: low columns are the commonest, and values are above zero.
  bool like_text = false;

  // Rows have the same length, but for a log-normal factor of this deviation.
  double norm_spread = 0;

  // The deviation of the hidden model's weights. Times `length`, it is about that of its margins.
  double signal = 3;

  double length = 1;  // Multiplies every row.
  double offset = 0;  // The mean of the values, in deviations. It makes rows and columns alike.
};

// The hidden model is the same for every seed.
Examples Generate(const Shape& shape, uint64_t seed = 1);

// Any file that Freshet reads, with its categories one-hot and its numbers standardised.
absl::StatusOr<Examples> Convert(const std::string& path);

std::string LibsvmText(const Examples& examples);

// By index. Place 0 holds the intercept.
using Weights = std::vector<double>;

double MeanLoss(const Examples& examples, const Weights& weights);
double Objective(const Examples& examples, const Weights& weights, double l2);

// From the file that `freshet fit --weights` wrote.
Weights ReadFreshetWeights(const std::string& path);

struct Liblinear {
  int solver = 0;  // 0 is the trust-region Newton method, and 7 dual coordinate descent.
  double epsilon = 1e-10;
  bool intercept = true;

  // The command that minimises Objective over the `rows` of `input`.
  std::vector<std::string> Command(const std::string& input, size_t rows, double l2,
                                   const std::string& model) const;
};
Weights ReadLiblinearWeights(const std::string& model);

}  // namespace freshet::reference
