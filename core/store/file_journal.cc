#include "core/store/file_journal.h"

#include <algorithm>

#include "core/store/frames.h"

namespace freshet {
namespace {

constexpr uint64_t kSector = 512;

// Whether some sector of [start, end) is all zeros from `start` on, as one is that a power cut
// kept from reaching the disk.
absl::StatusOr<bool> HasHole(FrameReader& in, uint64_t start, uint64_t end) {
  for (uint64_t next = 0; start < end; start = next) {
    next = (start / kSector + 1) * kSector;
    ASSIGN_OR_RETURN(const std::string_view bytes, in.BytesAt(start, next - start));
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return true;
  }
  return false;
}

// No good frame is at `gap`. That is a torn tail if none follows it either. Disks write out of
// order, so it is one also if it is a hole that no later frame knew to be synced.
absl::Status CheckTornTail(FrameReader& in, uint64_t gap) {
  ASSIGN_OR_RETURN(std::optional<uint64_t> next, in.FindFrame(gap));
  if (!next.has_value()) return absl::OkStatus();
  ASSIGN_OR_RETURN(bool torn, HasHole(in, gap, *next));
  while (torn && next.has_value()) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, in.FrameAt(*next));
    torn = frame.has_value() && frame->synced <= gap;
    if (!torn) break;
    ASSIGN_OR_RETURN(next, in.FindFrame(frame->end));
  }
  if (torn) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "it is altered at or after byte {}", gap);
}

absl::StatusOr<uint64_t> EndOfWholeRecords(FrameReader& in) {
  uint64_t end = 0;
  for (uint64_t offset = 0;;) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, in.FrameAt(offset));
    if (!frame.has_value()) {
      RETURN_IF_ERROR(CheckTornTail(in, offset));
      return end;
    }
    offset = frame->end;
    if (frame->last) end = offset;
  }
}

}  // namespace

absl::StatusOr<uint64_t> ReplayJournal(File& file, uint64_t id, Model& model) {
  FrameReader in(file, {id, 0});
  ASSIGN_OR_RETURN(const uint64_t end, EndOfWholeRecords(in));
  while (in.offset() < end) {
    RETURN_IF_ERROR(model.ReadChanges(in));
    RETURN_IF_ERROR(in.EndStream());
  }
  return end;
}

FileJournal::FileJournal(FileSystem& files, std::string path, uint64_t id, uint64_t size)
    : files_(files),
      path_(std::move(path)),
      id_(id),
      size_(size),
      synced_(size),
      last_start_(size) {}

absl::StatusOr<std::shared_ptr<File>> FileJournal::Open() {
  const std::lock_guard lock(mutex_);
  if (file_ == nullptr) {
    ASSIGN_OR_RETURN(file_, files_.Open(path_, FileSystem::Mode::kWrite));
  }
  return file_;
}

absl::Status FileJournal::Append(Model& model) {
  last_start_ = size_;
  ASSIGN_OR_RETURN(std::shared_ptr<File> file, Open());
  FrameWriter out(*file, {id_, last_start_}, synced_);
  model.WriteChanges(out);
  const absl::Status status = out.Finish();
  last_bytes_ = out.end() - last_start_;
  RETURN_IF_ERROR(status);

  AwaitSync(std::move(file), out.end());
  return absl::OkStatus();
}

void FileJournal::AwaitSync(std::shared_ptr<File> file, uint64_t size) {
  const std::lock_guard lock(mutex_);
  file_ = std::move(file);  // A sync may have let go of it meanwhile.
  size_ = size;
  if (!waiting_since_.has_value()) waiting_since_ = std::chrono::steady_clock::now();
}

absl::Status FileJournal::CutAt(uint64_t size) {
  ASSIGN_OR_RETURN(std::shared_ptr<File> file, Open());
  {
    const std::lock_guard lock(sync_mutex_);
    RETURN_IF_ERROR(file->Truncate(size));
    synced_ = std::min<uint64_t>(synced_, size);
    AwaitSync(std::move(file), size);
  }
  // Else a power cut could bring back what was cut off, mixed with what is written next.
  return Sync();
}

Journal::Undone FileJournal::Undo() {
  return CutAt(last_start_).ok() ? Undone::kGone : Undone::kInDoubt;
}

absl::Status FileJournal::Probe() {
  ASSIGN_OR_RETURN(const std::shared_ptr<File> file, Open());
  const std::string zeros(64 << 10, '\0');
  absl::Status status;
  for (uint64_t done = 0; status.ok() && done < 2 * last_bytes_ + 1; done += zeros.size()) {
    status = file->Write(size_ + done, zeros);
  }
  status.Update(CutAt(size_));
  return status;
}

absl::Status FileJournal::Sync() {
  const std::lock_guard sync_lock(sync_mutex_);
  std::unique_lock lock(mutex_);
  if (!sync_error_.ok() || !waiting_since_.has_value()) return sync_error_;
  syncing_since_ = std::exchange(waiting_since_, std::nullopt);
  const std::shared_ptr<File> file = file_;
  const uint64_t size = size_;

  lock.unlock();
  absl::Status status = file->Sync();
  lock.lock();

  syncing_since_.reset();
  if (!waiting_since_.has_value()) file_.reset();
  if (status.ok()) synced_ = size;
  return sync_error_ = std::move(status);
}

absl::Status FileJournal::sync_error() const {
  const std::lock_guard lock(mutex_);
  return sync_error_;
}

std::optional<std::chrono::steady_clock::time_point> FileJournal::unsynced_since() const {
  const std::lock_guard lock(mutex_);
  return syncing_since_.has_value() ? syncing_since_ : waiting_since_;
}

}  // namespace freshet
