#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace freshet {

// Notices when a model goes on answering but has stopped learning. A quiet night is not that, since
// nothing is asked; nor is a pause like earlier ones, as between nightly loads. Times are in
// milliseconds. Look is for one thread at a time, and the rest for any.
class LabelWatch {
 public:
  void CountAnswer() {
    if (answers_.load(std::memory_order_relaxed) < kEnoughAnswers) ++answers_;
  }

  void Look(uint64_t version, int64_t now, int64_t feedback_window) {
    if (version != version_) {
      const double pause = version_ == kNever ? 0 : static_cast<double>(now - learned_at_);
      usual_pause_ = std::max(pause, usual_pause_ * kPauseFades);
      version_ = version;
      learned_at_ = now;
      answers_ = 0;
    }
    const double longest = std::max({kShortestPause, 2.0 * feedback_window, 2 * usual_pause_});
    const bool stopped = version > 0 && answers_ >= kEnoughAnswers &&
                         static_cast<double>(now - learned_at_) > longest;
    stopped_at_ = stopped ? version : kNever;
  }

  bool Stopped(uint64_t version) const { return stopped_at_ == version; }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;
  static constexpr int kEnoughAnswers = 100;
  static constexpr double kShortestPause = 15 * 60'000;

  // With each Look that finds progress: by half in about an hour of steady learning.
  static constexpr double kPauseFades = 1 - 4e-5;

  std::atomic<int> answers_ = 0;
  std::atomic<uint64_t> stopped_at_ = kNever;
  uint64_t version_ = kNever;
  int64_t learned_at_ = 0;
  double usual_pause_ = 0;
};

}  // namespace freshet
