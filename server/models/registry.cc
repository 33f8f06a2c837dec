#include "server/models/registry.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/store/model_file.h"

namespace freshet {
namespace {

constexpr std::string_view kDefault = "default";
constexpr std::string_view kScratchSuffix = ".freshet-scratch";
constexpr size_t kMaxModelNameBytes = 100;
constexpr auto kRoundInterval = std::chrono::milliseconds(200);

// Syncing more journals than this one by one could take over a second.
constexpr size_t kManyJournals = 32;

std::string_view OrDefault(std::string_view name) { return name.empty() ? kDefault : name; }

absl::Status CheckName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxModelNameBytes && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "{} cannot name a model; use 1 to {} letters, digits, \"_\", \"-\" or \".\", starting with a "
      "letter or digit",
      Quoted(name), kMaxModelNameBytes);
}

// A model's folder is its name in hexadecimal, so no name can act as a path.
std::string FolderName(std::string_view name) {
  return absl::BytesToHexString({name.data(), name.size()});
}

}  // namespace

Registry::Registry(const RegistryOptions& options)
    : home_{options, MemoryBudget(options.max_memory_bytes),
            ThreadPool("learner", std::max(4U, std::thread::hardware_concurrency()))},
      files_(*options.files),
      models_path_(options.data_dir + "/models"),
      scratch_path_(options.data_dir + "/scratch"),
      background_("storage", options.background ? 3 : 0) {}

Registry::~Registry() {
  stopping_ = true;
  background_.Stop();
  home_.learners.Stop();
}

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(const RegistryOptions& options) {
  std::unique_ptr<Registry> registry(new Registry(options));
  RETURN_IF_ERROR(registry->LoadAll());
  registry->Repeat(&Registry::SyncJournals);
  registry->Repeat(&Registry::Tick);
  registry->Repeat(&Registry::Maintain);
  return registry;
}

absl::Status Registry::LoadAll() {
  const std::string& root = home_.options.data_dir;
  RETURN_IF_ERROR(files_.MakeFolder(root));
  auto lock = files_.Open(root + "/lock", FileSystem::Mode::kLock);
  if (absl::IsFailedPrecondition(lock.status())) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "another server is using {}; stop it, or choose another --data-dir", root);
  }
  ASSIGN_OR_RETURN(lock_file_, std::move(lock));
  RETURN_IF_ERROR(files_.MakeFolder(models_path_));
  RETURN_IF_ERROR(files_.MakeFolder(scratch_path_));
  RETURN_IF_ERROR(files_.SyncFolder(root));
  files_.SyncFolder(root + "/..").IgnoreError();  // The parent may not be ours to read.

  RETURN_IF_ERROR(files_.SyncFolder(models_path_));  // A deletion may not be on the disk yet.
  ASSIGN_OR_RETURN(const auto leftovers, files_.List(scratch_path_));
  for (const FileSystem::Entry& entry : leftovers) {
    if (entry.name.ends_with(kScratchSuffix)) {
      RETURN_IF_ERROR(files_.Remove(scratch_path_ + "/" + entry.name));
    }
  }
  ASSIGN_OR_RETURN(const auto folders, files_.List(models_path_));
  for (const FileSystem::Entry& folder : folders) {
    const std::string name = absl::HexStringToBytes(folder.name);
    if (FolderName(name) != folder.name || !CheckName(name).ok()) continue;
    auto model = std::make_shared<LiveModel>(home_, name, models_path_ + "/" + folder.name);
    if (model->Load().value_or(true)) models_.emplace(name, std::move(model));
  }
  return EnsureDefault();
}

absl::Status Registry::EnsureDefault() {
  return models_.contains(kDefault) ? absl::OkStatus() : AddEmpty(kDefault, {}).status();
}

void Registry::Repeat(void (Registry::*round)()) {
  background_.PostAt(ThreadPool::Time::clock::now() + kRoundInterval, [this, round] {
    (this->*round)();
    Repeat(round);
  });
}

void Registry::SyncJournals() {
  std::vector<std::shared_ptr<LiveModel>> models = List();
  std::erase_if(models, [](const auto& model) { return !model->NeedsSync(); });
  if (models.size() > kManyJournals) files_.FlushVolume(models_path_);
  for (const auto& model : models) model->Sync();
}

void Registry::Tick() {
  for (const auto& model : List()) model->Tick();
}

void Registry::Maintain() {
  if (!Find(kDefault).ok()) {  // The disk failed as it was being deleted.
    const std::lock_guard lock(admin_mutex_);
    EnsureDefault().IgnoreError();
  }
  for (const auto& model : List()) {
    if (!stopping_) model->Maintain();
  }
}

absl::Status Registry::SaveAll() {
  std::vector<std::shared_ptr<LiveModel>> models = List();
  std::erase_if(models, [](const auto& model) { return !model->Current().ok(); });
  SyncJournals();
  std::vector<bool> journaled;
  journaled.reserve(models.size());
  for (const auto& model : models) journaled.push_back(model->Flush().ok());

  absl::Status first_loss;
  for (size_t i = 0; i < models.size(); ++i) {
    const absl::Status status = models[i]->Save();
    if (status.ok()) continue;
    spdlog::warn("no snapshot of model {}: {}", Quoted(models[i]->name()), Message(status));
    if (!journaled[i]) first_loss.Update(status);
  }
  return first_loss;
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::Find(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  if (const auto found = models_.find(OrDefault(name)); found != models_.end()) {
    return found->second;
  }
  return Error(absl::StatusCode::kNotFound,
               "there is no model {}; check the name, or create it (freshet model create)",
               Quoted(OrDefault(name)));
}

std::vector<std::shared_ptr<LiveModel>> Registry::List(std::string_view after, size_t most) const {
  const std::shared_lock lock(mutex_);
  std::vector<std::shared_ptr<LiveModel>> models;
  for (auto at = models_.upper_bound(after); at != models_.end() && models.size() < most; ++at) {
    models.push_back(at->second);
  }
  return models;
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::Create(std::string_view name,
                                                            const v1::ModelConfig& config) {
  name = OrDefault(name);
  RETURN_IF_ERROR(CheckName(name));
  const std::lock_guard lock(admin_mutex_);
  if (Find(name).ok()) {
    return Error(absl::StatusCode::kAlreadyExists,
                 "model {} exists; update it, or choose another name", Quoted(name));
  }
  RETURN_IF_ERROR(CheckRoom(name, 0));
  if (config.shadow_of().empty()) return AddEmpty(name, config);
  ASSIGN_OR_RETURN(const v1::ModelConfig of_shadow, ShadowConfig(config));
  return AddEmpty(name, of_shadow);
}

absl::Status Registry::CheckRoom(std::string_view name, uint64_t bytes) const {
  if (const auto replaced = Find(name); replaced.ok()) {
    return home_.CheckRoom(bytes, (*replaced)->memory_bytes());
  }
  if (models_.size() >= home_.options.max_models) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "the server has its limit of {} models; delete one, or raise --max-models",
                 home_.options.max_models);
  }
  return home_.CheckRoom(bytes, 0);
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::AddEmpty(std::string_view name,
                                                              const v1::ModelConfig& config) {
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Model::Create(config, &home_.budget));
  return Add(name, std::move(model));
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::Add(std::string_view name,
                                                         std::unique_ptr<Model> model) {
  const std::string path = models_path_ + "/" + FolderName(name);
  auto live = std::make_shared<LiveModel>(home_, std::string(name), path);
  absl::Status status = files_.Remove(path);  // What an interrupted creation left.
  if (status.ok()) status = files_.MakeFolder(path);
  if (status.ok()) status = files_.SyncFolder(models_path_);
  if (status.ok()) status = live->Replace(std::move(model));
  if (!status.ok()) {
    const std::string trash = ScratchPath();
    if (files_.Rename(path, trash).ok()) EmptyTrash(trash).IgnoreError();
    return status;
  }
  const std::lock_guard lock(mutex_);
  return models_[std::string(name)] = live;
}

std::string Registry::ScratchPath() {
  return fmt::format("{}/{}{}", scratch_path_, ++scratch_count_, kScratchSuffix);
}

absl::Status Registry::EmptyTrash(const std::string& trash) {
  // Else a power cut could bring the folder back with some of its files gone.
  RETURN_IF_ERROR(files_.SyncFolder(models_path_));
  return files_.Remove(trash);
}

absl::Status Registry::Delete(std::string_view name) {
  const std::lock_guard lock(admin_mutex_);
  return DeleteLocked(name);
}

absl::Status Registry::DeleteLocked(std::string_view name) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> model, Find(name));
  const std::string trash = ScratchPath();
  RETURN_IF_ERROR(model->Delete(trash));
  absl::Status status = EmptyTrash(trash);
  if (model->name() == kDefault) {
    const absl::Status renewed = AddEmpty(kDefault, {}).status();
    if (renewed.ok()) return status;
    status.Update(renewed);
  }
  const std::lock_guard map_lock(mutex_);
  models_.erase(model->name());
  return status;
}

absl::Status Registry::Upload::Append(std::string_view bytes) {
  if (size_ + bytes.size() > most_bytes_) {
    return InvalidArgument("the file is too large for the server's memory cap; raise --max-memory");
  }
  return file_->Write(std::exchange(size_, size_ + bytes.size()), bytes);
}

absl::Status Registry::CheckImport(std::string_view name, bool replace) const {
  RETURN_IF_ERROR(CheckName(name));
  const auto existing = Find(name);
  if (replace || !existing.ok()) return absl::OkStatus();
  if (const auto model = (*existing)->Current(); model.ok() && !(*model)->has_learned()) {
    return absl::OkStatus();
  }
  return Error(
      absl::StatusCode::kAlreadyExists,
      "model {} exists and has learned events; choose another name, or set `replace` (--replace)",
      Quoted(name));
}

absl::StatusOr<std::unique_ptr<Registry::Upload>> Registry::StartUpload(std::string_view name,
                                                                        bool replace) {
  RETURN_IF_ERROR(CheckImport(OrDefault(name), replace));
  const std::string path = ScratchPath();
  ASSIGN_OR_RETURN(std::unique_ptr<File> file, files_.Open(path, FileSystem::Mode::kCreate));
  return std::make_unique<Upload>(files_, path, std::move(file), home_.budget.limit());
}

absl::StatusOr<std::shared_ptr<LiveModel>> Registry::Import(std::string_view name, bool replace,
                                                            Upload& upload) {
  name = OrDefault(name);
  const std::lock_guard lock(admin_mutex_);
  // A model takes about as much memory as its file, so reading a large one could be fatal.
  RETURN_IF_ERROR(CheckRoom(name, upload.size_));
  absl::StatusOr<std::unique_ptr<Model>> model = ReadModelFile(*upload.file_, &home_.budget);
  if (absl::IsDataLoss(model.status())) {
    return InvalidArgument("the file cannot be imported: {}; export it again",
                           Message(model.status()));
  }
  RETURN_IF_ERROR(model.status());
  (*model)->FinishReading();
  if (!(*model)->Summarise().config.shadow_of().empty()) {  // Its source may be another's here.
    RETURN_IF_ERROR((*model)->Update({}, {"shadow_of"}));
  }

  RETURN_IF_ERROR(CheckImport(name, replace));
  RETURN_IF_ERROR(CheckRoom(name, 0));
  absl::StatusOr<std::shared_ptr<LiveModel>> existing = Find(name);
  if (!existing.ok()) return Add(name, *std::move(model));
  RETURN_IF_ERROR((*existing)->Replace(*std::move(model)));
  return existing;
}

}  // namespace freshet
