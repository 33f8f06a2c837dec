#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace freshet {

// Runs tasks on a fixed set of threads. Thread-safe.
class ThreadPool {
 public:
  using Task = std::function<void()>;
  using Time = std::chrono::steady_clock::time_point;

  // Threads of low priority get about a tenth as much of a busy core, and push no other aside.
  enum class Priority { kUsual, kLow };

  ThreadPool(const char* name, size_t threads, Priority priority = Priority::kUsual);

  ~ThreadPool() { Stop(); }

  void Post(Task task);
  void PostAt(Time time, Task task);

  // Finishes the tasks that are due, and those that they post, and drops the rest.
  void Stop();

 private:
  void Work();

  std::mutex mutex_;

  // Of the threads with nothing to do, one waits on `alarm_` for the next timed task.
  std::condition_variable wake_, alarm_;
  size_t idle_ = 0;
  bool timing_ = false;

  std::deque<Task> ready_;
  std::multimap<Time, Task> later_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace freshet
