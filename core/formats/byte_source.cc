#include "core/formats/byte_source.h"

#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace freshet {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";

class FileBytes final : public ByteSource {
 public:
  explicit FileBytes(int descriptor) : descriptor_(descriptor) {
    struct stat info {};
    if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode)) size_ = info.st_size;
  }
  ~FileBytes() override { close(descriptor_); }

  absl::StatusOr<size_t> Read(std::span<char> out) override {
    ssize_t count = 0;
    while ((count = read(descriptor_, out.data(), out.size())) < 0) {
      if (errno != EINTR) return absl::ErrnoToStatus(errno, "cannot read it");
    }
    offset_ += count;
    return count;
  }

  bool Idle() const override {
    pollfd request{.fd = descriptor_, .events = POLLIN, .revents = 0};
    return !size_ && poll(&request, 1, 0) == 0;
  }

  std::optional<double> Progress() const override {
    if (!size_) return std::nullopt;
    return offset_ >= *size_ ? 1 : static_cast<double>(offset_) / *size_;
  }

 private:
  int descriptor_;
  std::optional<off_t> size_;
  off_t offset_ = 0;
};

// A source whose first bytes were taken to look at, and are put back.
class RewoundBytes final : public ByteSource {
 public:
  RewoundBytes(std::string head, std::unique_ptr<ByteSource> rest)
      : head_(std::move(head)), rest_(std::move(rest)) {}

  absl::StatusOr<size_t> Read(std::span<char> out) override {
    if (head_.empty()) return rest_->Read(out);
    const size_t count = head_.copy(out.data(), out.size());
    head_.erase(0, count);
    return count;
  }

  bool Idle() const override { return head_.empty() && rest_->Idle(); }
  std::optional<double> Progress() const override { return rest_->Progress(); }

 private:
  std::string head_;
  std::unique_ptr<ByteSource> rest_;
};

// Uses inflate, because gzread takes a damaged later member for the end of the file.
class GzipBytes final : public ByteSource {
 public:
  explicit GzipBytes(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {
    constexpr int kGzipWrapper = 16;
    state_ = inflateInit2(&stream_, MAX_WBITS + kGzipWrapper);
  }
  ~GzipBytes() override { inflateEnd(&stream_); }

  absl::StatusOr<size_t> Read(std::span<char> out) override {
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    while (stream_.avail_out == out.size()) {
      if (state_ != Z_OK && state_ != Z_STREAM_END && state_ != Z_BUF_ERROR) {
        return Damaged(stream_.msg != nullptr ? stream_.msg : zError(state_));
      }
      // After Z_OK, zlib may still hold output that needs no more input.
      if (stream_.avail_in == 0 && state_ != Z_OK) {
        ASSIGN_OR_RETURN(stream_.avail_in, source_->Read(input_));
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        if (stream_.avail_in == 0) {
          if (state_ == Z_STREAM_END) return 0;
          return Damaged("it is cut short");
        }
      }
      if (state_ == Z_STREAM_END) inflateReset(&stream_);
      state_ = inflate(&stream_, Z_NO_FLUSH);
    }
    return out.size() - stream_.avail_out;
  }

  bool Idle() const override { return stream_.avail_in == 0 && source_->Idle(); }
  std::optional<double> Progress() const override { return source_->Progress(); }

 private:
  static absl::Status Damaged(std::string_view cause) {
    return Error(absl::StatusCode::kDataLoss,
                 "the gzip data is damaged ({}); copy or compress the file again", cause);
  }

  std::unique_ptr<ByteSource> source_;
  std::vector<char> input_ = std::vector<char>(size_t{32} << 10);
  z_stream stream_{};
  int state_;  // What zlib last returned.
};

class DecodedBytes final : public ByteSource {
 public:
  DecodedBytes(std::unique_ptr<ByteSource> source, iconv_t converter)
      : source_(std::move(source)), converter_(converter) {}
  ~DecodedBytes() override { iconv_close(converter_); }

  // `out` has room for a character.
  absl::StatusOr<size_t> Read(std::span<char> out) override {
    while (true) {
      char* from = input_.data();
      char* to = out.data();
      size_t room = out.size();
      const bool failed = iconv(converter_, &from, &held_, &to, &room) == static_cast<size_t>(-1);
      const bool invalid = failed && errno == EILSEQ;
      std::memmove(input_.data(), from, held_);
      if (room < out.size()) return out.size() - room;
      size_t count = 0;
      if (!invalid) {
        ASSIGN_OR_RETURN(count, source_->Read(std::span(input_).subspan(held_)));
      }
      if (count == 0 && held_ == 0) return 0;
      if (count == 0)
        return InvalidArgument("the text does not fit --encoding; name the right one");
      held_ += count;
    }
  }

  bool Idle() const override { return held_ == 0 && source_->Idle(); }
  std::optional<double> Progress() const override { return source_->Progress(); }

 private:
  std::unique_ptr<ByteSource> source_;
  iconv_t converter_;
  std::vector<char> input_ = std::vector<char>(size_t{32} << 10);
  size_t held_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFileSource(const std::string& path) {
  const int descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  return std::make_unique<FileBytes>(descriptor);
}

absl::StatusOr<std::unique_ptr<ByteSource>> Uncompressed(std::unique_ptr<ByteSource> source) {
  std::string head;
  while (head.size() < kGzipMagic.size()) {
    char byte = 0;
    ASSIGN_OR_RETURN(const size_t count, source->Read({&byte, 1}));
    if (count == 0) break;
    head += byte;
  }
  source = std::make_unique<RewoundBytes>(head, std::move(source));
  if (head == kGzipMagic) source = std::make_unique<GzipBytes>(std::move(source));
  return source;
}

absl::StatusOr<std::unique_ptr<ByteSource>> Decoded(std::unique_ptr<ByteSource> source,
                                                    const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return InvalidArgument("the encoding {} is unknown; `iconv --list` names them all",
                           Quoted(encoding));
  }
  return std::make_unique<DecodedBytes>(std::move(source), converter);
}

}  // namespace freshet
