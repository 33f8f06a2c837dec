#include "core/base/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace freshet {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr size_t kHugePage = 2 << 20;
constexpr size_t kMostWarmedAtOnce = 8 * kHugePage;

// Smaller blocks come from the heap: a process may hold only about 65,000 mappings.
bool IsMapped(size_t bytes) { return bytes >= (1 << 20); }

}  // namespace

Pages::~Pages() {
  FinishWarming();
  if (IsMapped(bytes_)) {
    munmap(data_, bytes_);
  } else {
    ::operator delete(data_, kCacheLine);
  }
}

void Pages::Grow(size_t bytes) {
  if (bytes <= bytes_) return;
  if (bytes >= kHugePage) bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;

  FinishWarming();
  void* data = nullptr;
  if (IsMapped(bytes_)) {
    data = mremap(data_, bytes_, bytes, MREMAP_MAYMOVE);
  } else if (IsMapped(bytes)) {
    data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  } else {
    data = std::memset(::operator new(bytes, kCacheLine), 0, bytes);
  }
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (bytes >= kHugePage) madvise(data, bytes, MADV_HUGEPAGE);

  if (data_ != nullptr && !IsMapped(bytes_)) {
    std::memcpy(data, data_, bytes_);
    ::operator delete(data_, kCacheLine);
  }
  data_ = data;
  bytes_ = bytes;
}

void Pages::Warm(size_t from) {
  const size_t start = (from / kHugePage + 1) * kHugePage;
  const size_t step = std::clamp(from / 32 / kHugePage * kHugePage, kHugePage, kMostWarmedAtOnce);
  next_warming_ = start + step - kHugePage;
  if (start >= bytes_) return;
  warmer_ = std::jthread(madvise, as<char>() + start, std::min(2 * step, bytes_ - start),
                         MADV_POPULATE_WRITE);
}

void Pages::Swap(Pages& other) {
  FinishWarming();
  other.FinishWarming();
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
}

}  // namespace freshet
