#include "core/base/courtesy.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kLeastRun = std::chrono::microseconds(25);
constexpr Clock::duration kLongestCall = std::chrono::microseconds(500);
constexpr Clock::duration kAfterCall = std::chrono::milliseconds(100);

std::atomic<bool> called = false;
std::atomic<Clock::time_point> courteous_until;

bool CallsAreArrivingAt(Clock::time_point now) {
  if (now <= courteous_until.load()) return true;
  if (!called.load(std::memory_order_relaxed) || !called.exchange(false)) return false;
  courteous_until = now + kAfterCall;
  return true;
}

}  // namespace

void NoteCall() {
  if (!called.load(std::memory_order_relaxed)) called = true;
}

bool CallsAreArriving() { return CallsAreArrivingAt(Clock::now()); }

void GiveWay() {
  thread_local Clock::time_point due;
  const Clock::time_point now = Clock::now();
  if (now < due || !CallsAreArrivingAt(now)) return;
  std::this_thread::yield();
  // Otherwise a busy program on the same core would get nearly all of it.
  const Clock::time_point back = Clock::now();
  due = back + std::clamp(back - now - kLongestCall, kLeastRun, kAfterCall);
}

}  // namespace freshet
