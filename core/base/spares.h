#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace freshet {

// Objects kept for use again, as they were left. It is for those that one thread would allocate and
// another free, which is slow. Thread-safe.
template <typename T>
class Spares {
 public:
  explicit Spares(size_t most) : most_(most) {}

  std::unique_ptr<T> Take() {
    const std::lock_guard lock(mutex_);
    if (kept_.empty()) return std::make_unique<T>();
    std::unique_ptr<T> spare = std::move(kept_.back());
    kept_.pop_back();
    return spare;
  }

  void Give(std::unique_ptr<T> spare) {
    const std::lock_guard lock(mutex_);
    if (kept_.size() < most_) kept_.push_back(std::move(spare));
  }

 private:
  const size_t most_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> kept_;
};

}  // namespace freshet
