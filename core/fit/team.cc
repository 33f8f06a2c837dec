#include "core/fit/team.h"

#include <algorithm>
#include <numeric>

namespace freshet::fit {
namespace {

// About ten times what it costs to start a part and wait for it.
constexpr double kLeastWorkPerThread = 50'000;

}  // namespace

Team::Team(size_t most, double work)
    : sums_(std::clamp<size_t>(static_cast<size_t>(work / kLeastWorkPerThread), 1, most)),
      barrier_(static_cast<ptrdiff_t>(size())) {
  for (size_t number = 1; number < size(); ++number) {
    threads_.emplace_back([this, number] {
      for (barrier_.arrive_and_wait(); work_ != nullptr; barrier_.arrive_and_wait()) {
        RunPart(number);
      }
    });
  }
}

Team::~Team() {
  work_ = nullptr;
  barrier_.arrive_and_wait();
}

void Team::RunPart(size_t number) {
  sums_[number] = (*work_)({number, count_ * number / size(), count_ * (number + 1) / size()});
  barrier_.arrive_and_wait();
}

double Team::Sum(size_t count, absl::FunctionRef<double(Part)> work) {
  if (size() == 1) return work({0, 0, count});
  count_ = count;
  work_ = &work;
  barrier_.arrive_and_wait();
  RunPart(0);
  return std::accumulate(sums_.begin(), sums_.end(), 0.0);
}

void Team::Run(size_t count, absl::FunctionRef<void(Part)> work) {
  Sum(count, [&](Part part) {
    work(part);
    return 0.0;
  });
}

}  // namespace freshet::fit
