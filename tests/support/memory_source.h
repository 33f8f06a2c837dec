#pragma once

#include <algorithm>
#include <string>

#include "core/formats/byte_source.h"

namespace freshet {

class MemoryBytes final : public ByteSource {
 public:
  MemoryBytes(std::string bytes, size_t chunk) : bytes_(std::move(bytes)), chunk_(chunk) {}

  absl::StatusOr<size_t> Read(std::span<char> out) override {
    const size_t count = bytes_.copy(out.data(), std::min(out.size(), chunk_), offset_);
    offset_ += count;
    return count;
  }

  bool Idle() const override { return false; }

  std::optional<double> Progress() const override {
    return bytes_.empty() ? 1 : static_cast<double>(offset_) / bytes_.size();
  }

 private:
  std::string bytes_;
  size_t chunk_;
  size_t offset_ = 0;
};

// Bytes in memory, at most `chunk` of them a read.
inline std::unique_ptr<ByteSource> MemorySource(std::string bytes,
                                                size_t chunk = std::string::npos) {
  return std::make_unique<MemoryBytes>(std::move(bytes), chunk);
}

}  // namespace freshet
