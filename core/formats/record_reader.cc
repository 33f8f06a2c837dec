#include "core/formats/record_reader.h"

#include <absl/time/clock.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/formats/csv_cells.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr size_t kReadBytes = size_t{128} << 10;  // Small enough to be parsed from the cache.
constexpr ptrdiff_t kFewestSampleLines = 20;

struct Extent {
  size_t size;  // Up to the newline that ends the record; kNotFound if the text ends first.
  size_t lines;
};

Extent FirstRecord(std::string_view text, Dialect dialect) {
  const size_t line = text.find(dialect.newline);
  if (dialect.separator == 0 || text.substr(0, line).find('"') == kNotFound) return {line, 1};
  const size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const size_t end = FindRowEnd(text.substr(start), dialect.separator, dialect.newline);
  if (end == kNotFound) return {kNotFound, 1};
  const auto later_lines = text.substr(line, start + end - line);
  return {start + end, 1 + static_cast<size_t>(std::ranges::count(later_lines, dialect.newline))};
}

ptrdiff_t Count(std::string_view text, char rare) {
  ptrdiff_t count = 0;
  for (size_t at = text.find(rare); at != std::string_view::npos; at = text.find(rare, at + 1))
    ++count;
  return count;
}

// Any line may have a byte order mark, since files get joined end to end.
std::string_view Content(std::string_view record) {
  if (record.starts_with(kByteOrderMark)) record.remove_prefix(kByteOrderMark.size());
  while (record.ends_with('\r')) record.remove_suffix(1);
  return record;
}

}  // namespace

std::optional<std::string_view> Sample::Take() {
  if (text.empty()) return std::nullopt;
  const std::string_view record = text.substr(0, FirstRecord(text, dialect).size);
  text.remove_prefix(std::min(text.size(), record.size() + 1));
  return Content(record);
}

RecordReader::RecordReader(std::unique_ptr<ByteSource> source)
    : source_(std::move(source)), buffer_(kPadding) {}

absl::StatusOr<std::string_view> RecordReader::Head(size_t size) {
  Fill(size);
  if (Unread().size() < size) RETURN_IF_ERROR(source_status_);
  return Unread().substr(0, size);
}

absl::StatusOr<Sample> RecordReader::TakeSample() {
  for (size_t size = kSampleBytes;; size *= 2) {
    ASSIGN_OR_RETURN(const std::string_view head, Head(size));
    const ptrdiff_t feeds = Count(head, '\n');
    const ptrdiff_t returns = Count(head, '\r');
    // Twice, because some programs on Windows end lines with CR CR LF.
    dialect_.newline = returns > 2 * feeds ? '\r' : '\n';
    if (head.size() < size) return Sample{head, dialect_, /*whole_file=*/true};
    if (std::max(feeds, returns) >= kFewestSampleLines || size > kMaxLineBytes) {
      return Sample{head.substr(0, head.rfind(dialect_.newline) + 1), dialect_};
    }
  }
}

Sample RecordReader::TakeSampleOnHand() {
  for (int naps = 0; end_ < kSampleBytes && !source_ended_ && naps < 500;) {
    if (source_->Idle()) {
      absl::SleepFor(absl::Milliseconds(1));
      ++naps;
    } else {
      Fill(end_ + 1);
    }
  }
  const std::string_view head = Unread().substr(0, kSampleBytes);
  if (source_ended_ && head.size() < kSampleBytes) return {head, dialect_, /*whole_file=*/true};
  return {head.substr(0, head.rfind(dialect_.newline) + 1), dialect_};
}

bool RecordReader::Next(bool wait, std::string_view& record) {
  line_ = next_line_;
  Extent extent = FirstRecord(Unread(), dialect_);
  while (extent.size == kNotFound && !source_ended_ && Unread().size() <= kMaxLineBytes) {
    if (!wait && source_->Idle()) return false;
    // Each attempt scans the record again, so a long one must grow geometrically.
    const size_t size = Unread().size();
    Fill(size < kReadBytes / 8 ? size + 1 : std::min(2 * size, kMaxLineBytes + 1));
    extent = FirstRecord(Unread(), dialect_);
  }

  const std::string_view text = Unread().substr(0, extent.size);
  if (text.size() > kMaxLineBytes) {
    status_ = InvalidArgument(
        "the line is longer than the limit of {} MiB; look for an unclosed quote or missing line "
        "ends",
        kMaxLineBytes >> 20);
    return false;
  }
  if (extent.size == kNotFound && (text.empty() || !source_status_.ok())) {
    status_ = source_status_;
    return false;
  }
  if (!IsUtf8(text.size())) {
    status_ = InvalidArgument(
        "the text is not UTF-8; save the file as UTF-8, or name its encoding, as in --encoding "
        "windows-1252");
    return false;
  }
  begin_ = std::min(end_, begin_ + text.size() + 1);
  next_line_ += extent.lines;
  record = Content(text);
  return true;
}

std::optional<double> RecordReader::Progress() const {
  const std::optional<double> share = source_->Progress();
  if (!share || begin_ == end_) return share;
  return *share * bytes_consumed() / (discarded_ + end_);
}

void RecordReader::Fill(size_t size) {
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  discarded_ += begin_;
  end_ -= std::exchange(begin_, 0);
  while (end_ < size && !source_ended_) {
    buffer_.resize(std::max(buffer_.size(), end_ + kReadBytes + kPadding));
    const absl::StatusOr<size_t> count = source_->Read({buffer_.data() + end_, kReadBytes});
    source_status_ = count.status();
    source_ended_ = count.value_or(0) == 0;
    end_ += count.value_or(0);
  }
  buffer_[end_] = '\n';
}

bool RecordReader::IsUtf8(size_t size) {
  if (bytes_consumed() + size <= valid_until_) return true;
  if (!invalid_ahead_) {
    const size_t all_lines = std::max(size, Unread().rfind(dialect_.newline) + 1);
    invalid_ahead_ = !simdjson::validate_utf8(Unread().data(), all_lines);
    if (!invalid_ahead_) valid_until_ = bytes_consumed() + all_lines;
  }
  return !invalid_ahead_ || simdjson::validate_utf8(Unread().data(), size);
}

}  // namespace freshet
