// State streams in files, as checksummed frames. docs/storage.md gives the layout.
#pragma once

#include <memory>
#include <optional>

#include "core/base/state_stream.h"
#include "core/store/file_system.h"

namespace freshet {

// A checksum covers a frame's place as well as its bytes: its offset, and a number for its file.
struct FramePlace {
  uint64_t file_id;
  uint64_t offset;
};

struct Frame {
  std::string_view payload;
  bool last;        // Of its stream.
  uint64_t synced;  // How much of the file had been synced when this was written.
  uint64_t end;     // The offset after it.
};

// Writes one stream.
class FrameWriter final : public StateWriter {
 public:
  FrameWriter(File& file, FramePlace start, uint64_t synced);

  // The offset after the frames that it has written, or tried to.
  uint64_t end() const { return place_.offset; }

 private:
  FrameWriter(std::unique_ptr<char[]> buffer, File& file, FramePlace start, uint64_t synced);
  absl::Status Emit(std::string_view payload, bool last) override;

  std::unique_ptr<char[]> buffer_;
  File& file_;
  FramePlace place_;
  const uint64_t synced_;
};

// Reads streams that follow one another in a file.
class FrameReader final : public StateReader {
 public:
  FrameReader(File& file, FramePlace start);

  // The offset of the next frame.
  uint64_t offset() const { return place_.offset; }

  // Fails unless a stream has been read exactly to its end.
  absl::Status EndStream();

  // These look at the file apart from any stream. What they return is valid until the next call.

  // `size` bytes, at most a frame's worth, or fewer at the end of the file.
  absl::StatusOr<std::string_view> BytesAt(uint64_t offset, size_t size);

  // The frame at `offset`, or nothing if no whole and correct one is there.
  absl::StatusOr<std::optional<Frame>> FrameAt(uint64_t offset);

  // The offset of the first such frame at or after `offset`.
  absl::StatusOr<std::optional<uint64_t>> FindFrame(uint64_t offset);

 private:
  absl::StatusOr<std::string_view> NextFrame() override;

  File& file_;
  FramePlace place_;
  bool at_last_ = false;
  std::unique_ptr<char[]> buffer_;
  std::string_view buffered_;
  uint64_t buffered_offset_ = 0;
};

}  // namespace freshet
