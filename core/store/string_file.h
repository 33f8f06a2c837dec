#pragma once

#include "core/store/file_system.h"

namespace freshet {

// A file in memory, for one thread.
class StringFile final : public File {
 public:
  explicit StringFile(std::string bytes = "") : bytes_(std::move(bytes)) {}

  const std::string& bytes() const { return bytes_; }

  absl::StatusOr<std::string_view> Read(uint64_t offset, std::span<char> buffer) override {
    if (offset >= bytes_.size()) return std::string_view();
    return std::string_view(buffer.data(), bytes_.copy(buffer.data(), buffer.size(), offset));
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    if (offset > bytes_.size()) bytes_.resize(offset);
    bytes_.replace(offset, bytes.size(), bytes);
    return absl::OkStatus();
  }

  absl::Status Sync() override { return absl::OkStatus(); }

  absl::Status Truncate(uint64_t size) override {
    bytes_.resize(size);
    return absl::OkStatus();
  }

 private:
  std::string bytes_;
};

}  // namespace freshet
