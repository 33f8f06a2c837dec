#include "core/fit/share.h"

#include <filesystem>
#include <fstream>
#include <limits>

#include "core/base/status.h"
#include "core/formats/record_reader.h"

namespace freshet::fit {
namespace {

constexpr uint64_t kAll = std::numeric_limits<uint64_t>::max();
constexpr int kGzipFirstByte = 0x1f;

// The file's bytes up to `head`, and then those from `begin` to `end`.
class Stretches final : public ByteSource {
 public:
  Stretches(const std::string& path, uint64_t head, uint64_t begin, uint64_t end)
      : file_(path, std::ios::binary), head_(head), begin_(begin), size_(head + end - begin) {}

  absl::StatusOr<size_t> Read(std::span<char> out) override {
    if (done_ == head_) file_.seekg(static_cast<std::streamoff>(begin_));
    const size_t count = std::min<uint64_t>(out.size(), (done_ < head_ ? head_ : size_) - done_);
    if (!file_.read(out.data(), static_cast<std::streamsize>(count))) {
      return absl::DataLossError("cannot read it to its end; did it change meanwhile?");
    }
    done_ += count;
    return count;
  }

  bool Idle() const override { return false; }
  std::optional<double> Progress() const override { return static_cast<double>(done_) / size_; }

 private:
  std::ifstream file_;
  const uint64_t head_, begin_, size_;
  uint64_t done_ = 0;
};

// Reads up to `count` events and drops them. Returns how many.
absl::StatusOr<uint64_t> Skip(uint64_t count, EventReader& reader) {
  DiscardingSink sink;
  uint64_t skipped = 0;
  while (skipped < count) {
    ASSIGN_OR_RETURN(const size_t read, reader.Read(count - skipped, sink));
    if (read == 0) break;
    skipped += read;
  }
  return skipped;
}

class FirstEvents final : public EventReader {
 public:
  FirstEvents(std::unique_ptr<EventReader> reader, uint64_t count)
      : reader_(std::move(reader)), left_(count) {}

  absl::StatusOr<size_t> Read(size_t max_events, EventSink& sink) override {
    if (left_ == 0) return 0;
    ASSIGN_OR_RETURN(const size_t read, reader_->Read(std::min<uint64_t>(max_events, left_), sink));
    left_ -= read;
    return read;
  }

  std::optional<double> Progress() const override { return reader_->Progress(); }
  std::vector<ColumnReport> Columns() const override { return reader_->Columns(); }

 private:
  const std::unique_ptr<EventReader> reader_;
  uint64_t left_;
};

using ReaderOrError = absl::StatusOr<std::unique_ptr<EventReader>>;

absl::StatusOr<uint64_t> CountEvents(ReaderOrError reader) {
  RETURN_IF_ERROR(reader.status());
  return Skip(kAll, **reader);
}

ReaderOrError OpenByEvents(const std::string& path, const ReaderOptions& options, int rank,
                           int size) {
  ASSIGN_OR_RETURN(const uint64_t events, CountEvents(EventReader::Open(path, options)));
  ASSIGN_OR_RETURN(std::unique_ptr<EventReader> reader, EventReader::Open(path, options));
  const uint64_t first = events * rank / size;
  RETURN_IF_ERROR(Skip(first, *reader).status());
  return std::make_unique<FirstEvents>(std::move(reader), events * (rank + 1) / size - first);
}

}  // namespace

ReaderOrError OpenShare(const std::string& path, const ReaderOptions& options, int rank, int size) {
  if (size == 1) return EventReader::Open(path, options);
  std::error_code error;
  const uint64_t bytes = path == "-" ? kAll : std::filesystem::file_size(path, error);
  if (bytes == kAll) {
    return InvalidArgument("{} is not a file that every rank can read; name one", Quoted(path));
  }
  if (!options.id.empty()) {
    return InvalidArgument(
        "ranks cannot see each other's ids; drop --id, and --ignore that column");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file || file.peek() == kGzipFirstByte || !options.encoding.empty() ||
      bytes <= 2 * kSampleBytes) {
    return OpenByEvents(path, options, rank, size);
  }

  const auto next_line = [&](uint64_t offset) -> uint64_t {
    file.clear();
    file.seekg(static_cast<std::streamoff>(offset));
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    return file.good() ? static_cast<uint64_t>(file.tellg()) : bytes;
  };
  const uint64_t head = next_line(kSampleBytes);
  const uint64_t begin = std::max(head, next_line(bytes / size * rank));
  const uint64_t end =
      rank + 1 == size ? bytes : std::max(head, next_line(bytes / size * (rank + 1)));
  const auto open = [&](uint64_t until, const std::string& name) {
    return EventReader::Open(std::make_unique<Stretches>(path, head, begin, until), name, options);
  };
  // A cut inside a quoted cell leaves the part before it with an open quote, which is an error.
  if (rank == 0) return open(end, fmt::format("{} up to byte {}", path, end));
  ASSIGN_OR_RETURN(const uint64_t in_head, CountEvents(open(begin, path)));
  ASSIGN_OR_RETURN(std::unique_ptr<EventReader> reader,
                   open(end, fmt::format("{} without bytes {} to {}", path, head, begin)));
  RETURN_IF_ERROR(Skip(in_head, *reader).status());
  return reader;
}

}  // namespace freshet::fit
