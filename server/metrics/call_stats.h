#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace freshet {

// The latencies and errors of one kind of call. Thread-safe, and recording never waits.
class CallStats {
 public:
  // The buckets' inclusive upper bounds, in microseconds. One more bucket takes the rest.
  static constexpr auto kBounds =
      std::to_array<int64_t>({10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10'000, 25'000, 50'000,
                              100'000, 250'000, 1'000'000, 10'000'000});
  static constexpr size_t kCodes = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;

  struct Totals {
    std::array<uint64_t, kBounds.size() + 1> buckets{};  // Not cumulative.
    std::chrono::duration<double> time{};
    std::array<uint64_t, kCodes> errors{};  // By absl::StatusCode.
  };

  void Record(std::chrono::nanoseconds time, absl::StatusCode code) {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t mine = threads++ % kShards;
    const auto bucket = std::ranges::find_if(
        kBounds, [time](int64_t bound) { return time <= std::chrono::microseconds(bound); });
    ++shards_[mine].buckets[bucket - kBounds.begin()];
    shards_[mine].nanoseconds += time.count();
    if (code != absl::StatusCode::kOk) ++errors_[static_cast<size_t>(code)];
  }

  Totals Read() const {
    Totals totals;
    for (const Shard& shard : shards_) {
      for (size_t i = 0; i < shard.buckets.size(); ++i) totals.buckets[i] += shard.buckets[i];
      totals.time += std::chrono::duration<double, std::nano>(shard.nanoseconds.load());
    }
    std::ranges::copy(errors_, totals.errors.begin());
    return totals;
  }

 private:
  // Threads count apart, so that they seldom share a cache line.
  static constexpr size_t kShards = 8;
  struct alignas(64) Shard {
    std::atomic<uint64_t> nanoseconds;
    std::array<std::atomic<uint64_t>, kBounds.size() + 1> buckets;
  };

  std::array<Shard, kShards> shards_;
  std::array<std::atomic<uint64_t>, kCodes> errors_;
};

}  // namespace freshet
