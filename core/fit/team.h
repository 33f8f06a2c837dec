#pragma once

#include <absl/functional/function_ref.h>

#include <barrier>
#include <cstddef>
#include <thread>
#include <vector>

namespace freshet::fit {

// Threads that split loops between them, the caller's among them. For one caller at a time.
class Team {
 public:
  // One thread's stretch of a loop.
  struct Part {
    size_t number, begin, end;
  };

  // As many of `most` threads as pay for themselves on loops of about `work` multiply-adds.
  Team(size_t most, double work);
  ~Team();

  size_t size() const { return sums_.size(); }

  // Cuts [0, count) into size() parts and runs them together.
  void Run(size_t count, absl::FunctionRef<void(Part)> work);

  // The same, adding up the results in a fixed order.
  double Sum(size_t count, absl::FunctionRef<double(Part)> work);

 private:
  void RunPart(size_t number);

  std::vector<double> sums_;
  std::barrier<> barrier_;
  size_t count_ = 0;
  const absl::FunctionRef<double(Part)>* work_ = nullptr;  // Null tells the threads to end.
  std::vector<std::jthread> threads_;
};

}  // namespace freshet::fit
