#include "tests/store/test_store.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

// Debian's Abseil is not built for ThreadSanitizer, which so misses how an error is shared safely.
extern "C" const char* __tsan_default_suppressions() { return "race:absl::*::Status::Unref"; }

namespace freshet {

TestStore::TestStore(Durability durability) {
  options.durability = durability;
  options.background = false;
  Restart(std::make_unique<MemoryFileSystem>());
}

TestStore::TestStore(std::unique_ptr<MemoryFileSystem> left) {
  options.background = false;
  Restart(std::move(left));
}

void TestStore::Restart() { Restart(files->AfterKill()); }

void TestStore::Restart(std::unique_ptr<MemoryFileSystem> left) {
  spdlog::set_level(spdlog::level::off);
  registry_.reset();
  files = std::move(left);
  options.data_dir = "/data";
  options.files = files.get();
  options.unix_seconds = [this] { return now.load(); };
  options.steady_milliseconds = [this] { return now * 1000; };
  registry_ = Must(Registry::Open(options));
}

void TestStore::Wait(int64_t seconds) {
  now += seconds;
  registry_->Tick();
  for (const auto& model : registry_->List()) {
    const auto current = model->Current();
    if (current.ok() && (*current)->decision_counts().tracked() > 0) model->Flush().IgnoreError();
  }
  registry_->SyncJournals();
  registry_->Maintain();
}

absl::StatusOr<Model::Learned> TestStore::Learn(const Events& events, std::string_view name,
                                                std::span<double> probabilities) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, registry_->Find(name));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, live->Current());
  return LearnBatch(MakeBatch(*model, events), name, probabilities);
}

absl::StatusOr<Model::Learned> TestStore::LearnBatch(const Batch& batch, std::string_view name,
                                                     std::span<double> probabilities) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> live, registry_->Find(name));
  const auto result = std::make_shared<std::promise<absl::StatusOr<Model::Learned>>>();
  LiveModel::Write write;
  write.batch = &batch;
  write.probabilities = probabilities;
  write.done = [result](const auto& learned) { result->set_value(learned); };
  live->Observe(std::move(write));
  return result->get_future().get();
}

absl::StatusOr<std::string> TestStore::Export(std::string_view name) {
  ASSIGN_OR_RETURN(const std::unique_ptr<File> file, live(name)->Export());
  std::string bytes;
  std::string buffer(1 << 16, '\0');
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view chunk, file->Read(bytes.size(), buffer));
    if (chunk.empty()) return bytes;
    bytes += chunk;
  }
}

absl::Status TestStore::Import(std::string_view file, std::string_view name, bool replace) {
  ASSIGN_OR_RETURN(const auto upload, registry_->StartUpload(name, replace));
  RETURN_IF_ERROR(upload->Append(file));
  return registry_->Import(name, replace, *upload).status();
}

absl::Status TestStore::RollbackTo(uint64_t version, std::string_view name) {
  ASSIGN_OR_RETURN(const std::vector<SnapshotInfo> kept, live(name)->Snapshots());
  const auto found = std::ranges::find(kept, version, &SnapshotInfo::version);
  return live(name)->Rollback(found == kept.end() ? 0 : found->id);
}

TestStore::State TestStore::state() {
  State state;
  for (const auto& live : registry_->List()) {
    const auto model = live->Current();
    state[live->name()] = model.ok()
                              ? fmt::format("v{} {}", (*model)->version(), Fingerprint(**model))
                              : model.status().ToString();
  }
  return state;
}

std::vector<std::string> TestStore::Paths(std::string_view suffix) const {
  std::vector<std::string> paths;
  for (const auto& [path, bytes] : files->Contents()) {
    if (path.starts_with(kDefaultFolder) && path.ends_with(suffix)) paths.push_back(path);
  }
  return paths;
}

}  // namespace freshet
