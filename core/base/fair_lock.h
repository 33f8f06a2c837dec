#pragma once

#include <pthread.h>

namespace freshet {

// A reader-writer lock for one writer, which takes turns with the readers: those waiting when it
// unlocks go before it can lock again, and later ones cannot starve it. (std::shared_mutex lets
// overlapping readers keep a writer out for ever.) Not recursive.
class FairLock {
 public:
  FairLock() = default;
  FairLock(const FairLock&) = delete;
  FairLock& operator=(const FairLock&) = delete;
  ~FairLock() { pthread_rwlock_destroy(&lock_); }

  void lock() { pthread_rwlock_wrlock(&lock_); }
  void unlock() { pthread_rwlock_unlock(&lock_); }
  void lock_shared() { pthread_rwlock_rdlock(&lock_); }
  void unlock_shared() { pthread_rwlock_unlock(&lock_); }

 private:
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace freshet
