#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace freshet {

// A reader-writer lock for one writer, which takes turns with the readers: those waiting when it
// unlocks go before it can lock again, and later ones cannot starve it. (std::shared_mutex lets
// overlapping readers keep a writer out for ever.) Not recursive.
//
// A reader that needs only a few microseconds can instead take a glance. It goes in at the
// writer's next pause, as a rule with no system call, and is not held up by a writer that waits for
// others.
class FairLock {
 public:
  // Holds the lock to read, in either way.
  class Reading {
   public:
    Reading(FairLock& lock, bool glance) : lock_(lock), glance_(glance) { Enter(); }
    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;
    ~Reading() { Leave(); }

    void LetWriterIn() {
      Leave();
      Enter();
    }

   private:
    void Enter() { glance_ ? lock_.BeginGlance() : lock_.lock_shared(); }
    void Leave() { glance_ ? lock_.EndGlance() : lock_.unlock_shared(); }

    FairLock& lock_;
    const bool glance_;
  };

  FairLock() = default;
  FairLock(const FairLock&) = delete;
  FairLock& operator=(const FairLock&) = delete;
  ~FairLock() { pthread_rwlock_destroy(&lock_); }

  void lock() {
    pthread_rwlock_wrlock(&lock_);
    Close();
  }
  void unlock() {
    Open();
    pthread_rwlock_unlock(&lock_);
  }
  void lock_shared() { pthread_rwlock_rdlock(&lock_); }
  void unlock_shared() { pthread_rwlock_unlock(&lock_); }

  // For the writer, whenever what it guards is whole: lets any waiting glances through, and returns
  // whether there were any. With none it costs one load.
  bool Pause() {
    if (begun_.load(std::memory_order_relaxed) == closed_as_) return false;
    Open();
    Close();
    return true;
  }

 private:
  void BeginGlance();
  void EndGlance();
  void Close();
  void Open();

  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

  // Glances pass a phase-fair ticket lock (Brandenburg and Anderson, 2010). These count them, and
  // the low bits of the first say whether the writer has it closed, and in which of two phases.
  std::atomic<uint32_t> begun_ = 0, ended_ = 0;
  uint32_t closed_as_ = 0;  // What the writer last made `begun_`.
};

}  // namespace freshet
