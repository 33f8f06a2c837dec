// All that storage asks of the operating system, so that tests can stage its failures.
// A full disk is RESOURCE_EXHAUSTED; every error names its path.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

// An open file. Thread-safe.
class File {
 public:
  virtual ~File() = default;

  // Fills `buffer`, or less at the end of the file, and returns what it filled.
  virtual absl::StatusOr<std::string_view> Read(uint64_t offset, std::span<char> buffer) = 0;

  // Once it returns, the bytes survive the process. A failure may have written some of them.
  virtual absl::Status Write(uint64_t offset, std::string_view bytes) = 0;

  // Once it returns, all earlier writes survive a power cut. After a failure they may be lost,
  // whatever a later Sync says.
  virtual absl::Status Sync() = 0;

  virtual absl::Status Truncate(uint64_t size) = 0;

  // A hint that what has been synced need not stay in memory.
  virtual void Uncache() {}
};

// Thread-safe. What it creates is private to the owner.
class FileSystem {
 public:
  enum class Mode {
    kRead,
    kWrite,   // The file must exist.
    kCreate,  // Starts empty; can be read too.
    kLock,    // Created if need be, and held by one opener at a time: else FAILED_PRECONDITION.
  };

  struct Entry {
    std::string name;
    uint64_t size;
  };

  static FileSystem& Real();

  virtual ~FileSystem() = default;

  virtual absl::StatusOr<std::unique_ptr<File>> Open(const std::string& path, Mode mode) = 0;
  virtual absl::StatusOr<std::vector<Entry>> List(const std::string& folder) = 0;

  // Creates missing parents too. OK if it exists.
  virtual absl::Status MakeFolder(const std::string& path) = 0;

  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;

  // A file, or a folder with its contents. OK if it does not exist.
  virtual absl::Status Remove(const std::string& path) = 0;

  // Makes the folder's entries, as they are now, survive a power cut.
  virtual absl::Status SyncFolder(const std::string& path) = 0;

  // Flushes the whole volume at once, which makes syncing many files on it quick.
  virtual void FlushVolume(const std::string& path) = 0;
};

}  // namespace freshet
