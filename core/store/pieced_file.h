#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/store/file_system.h"

namespace freshet {

// A file in memory that is only added to, held in pieces that can be sent and received as they are.
// For one thread.
class PiecedFile final : public File {
 public:
  // Write makes pieces of this size.
  explicit PiecedFile(size_t piece_bytes = SIZE_MAX) : piece_bytes_(piece_bytes) {}

  uint64_t size() const { return pieces_.empty() ? 0 : pieces_.back().end(); }

  void Add(std::string piece) { pieces_.push_back({size(), std::move(piece)}); }

  struct Piece {
    uint64_t end() const { return offset + bytes.size(); }

    uint64_t offset;
    std::string bytes;
  };
  std::vector<Piece> TakePieces() { return std::move(pieces_); }

  absl::StatusOr<std::string_view> Read(uint64_t offset, std::span<char> buffer) override {
    size_t filled = 0;
    for (auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::end);
         piece != pieces_.end() && filled < buffer.size(); ++piece) {
      filled += piece->bytes.copy(&buffer[filled], buffer.size() - filled,
                                  offset + filled - piece->offset);
    }
    return std::string_view(buffer.data(), filled);
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    if (offset != size()) return OnlyAddedTo();
    while (!bytes.empty()) {
      if (pieces_.empty() || pieces_.back().bytes.size() == piece_bytes_) {
        Add("");
        if (offset > 0) pieces_.back().bytes.reserve(piece_bytes_);
      }
      std::string& last = pieces_.back().bytes;
      const size_t taken = std::min(bytes.size(), piece_bytes_ - last.size());
      last.append(bytes.substr(0, taken));
      bytes.remove_prefix(taken);
    }
    return absl::OkStatus();
  }

  absl::Status Sync() override { return absl::OkStatus(); }
  absl::Status Truncate(uint64_t /*size*/) override { return OnlyAddedTo(); }

 private:
  static absl::Status OnlyAddedTo() { return absl::InternalError("this file is only added to"); }

  size_t piece_bytes_;
  std::vector<Piece> pieces_;
};

}  // namespace freshet
