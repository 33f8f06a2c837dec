#pragma once

#include <cstddef>
#include <thread>

namespace freshet {

// Starts loading a cache line. GCC deletes a loop or function that does nothing but prefetch,
// which the empty asm prevents.
inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

inline void PrefetchLineToWrite(const void* address) {
  __builtin_prefetch(address, /*write=*/1);
  asm volatile("");
}

// A growable block of zeroed memory, aligned to a cache line. A large block sits on huge pages,
// grows without being copied, and is resident only where it has been written.
class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  template <typename T>
  T* as() const {
    return static_cast<T*>(data_);
  }

  // Makes the block at least `bytes` long, keeping its contents. It may move.
  // Throws std::bad_alloc, as `new` does.
  void Grow(size_t bytes);

  // For a block that is being filled in order, up to `bytes` so far. Has another thread ready the
  // next few huge pages, since the kernel can take a millisecond to supply one.
  void Filling(size_t bytes) {
    if (bytes >= next_warming_) Warm(bytes);
  }

  // Waits for that thread, as Grow would.
  void FinishWarming() { warmer_ = {}; }

  void Swap(Pages& other);

 private:
  void Warm(size_t from);

  void* data_ = nullptr;
  size_t bytes_ = 0;
  size_t next_warming_ = 4 << 20;
  std::jthread warmer_;
};

}  // namespace freshet
