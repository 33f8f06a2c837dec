#include "tests/store/memory_file_system.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include "core/base/status.h"

namespace freshet {
namespace {

constexpr uint64_t kSector = 512;

absl::Status NoSuchPath(const std::string& path) {
  return Error(absl::StatusCode::kUnavailable, "cannot find {}", path);
}

}  // namespace

class MemoryFileSystem::OpenFile final : public File {
 public:
  OpenFile(MemoryFileSystem& files, NodeId node, std::string path, bool holds_lock)
      : files_(files), node_(node), path_(std::move(path)), holds_lock_(holds_lock) {}

  ~OpenFile() override {
    const std::lock_guard lock(files_.mutex_);
    if (holds_lock_) node().locked = false;
  }

  absl::StatusOr<std::string_view> Read(uint64_t offset, std::span<char> buffer) override {
    RETURN_IF_ERROR(files_.Announce("read", path_));
    const std::lock_guard lock(files_.mutex_);
    if (offset >= node().bytes.size()) return std::string_view();
    return std::string_view(buffer.data(), node().bytes.copy(buffer.data(), buffer.size(), offset));
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    const size_t half = std::max(offset, (offset + bytes.size() / 2) / kSector * kSector) - offset;
    RETURN_IF_ERROR(WriteWhatFits(offset, bytes.substr(0, half)));
    RETURN_IF_ERROR(files_.Announce("write", path_));
    return WriteWhatFits(offset + half, bytes.substr(half));
  }

  absl::Status Sync() override {
    absl::Status status = files_.Announce("sync", path_);
    const std::lock_guard lock(files_.mutex_);
    for (const FileChange& change : std::exchange(node().unsynced, {})) {
      if (status.ok()) change.ApplyTo(node().synced_bytes);
    }
    return status;
  }

  absl::Status Truncate(uint64_t size) override {
    RETURN_IF_ERROR(files_.Announce("truncate", path_));
    const std::lock_guard lock(files_.mutex_);
    files_.Resize(node_, size);
    return absl::OkStatus();
  }

 private:
  Node& node() { return files_.nodes_[node_]; }

  absl::Status WriteWhatFits(uint64_t offset, std::string_view bytes) {
    const std::lock_guard lock(files_.mutex_);
    uint64_t fits = bytes.size();
    if (const std::optional<uint64_t> capacity = files_.capacity_) {
      const uint64_t end = node().bytes.size() + *capacity - std::min(*capacity, files_.Usage());
      fits = std::min(fits, end - std::min(end, offset));
    }
    files_.Store(node_, offset, bytes.substr(0, fits));
    if (fits == bytes.size()) return absl::OkStatus();
    return Error(absl::StatusCode::kResourceExhausted, "cannot write {}: the disk is full", path_);
  }

  MemoryFileSystem& files_;
  const NodeId node_;
  const std::string path_;
  const bool holds_lock_;
};

void MemoryFileSystem::FileChange::ApplyTo(std::string& file) const {
  if (!bytes.has_value()) return file.resize(offset);
  file.resize(std::max(file.size(), offset + bytes->size()));
  file.replace(offset, bytes->size(), *bytes);
}

MemoryFileSystem::MemoryFileSystem() { nodes_.emplace_back().is_folder = true; }

void MemoryFileSystem::SetCapacity(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

std::unique_ptr<MemoryFileSystem> MemoryFileSystem::AfterKill() const {
  const std::lock_guard lock(mutex_);
  auto after = std::make_unique<MemoryFileSystem>();
  after->nodes_ = nodes_;
  after->unsynced_ = unsynced_;
  for (Node& node : after->nodes_) node.locked = false;
  return after;
}

std::unique_ptr<MemoryFileSystem> MemoryFileSystem::AfterPowerCut(double chance,
                                                                  uint64_t seed) const {
  std::unique_ptr<MemoryFileSystem> after = AfterKill();
  std::mt19937_64 random(seed);
  std::bernoulli_distribution survives(chance);
  for (const FolderChange& change : std::exchange(after->unsynced_, {})) {
    if (survives(random)) after->Apply(change, &Node::synced_entries);
  }
  for (Node& node : after->nodes_) {
    for (const FileChange& change : std::exchange(node.unsynced, {})) {
      if (survives(random)) change.ApplyTo(node.synced_bytes);
    }
    node.bytes = node.synced_bytes;
    node.entries = node.synced_entries;
  }
  return after;
}

void MemoryFileSystem::Walk(
    NodeId node, const std::string& path,
    const std::function<void(const std::string&, const Node&)>& visit) const {
  const std::lock_guard lock(mutex_);
  if (!nodes_[node].is_folder) visit(path, nodes_[node]);
  for (const auto& [name, child] : nodes_[node].entries) {
    Walk(child, fmt::format("{}/{}", path, name), visit);
  }
}

std::map<std::string, std::string> MemoryFileSystem::Contents() const {
  std::map<std::string, std::string> contents;
  Walk(kRoot, "", [&](const std::string& path, const Node& file) { contents[path] = file.bytes; });
  return contents;
}

uint64_t MemoryFileSystem::Usage() const {
  uint64_t bytes = 0;
  Walk(kRoot, "", [&](const std::string&, const Node& file) { bytes += file.bytes.size(); });
  return bytes;
}

void MemoryFileSystem::Put(const std::string& path, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  CreateFolders(std::filesystem::path(path).parent_path());
  Store(Create(path, /*is_folder=*/false), 0, bytes);
}

absl::Status MemoryFileSystem::Announce(std::string_view action, const std::string& path) const {
  return hook_ == nullptr ? absl::OkStatus() : hook_(fmt::format("{} {}", action, path));
}

MemoryFileSystem::NodeId MemoryFileSystem::Find(const std::string& path) const {
  NodeId node = kRoot;
  for (const auto& name : std::filesystem::path(path).lexically_normal().relative_path()) {
    const auto found = nodes_[node].entries.find(name);
    if (found == nodes_[node].entries.end()) return kNone;
    node = found->second;
  }
  return node;
}

MemoryFileSystem::Link MemoryFileSystem::LinkAt(const std::string& path, NodeId node) const {
  const size_t slash = path.rfind('/');
  return {Find(path.substr(0, slash)), path.substr(slash + 1), node};
}

MemoryFileSystem::NodeId MemoryFileSystem::Create(const std::string& path, bool is_folder) {
  const Link link = LinkAt(path, nodes_.size());
  if (link.folder == kNone) return kNone;
  nodes_.emplace_back().is_folder = is_folder;
  Change({link});
  return link.node;
}

void MemoryFileSystem::CreateFolders(const std::string& path) {
  if (Find(path) != kNone) return;
  CreateFolders(std::filesystem::path(path).parent_path());
  Create(path, /*is_folder=*/true);
}

void MemoryFileSystem::Unlink(const Link& link) {
  for (const auto& [name, child] : std::map(nodes_[link.node].entries)) {
    Unlink({link.node, name, child});
  }
  Change({{link.folder, link.name, kNone}});
}

void MemoryFileSystem::Change(const FolderChange& change) {
  Apply(change, &Node::entries);
  unsynced_.push_back(change);
}

void MemoryFileSystem::Apply(const FolderChange& change,
                             std::map<std::string, NodeId> Node::*entries) {
  for (const auto& [folder, name, node] : change) {
    (nodes_[folder].*entries).erase(name);
    if (node != kNone) (nodes_[folder].*entries)[name] = node;
  }
}

void MemoryFileSystem::Store(NodeId file, uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  Node& node = nodes_[file];
  FileChange{offset, std::string(bytes)}.ApplyTo(node.bytes);
  for (uint64_t at = offset / kSector * kSector; at < offset + bytes.size(); at += kSector) {
    node.unsynced.push_back({at, node.bytes.substr(at, kSector)});
  }
}

void MemoryFileSystem::Resize(NodeId file, uint64_t size) {
  nodes_[file].bytes.resize(size);
  nodes_[file].unsynced.push_back({size, std::nullopt});
}

absl::StatusOr<std::unique_ptr<File>> MemoryFileSystem::Open(const std::string& path, Mode mode) {
  RETURN_IF_ERROR(Announce("open", path));
  const std::lock_guard lock(mutex_);
  NodeId node = Find(path);
  if (node == kNone && (mode == Mode::kCreate || mode == Mode::kLock)) {
    node = Create(path, /*is_folder=*/false);
  }
  if (node == kNone) return NoSuchPath(path);
  if (mode == Mode::kCreate) Resize(node, 0);
  if (mode == Mode::kLock && std::exchange(nodes_[node].locked, true)) {
    return Error(absl::StatusCode::kFailedPrecondition, "{} is locked", path);
  }
  return std::make_unique<OpenFile>(*this, node, path, mode == Mode::kLock);
}

absl::StatusOr<std::vector<FileSystem::Entry>> MemoryFileSystem::List(const std::string& folder) {
  RETURN_IF_ERROR(Announce("list", folder));
  const std::lock_guard lock(mutex_);
  const NodeId node = Find(folder);
  if (node == kNone) return NoSuchPath(folder);
  std::vector<Entry> entries;
  for (const auto& [name, child] : nodes_[node].entries) {
    entries.push_back({name, nodes_[child].bytes.size()});
  }
  return entries;
}

absl::Status MemoryFileSystem::MakeFolder(const std::string& path) {
  RETURN_IF_ERROR(Announce("make", path));
  const std::lock_guard lock(mutex_);
  CreateFolders(path);
  return absl::OkStatus();
}

absl::Status MemoryFileSystem::Rename(const std::string& from, const std::string& to) {
  RETURN_IF_ERROR(Announce("rename", from));
  const std::lock_guard lock(mutex_);
  if (Find(from) == kNone) return NoSuchPath(from);
  Change({LinkAt(from, kNone), LinkAt(to, Find(from))});
  return absl::OkStatus();
}

absl::Status MemoryFileSystem::Remove(const std::string& path) {
  RETURN_IF_ERROR(Announce("remove", path));
  const std::lock_guard lock(mutex_);
  if (Find(path) != kNone) Unlink(LinkAt(path, Find(path)));
  return absl::OkStatus();
}

absl::Status MemoryFileSystem::SyncFolder(const std::string& path) {
  RETURN_IF_ERROR(Announce("sync", path));
  const std::lock_guard lock(mutex_);
  const NodeId folder = Find(path);
  if (folder == kNone) return NoSuchPath(path);
  for (const FolderChange& change : std::exchange(unsynced_, {})) {
    if (std::ranges::count(change, folder, &Link::folder) > 0) {
      Apply(change, &Node::synced_entries);
    } else {
      unsynced_.push_back(change);
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
