#include "server/models/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <tuple>
#include <utility>

namespace freshet {

ThreadPool::ThreadPool(const char* name, size_t threads, Priority priority) {
  const auto work = [this, priority] {
    if (priority == Priority::kLow) {  // On Linux both apply to the calling thread alone.
      const sched_param none{};
      sched_setscheduler(0, SCHED_BATCH, &none);
      std::ignore = nice(10);
    }
    Work();
  };
  for (size_t i = 0; i < threads; ++i) {
    pthread_setname_np(threads_.emplace_back(work).native_handle(), name);
  }
}

void ThreadPool::Post(Task task) {
  std::unique_lock lock(mutex_);
  ready_.push_back(std::move(task));
  std::condition_variable& sleeper = idle_ >= ready_.size() ? wake_ : alarm_;
  lock.unlock();
  sleeper.notify_one();
}

void ThreadPool::PostAt(Time time, Task task) {
  const std::lock_guard lock(mutex_);
  const auto entry = later_.emplace(time, std::move(task));
  if (entry == later_.begin()) (timing_ ? alarm_ : wake_).notify_one();
}

void ThreadPool::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  alarm_.notify_all();
  threads_.clear();
  later_.clear();
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    Task task;
    if (!stopping_ && !later_.empty() && later_.begin()->first <= Time::clock::now()) {
      task = std::move(later_.extract(later_.begin()).mapped());
    } else if (!ready_.empty()) {
      task = std::move(ready_.front());
      ready_.pop_front();
    } else if (stopping_) {
      return;
    } else if (later_.empty() || timing_) {
      ++idle_;
      wake_.wait(lock);
      --idle_;
    } else {
      timing_ = true;
      alarm_.wait_until(lock, Time(later_.begin()->first));
      timing_ = false;
    }
    if (task == nullptr) continue;
    if (!timing_ && !later_.empty()) wake_.notify_one();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace freshet
