#include "core/base/fair_lock.h"

#include <hwy/cache_control.h>

namespace freshet {
namespace {

constexpr uint32_t kClosed = 1, kPhase = 2, kWriterBits = kClosed | kPhase, kGlance = 4;

// A few microseconds. If the wait is longer, the other thread has probably lost its core.
constexpr int kSpins = 300;

template <typename Ready>
void Await(const std::atomic<uint32_t>& word, Ready ready) {
  int spins = 0;
  for (uint32_t value = word; !ready(value); value = word) {
    if (++spins < kSpins) {
      hwy::Pause();
    } else {
      word.wait(value);
    }
  }
}

}  // namespace

void FairLock::BeginGlance() {
  const uint32_t writer = begun_.fetch_add(kGlance) & kWriterBits;
  if (writer != 0) Await(begun_, [writer](uint32_t now) { return (now & kWriterBits) != writer; });
}

void FairLock::EndGlance() {
  ended_ += kGlance;
  if ((begun_ & kClosed) != 0) ended_.notify_one();
}

void FairLock::Close() {
  const uint32_t writer = kClosed | (~closed_as_ & kPhase);
  const uint32_t earlier = begun_.fetch_add(writer);
  closed_as_ = earlier + writer;
  Await(ended_, [earlier](uint32_t ended) { return ended == earlier; });
}

void FairLock::Open() {
  if (begun_.fetch_sub(closed_as_ & kWriterBits) != closed_as_) begun_.notify_all();
}

}  // namespace freshet
