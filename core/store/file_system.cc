#include "core/store/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/base/courtesy.h"
#include "core/base/status.h"

namespace freshet {
namespace {

absl::Status Failure(std::string_view action, const std::string& path, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return Error(full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
               "cannot {} {}: {}", action, path, std::generic_category().message(error));
}

// For a system call that returns -1 and sets errno.
absl::Status Check(int64_t result, std::string_view action, const std::string& path) {
  return result >= 0 ? absl::OkStatus() : Failure(action, path, errno);
}

absl::Status Check(std::error_code error, std::string_view action, const std::string& path) {
  return error ? Failure(action, path, error.value()) : absl::OkStatus();
}

class PosixFile final : public File {
 public:
  static absl::StatusOr<std::unique_ptr<PosixFile>> Open(const std::string& path, int flags) {
    const int descriptor = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    RETURN_IF_ERROR(Check(descriptor, "open", path));
    return std::make_unique<PosixFile>(descriptor, path);
  }

  PosixFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  ~PosixFile() override { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  absl::StatusOr<std::string_view> Read(uint64_t offset, std::span<char> buffer) override {
    size_t filled = 0;
    while (filled < buffer.size()) {
      const ssize_t count = pread(descriptor_, buffer.data() + filled, buffer.size() - filled,
                                  static_cast<off_t>(offset + filled));
      RETURN_IF_ERROR(Check(count, "read", path_));
      if (count == 0) break;
      filled += count;
    }
    return std::string_view(buffer.data(), filled);
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    unsynced_ += bytes.size();
    end_ = offset + bytes.size();
    while (!bytes.empty()) {
      const ssize_t count =
          pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      RETURN_IF_ERROR(Check(count, "write", path_));
      bytes.remove_prefix(count);
      offset += count;
    }
    return absl::OkStatus();
  }

  absl::Status Sync() override {
    // Starting to write megabytes at once would keep calls off this core for milliseconds. Files
    // are written in order, and fdatasync sees to any other bytes and to any error.
    constexpr off_t kPiece = 512 << 10;
    const off_t end = end_;
    for (off_t at = std::max<off_t>(0, end - unsynced_.exchange(0)); at + kPiece < end;
         at += kPiece) {
      sync_file_range(descriptor_, at, kPiece, SYNC_FILE_RANGE_WRITE);
      GiveWay();
    }
    return Check(fdatasync(descriptor_), "sync", path_);
  }

  void Uncache() override { posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED); }

  absl::Status Truncate(uint64_t size) override {
    return Check(ftruncate(descriptor_, static_cast<off_t>(size)), "truncate", path_);
  }

 private:
  const int descriptor_;
  const std::string path_;
  std::atomic<off_t> unsynced_ = 0, end_ = 0;  // How much was written, and where it ended.
};

class PosixFileSystem final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<File>> Open(const std::string& path, Mode mode) override {
    constexpr int kFlags[] = {O_RDONLY, O_WRONLY, O_RDWR | O_CREAT | O_TRUNC, O_RDWR | O_CREAT};
    ASSIGN_OR_RETURN(auto file, PosixFile::Open(path, kFlags[static_cast<int>(mode)]));
    if (mode == Mode::kLock && flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return Failure("lock", path, errno);
      return Error(absl::StatusCode::kFailedPrecondition, "{} is locked", path);
    }
    return file;
  }

  absl::StatusOr<std::vector<Entry>> List(const std::string& folder) override {
    std::vector<Entry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code no_size;
      const uint64_t size = entry->file_size(no_size);
      entries.push_back({entry->path().filename().string(), no_size ? 0 : size});
    }
    RETURN_IF_ERROR(Check(error, "list", folder));
    return entries;
  }

  absl::Status MakeFolder(const std::string& path) override {
    // With a slash added first, "a/b" and "a/b/" have the same parent.
    const auto parent = (std::filesystem::path(path) / "").parent_path().parent_path();
    std::error_code error;
    if (!parent.empty()) std::filesystem::create_directories(parent, error);
    RETURN_IF_ERROR(Check(error, "create", path));
    if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return absl::OkStatus();
    return Failure("create", path, errno);
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return Check(rename(from.c_str(), to.c_str()), "rename", from);
  }

  absl::Status Remove(const std::string& path) override {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    return Check(error, "remove", path);
  }

  absl::Status SyncFolder(const std::string& path) override {
    ASSIGN_OR_RETURN(const auto folder, PosixFile::Open(path, O_RDONLY | O_DIRECTORY));
    return Check(fsync(folder->descriptor()), "sync", path);
  }

  void FlushVolume(const std::string& path) override {
    if (const auto folder = PosixFile::Open(path, O_RDONLY); folder.ok()) {
      syncfs((*folder)->descriptor());
    }
  }
};

}  // namespace

FileSystem& FileSystem::Real() {
  static PosixFileSystem real;
  return real;
}

}  // namespace freshet
