#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

namespace freshet {

// A number of bytes that many users share. Thread-safe; outlives its charges.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t used() const { return used_.load(); }

 private:
  friend class Charge;

  const size_t limit_;
  std::atomic<size_t> used_ = 0;
};

// One user's part of a budget, given back on destruction. With no budget, all is granted.
class Charge {
 public:
  explicit Charge(MemoryBudget* budget = nullptr) : budget_(budget) {}
  Charge(Charge&& other) noexcept : budget_(other.budget_), bytes_(other.bytes_.exchange(0)) {}
  Charge& operator=(Charge&& other) noexcept {
    std::swap(budget_, other.budget_);
    bytes_ = other.bytes_.exchange(bytes_);
    return *this;
  }
  ~Charge() { Force(0); }

  // Unlike the rest, it is for any thread.
  size_t bytes() const { return bytes_; }

  // Changes the charge to `bytes`, unless growing would take the budget's use past `share` of it.
  bool Try(size_t bytes, double share = 1) {
    if (budget_ == nullptr || bytes <= bytes_) {
      Force(bytes);
      return true;
    }
    const double ceiling = share * static_cast<double>(budget_->limit_);
    size_t used = budget_->used_.load();
    do {
      if (static_cast<double>(used + bytes - bytes_) > ceiling) return false;
    } while (!budget_->used_.compare_exchange_weak(used, used + bytes - bytes_));
    bytes_ = bytes;
    return true;
  }

  // Changes the charge whatever the limit: for memory that is already in use.
  void Force(size_t bytes) {
    if (bytes == bytes_) return;
    if (budget_ != nullptr) budget_->used_ += bytes - bytes_;
    bytes_ = bytes;
  }

 private:
  MemoryBudget* budget_;
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace freshet
