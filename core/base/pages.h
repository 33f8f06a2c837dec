#pragma once

#include <cstddef>

namespace freshet {

// Starts loading a cache line. GCC deletes a loop or function that does nothing but prefetch,
// which the empty asm prevents.
inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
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

  void Swap(Pages& other);

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace freshet
