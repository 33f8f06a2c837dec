#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <span>
#include <thread>

namespace freshet::cli {

// Overlaps two stages of work on a ring of reused slots.
//
// `fill(slot)` runs on a thread of its own and returns whether more will follow. `use(slot)` runs
// on the caller's, on every slot filled and in order: the last one too, even if filling it ended
// in an error. An error from either stage ends both. A stage that had to wait is woken only once
// half the ring is ready for it, so a longer ring means fewer wake-ups and more delay.
template <typename Slot, typename Fill, typename Use>
absl::Status RunPipeline(std::span<Slot> ring, Fill fill, Use use) {
  const size_t half = (ring.size() + 1) / 2;
  std::mutex mutex;
  std::condition_variable changed;
  size_t ready = 0;  // Slots filled and not yet used.
  bool ended = false;
  absl::Status fill_status;

  std::thread filler([&] {
    for (size_t next = 0;; ++next) {
      const absl::StatusOr<bool> more = fill(ring[next % ring.size()]);
      std::unique_lock lock(mutex);
      fill_status = more.status();
      ended |= !more.value_or(false);
      if (++ready == half || ended) changed.notify_one();
      if (ready == ring.size()) {
        changed.wait(lock, [&] { return ended || ready <= ring.size() - half; });
      }
      if (ended) return;
    }
  });

  absl::Status status;
  std::unique_lock lock(mutex);
  for (size_t next = 0; status.ok(); ++next) {
    if (ready == 0) changed.wait(lock, [&] { return ended || ready >= half; });
    if (ready == 0) break;
    lock.unlock();
    status = use(ring[next % ring.size()]);
    lock.lock();
    ended |= !status.ok();
    if (--ready == ring.size() - half || ended) changed.notify_one();
  }
  lock.unlock();
  filler.join();
  status.Update(fill_status);
  return status;
}

}  // namespace freshet::cli
