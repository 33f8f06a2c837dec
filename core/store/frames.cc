#include "core/store/frames.h"

#include <algorithm>

#include "core/base/courtesy.h"
#include "core/store/checksum.h"

namespace freshet {
namespace {

constexpr std::string_view kFrameMagic = "FRM1";
constexpr uint32_t kLastBit = uint32_t{1} << 31;

struct Header {
  uint64_t checksum;  // Of the rest of the header and the payload.
  char magic[4];
  uint32_t length_and_last;
  uint64_t synced;
};

constexpr size_t kBufferBytes = kMaxFrameBytes + 2 * sizeof(Header);
constexpr size_t kLeastRead = 64 << 10;

uint64_t ChecksumOf(std::string_view frame, FramePlace place) {
  return Checksum(frame.substr(sizeof(uint64_t)), (place.file_id << 40) + place.offset);
}

}  // namespace

FrameWriter::FrameWriter(File& file, FramePlace start, uint64_t synced)
    : FrameWriter(std::make_unique_for_overwrite<char[]>(kBufferBytes), file, start, synced) {}

FrameWriter::FrameWriter(std::unique_ptr<char[]> buffer, File& file, FramePlace start,
                         uint64_t synced)
    : StateWriter(buffer.get() + sizeof(Header)),
      buffer_(std::move(buffer)),
      file_(file),
      place_(start),
      synced_(synced) {}

absl::Status FrameWriter::Emit(std::string_view payload, bool last) {
  if (!last) GiveWay();
  Header header{0, {}, static_cast<uint32_t>(payload.size()) | (last ? kLastBit : 0), synced_};
  kFrameMagic.copy(header.magic, sizeof header.magic);
  std::memcpy(buffer_.get(), &header, sizeof header);
  const std::string_view frame(buffer_.get(), sizeof header + payload.size());
  header.checksum = ChecksumOf(frame, place_);
  std::memcpy(buffer_.get(), &header.checksum, sizeof header.checksum);
  return file_.Write(std::exchange(place_.offset, place_.offset + frame.size()), frame);
}

FrameReader::FrameReader(File& file, FramePlace start)
    : file_(file), place_(start), buffer_(std::make_unique_for_overwrite<char[]>(kBufferBytes)) {}

absl::StatusOr<std::string_view> FrameReader::BytesAt(uint64_t offset, size_t size) {
  if (offset < buffered_offset_ || offset + size > buffered_offset_ + buffered_.size()) {
    buffered_ = {};
    buffered_offset_ = offset;
    const size_t with_next_header = std::max(size + sizeof(Header), kLeastRead);
    ASSIGN_OR_RETURN(buffered_, file_.Read(offset, {buffer_.get(), with_next_header}));
  }
  return buffered_.substr(offset - buffered_offset_, size);
}

absl::StatusOr<std::optional<Frame>> FrameReader::FrameAt(uint64_t offset) {
  Header header;
  ASSIGN_OR_RETURN(std::string_view bytes, BytesAt(offset, sizeof header));
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const size_t length = header.length_and_last & ~kLastBit;
  if (std::string_view(header.magic, sizeof header.magic) != kFrameMagic ||
      length > kMaxFrameBytes) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(bytes, BytesAt(offset, sizeof header + length));
  if (bytes.size() < sizeof header + length ||
      header.checksum != ChecksumOf(bytes, {place_.file_id, offset})) {
    return std::nullopt;
  }
  return Frame{.payload = bytes.substr(sizeof header),
               .last = (header.length_and_last & kLastBit) != 0,
               .synced = header.synced,
               .end = offset + bytes.size()};
}

absl::StatusOr<std::optional<uint64_t>> FrameReader::FindFrame(uint64_t offset) {
  constexpr size_t kWindow = 4096;
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view bytes,
                     BytesAt(offset + offsetof(Header, magic), kWindow));
    if (const size_t found = bytes.find(kFrameMagic); found != std::string_view::npos) {
      ASSIGN_OR_RETURN(const std::optional<Frame> frame, FrameAt(offset + found));
      if (frame.has_value()) return offset + found;
      offset += found + 1;
    } else if (bytes.size() == kWindow) {
      offset += kWindow - kFrameMagic.size();
    } else {
      return std::nullopt;
    }
  }
}

absl::StatusOr<std::string_view> FrameReader::NextFrame() {
  ASSIGN_OR_RETURN(const std::optional<Frame> frame, FrameAt(place_.offset));
  if (!frame.has_value() || at_last_) {
    return Error(absl::StatusCode::kDataLoss, "it is cut short or altered at or after byte {}",
                 place_.offset);
  }
  at_last_ = frame->last;
  place_.offset = frame->end;
  return frame->payload;
}

absl::Status FrameReader::EndStream() {
  Expect(std::exchange(at_last_, false) && frame_used_up(), "the length of a record");
  return status();
}

}  // namespace freshet
