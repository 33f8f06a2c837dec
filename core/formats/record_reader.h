// Cuts bytes into records: lines, except that a quoted CSV cell may span several.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/formats/byte_source.h"

namespace freshet {

inline constexpr size_t kMaxLineBytes = size_t{8} << 20;
inline constexpr size_t kSampleBytes = size_t{1} << 20;

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct Dialect {
  char newline = '\n';
  char separator = 0;  // Between CSV cells. 0 for the other formats, where quotes mean nothing.
};

// The whole lines at the start of a file. The text is padded.
struct Sample {
  std::string_view text;
  Dialect dialect;
  bool whole_file = false;

  // Removes the first record and returns it, as RecordReader::Next would.
  std::optional<std::string_view> Take();
};

class RecordReader {
 public:
  explicit RecordReader(std::unique_ptr<ByteSource> source);

  // The first `size` bytes, or all of a shorter file. This and TakeSample consume nothing, come
  // before Next, and are valid until the next call.
  absl::StatusOr<std::string_view> Head(size_t size);

  // The first kSampleBytes, or more if that holds only a few lines. Sets the kind of line end.
  absl::StatusOr<Sample> TakeSample();

  // The same, for a format that can do without: it gives up on a slow pipe after half a second, and
  // leaves errors for Next.
  Sample TakeSampleOnHand();

  void set_separator(char separator) { dialect_.separator = separator; }

  // Gives the next record: UTF-8 without its line end, valid until the next call. It is padded,
  // and the first byte of the padding is a CR or LF. Returns false at the end, on an error (see
  // `status`), or if the source is idle and `wait` is false.
  bool Next(bool wait, std::string_view& record);

  const absl::Status& status() const { return status_; }

  // Where the last record, or the error, began. Counts from 1.
  uint64_t line() const { return line_; }

  uint64_t bytes_consumed() const { return discarded_ + begin_; }
  std::optional<double> Progress() const;

 private:
  std::string_view Unread() const { return {buffer_.data() + begin_, end_ - begin_}; }

  // Reads until `size` bytes are unread or the source ends.
  void Fill(size_t size);

  // Whether the next `size` unread bytes, which end a line, are UTF-8.
  bool IsUtf8(size_t size);

  std::unique_ptr<ByteSource> source_;
  bool source_ended_ = false;
  absl::Status source_status_;  // Held back until the records before the failure are read.
  absl::Status status_;
  Dialect dialect_;

  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t discarded_ = 0;      // The offset in the file of the buffer's start.
  uint64_t valid_until_ = 0;    // The file is known to be UTF-8 up to this offset.
  bool invalid_ahead_ = false;  // Some buffered line is not.
  uint64_t line_ = 0;
  uint64_t next_line_ = 1;
};

}  // namespace freshet
