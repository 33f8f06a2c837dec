// A file system in memory that knows what has been synced, and fails on request.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/store/file_system.h"

namespace freshet {

// It promises no more than FileSystem does. Until they are synced, each sector of a write, each
// truncation and each change to a folder may survive a power cut or not, apart from the others.
// A failed sync drops what it covered, though reads still see it.
class MemoryFileSystem final : public FileSystem {
 public:
  // Is told of each operation ("sync /data/lock") just before it, or of a write when half of its
  // sectors are done. An error becomes the operation's. It may call anything here.
  using Hook = std::function<absl::Status(const std::string& operation)>;

  MemoryFileSystem();

  // Call it only while no operation is running.
  void SetHook(Hook hook) { hook_ = std::move(hook); }

  // Writes fail once the files hold this much.
  void SetCapacity(uint64_t bytes);

  // What a new process would find if this one were killed now.
  std::unique_ptr<MemoryFileSystem> AfterKill() const;

  // The same after a power cut, which each unsynced change survives with this chance.
  std::unique_ptr<MemoryFileSystem> AfterPowerCut(double chance, uint64_t seed = 0) const;

  // The bytes of every file, by path.
  std::map<std::string, std::string> Contents() const;
  uint64_t Usage() const;

  // Creates or replaces a file, and the folders above it.
  void Put(const std::string& path, std::string_view bytes);

  absl::StatusOr<std::unique_ptr<File>> Open(const std::string& path, Mode mode) override;
  absl::StatusOr<std::vector<Entry>> List(const std::string& folder) override;
  absl::Status MakeFolder(const std::string& path) override;
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status Remove(const std::string& path) override;
  absl::Status SyncFolder(const std::string& path) override;
  void FlushVolume(const std::string&) override {}

 private:
  class OpenFile;
  using NodeId = size_t;
  static constexpr NodeId kRoot = 0, kNone = SIZE_MAX;

  // A sector as a write left it, or with no bytes, a truncation.
  struct FileChange {
    uint64_t offset;
    std::optional<std::string> bytes;

    void ApplyTo(std::string& file) const;
  };

  // A name in a folder comes to mean a node, or nothing. A rename is two, which stand together.
  struct Link {
    NodeId folder;
    std::string name;
    NodeId node;
  };
  using FolderChange = std::vector<Link>;

  struct Node {
    bool is_folder = false, locked = false;
    std::string bytes, synced_bytes;
    std::vector<FileChange> unsynced;
    std::map<std::string, NodeId> entries, synced_entries;
  };

  absl::Status Announce(std::string_view action, const std::string& path) const;
  NodeId Find(const std::string& path) const;
  Link LinkAt(const std::string& path, NodeId node) const;
  NodeId Create(const std::string& path, bool is_folder);
  void CreateFolders(const std::string& path);
  void Unlink(const Link& link);
  void Change(const FolderChange& change);
  void Apply(const FolderChange& change, std::map<std::string, NodeId> Node::*entries);
  void Store(NodeId file, uint64_t offset, std::string_view bytes);
  void Resize(NodeId file, uint64_t size);
  void Walk(NodeId node, const std::string& path,
            const std::function<void(const std::string&, const Node&)>& visit) const;

  Hook hook_;

  mutable std::recursive_mutex mutex_;  // For what follows.
  std::vector<Node> nodes_;
  std::vector<FolderChange> unsynced_;
  std::optional<uint64_t> capacity_;
};

}  // namespace freshet
