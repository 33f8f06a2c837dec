// Vowpal Wabbit (VW), the peer that speed and loss are measured against.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "bench/measure.h"

namespace freshet::bench {

// VW with logistic loss, 22 bits and no cache. Without a program, every figure is kUnmeasured.
class Vw {
 public:
  Vw() = default;

  // `python` has the package `vowpalwabbit`, or is empty.
  explicit Vw(std::string python) : python_(std::move(python)) {}

  // The time to learn a file, writing no predictions, less the time that Python takes to start.
  absl::StatusOr<ProgramRun> Time(const std::string& path) const;

  // The mean log loss on a file, each event predicted before it is learned.
  absl::StatusOr<double> Loss(const std::string& path) const;

  bool available() const { return !python_.empty(); }

  // The command that runs it with these further arguments.
  std::vector<std::string> Command(const std::vector<std::string>& arguments) const;

 private:
  std::string python_;
  mutable std::vector<double> start_ups_;  // Measured at the first use.
};

// Writes any file that Freshet reads as VW text, with the features that Freshet finds in it:
// a number as name:value and a category as name=value.
absl::Status ConvertToVw(const std::string& from, const std::string& to);

// The mean log loss of a file of probabilities, one a line, on the labels of a file of VW text.
absl::StatusOr<double> MeanLoss(const std::string& probabilities, const std::string& vw_text);

}  // namespace freshet::bench
