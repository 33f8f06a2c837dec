#pragma once

#include <absl/status/status.h>

#include <span>
#include <string>
#include <vector>

namespace freshet::fit {

// The processes that fit one model together, each holding a share of the rows. This class is a
// group of one; freshet-mpi overrides it. All members must make the same calls in the same order.
class Group {
 public:
  static Group& Alone();

  virtual ~Group() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // Leaves every member with the same sums of all members' values.
  virtual void Add(std::span<double> /*values*/) {}

  // Leaves every member with the bytes of member `from`.
  virtual void Broadcast(std::string& /*bytes*/, int /*from*/) {}

  double Total(double value);

  // Each member's bytes, by rank.
  std::vector<std::string> Gather(const std::string& bytes);

  // The error of the first member that has one, so that all stop together.
  absl::Status Agree(const absl::Status& status);
};

}  // namespace freshet::fit
