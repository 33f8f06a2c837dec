// The byte streams through which a model's state is saved and restored. A stream is a series of
// frames, and no item spans two. What frames are wrapped in, and where they go, is for subclasses.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/base/status.h"

namespace freshet {

static_assert(std::endian::native == std::endian::little, "Saved state is little-endian");

inline constexpr size_t kMaxFrameBytes = 256 << 10;

// PutBytes cuts its bytes into items of this size.
inline constexpr size_t kBytesPerItem = 16 << 10;

class StateWriter {
 public:
  virtual ~StateWriter() = default;

  // Makes sure that the next `bytes` (at most kMaxFrameBytes) are written without any I/O.
  void Reserve(size_t bytes) {
    if (used_ + bytes > kMaxFrameBytes) Flush(/*last=*/false);
  }

  // Room for one item, to be filled before the next call.
  char* Extend(size_t bytes) {
    Reserve(bytes);
    return frame_ + std::exchange(used_, used_ + bytes);
  }

  template <typename T>
  void Put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }

  // A length, then any number of bytes.
  void PutBytes(std::span<const std::byte> bytes) {
    Put(uint64_t{bytes.size()});
    for (size_t at = 0; at < bytes.size(); at += kBytesPerItem) {
      const size_t size = std::min(kBytesPerItem, bytes.size() - at);
      std::memcpy(Extend(size), &bytes[at], size);
    }
  }

  // The first failure so far. Everything written after one is dropped.
  const absl::Status& status() const { return status_; }

  // Emits the last frame.
  absl::Status Finish() {
    Flush(/*last=*/true);
    return status_;
  }

 protected:
  // `frame` has room for kMaxFrameBytes.
  explicit StateWriter(char* frame) : frame_(frame) {}

  virtual absl::Status Emit(std::string_view frame, bool last) = 0;

 private:
  void Flush(bool last) {
    if (status_.ok()) status_ = Emit({frame_, used_}, last);
    used_ = 0;
  }

  char* frame_;
  size_t used_ = 0;
  absl::Status status_;
};

class StateReader {
 public:
  virtual ~StateReader() = default;

  // The next item, valid until the next call; null once anything has failed.
  const char* Take(size_t bytes) {
    if (frame_.size() < bytes && !Refill(bytes)) return nullptr;
    const char* item = frame_.data();
    frame_.remove_prefix(bytes);
    return item;
  }

  // The next item; all zeros once anything has failed.
  template <typename T>
  T Get() {
    T value{};
    if (const char* item = Take(sizeof value)) std::memcpy(&value, item, sizeof value);
    return value;
  }

  // What PutBytes wrote. Memory grows only with the bytes that are really there.
  std::string GetBytes() {
    std::string bytes;
    for (const auto length = Get<uint64_t>(); bytes.size() < length && status_.ok();) {
      const size_t size = std::min(kBytesPerItem, length - bytes.size());
      if (const char* item = Take(size)) bytes.append(item, size);
    }
    return bytes;
  }

  // Fails the stream with DATA_LOSS unless `valid`. Returns whether the stream is still good.
  bool Expect(bool valid, std::string_view what) {
    if (!valid && status_.ok()) {
      status_ = Error(absl::StatusCode::kDataLoss, "{} is not valid", what);
      frame_ = {};
    }
    return status_.ok();
  }

  const absl::Status& status() const { return status_; }

 protected:
  virtual absl::StatusOr<std::string_view> NextFrame() = 0;

  bool frame_used_up() const { return frame_.empty(); }

 private:
  bool Refill(size_t bytes) {
    if (status_.ok() && frame_.empty()) {
      const absl::StatusOr<std::string_view> next = NextFrame();
      status_ = next.status();
      frame_ = next.value_or("");
    }
    return Expect(frame_.size() >= bytes, "an item's length");
  }

  std::string_view frame_;
  absl::Status status_;
};

}  // namespace freshet
