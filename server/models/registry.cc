#include "server/models/registry.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/store/model_file.h"
#include "core/store/model_name.h"

namespace freshet {
namespace {

constexpr auto kRoundInterval = std::chrono::milliseconds(200);

// Syncing more journals than this one by one could take over a second.
constexpr size_t kManyJournals = 32;

// In a cluster a learner spends most of its time waiting for the broker.
constexpr unsigned kLeastLearners = 4, kLeastLearnersInCluster = 64;

size_t LearnerThreads(const RegistryOptions& options) {
  return std::max(options.cluster != nullptr ? kLeastLearnersInCluster : kLeastLearners,
                  std::thread::hardware_concurrency());
}

}  // namespace

Registry::Registry(const RegistryOptions& options, std::unique_ptr<DataFolder> folder)
    : home_{options, std::move(folder), MemoryBudget(options.max_memory_bytes),
            ThreadPool("learner", LearnerThreads(options))},
      background_("storage", options.background ? 3 : 0) {}

Registry::~Registry() {
  stopping_ = true;
  background_.Stop();
  home_.learners.Stop();
}

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(const RegistryOptions& options) {
  ASSIGN_OR_RETURN(auto folder, DataFolder::Open(*options.files, options.data_dir));
  std::unique_ptr<Registry> registry(new Registry(options, std::move(folder)));
  RETURN_IF_ERROR(registry->LoadAll());
  registry->Repeat(&Registry::SyncJournals);
  registry->Repeat(&Registry::Tick);
  registry->Repeat(&Registry::Maintain);
  return registry;
}

absl::Status Registry::LoadAll() {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, home_.folder->ModelNames());
  if (cluster() != nullptr) {
    if (!names.empty()) {
      spdlog::warn("a cluster does not serve the models in {}; move them in by export and import",
                   home_.options.data_dir);
    }
    return absl::OkStatus();
  }
  for (const std::string& name : names) {
    auto model = Make(name);
    if (model->Load().value_or(true)) models_.emplace(name, std::move(model));
  }
  return EnsureDefault();
}

std::shared_ptr<LiveModel> Registry::Make(std::string_view name) {
  return std::make_shared<LiveModel>(
      home_, std::string(name),
      cluster() != nullptr ? cluster()->StoreOf(name, *home_.folder) : home_.folder->StoreOf(name));
}

absl::Status Registry::EnsureDefault() {
  if (Find(kDefaultModel).ok()) return absl::OkStatus();
  const std::lock_guard lock(admin_mutex_);
  return Find(kDefaultModel).ok() ? absl::OkStatus() : AddEmpty(kDefaultModel, {}).status();
}

std::shared_ptr<LiveModel> Registry::Adopt(std::string_view name) {
  if (auto found = Find(name); found.ok()) return *std::move(found);
  const std::shared_ptr<LiveModel> model = Make(name);
  model->SetLearning(false);
  const std::lock_guard lock(mutex_);
  return models_.emplace(name, model).first->second;
}

void Registry::SetListed(const std::shared_ptr<LiveModel>& model, bool listed) {
  const std::lock_guard lock(mutex_);
  const auto place = models_.emplace(model->name(), model).first;
  if (!listed && place->second == model) models_.erase(place);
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
  if (models.size() > kManyJournals) home_.folder->Flush();
  for (const auto& model : models) model->Sync();
}

void Registry::Tick() {
  for (const auto& model : List()) model->Tick();
}

void Registry::Maintain() {
  // The disk may have failed as it was being deleted.
  if (cluster() == nullptr) EnsureDefault().IgnoreError();
  for (const auto& model : List()) {
    if (!stopping_) model->Maintain();
  }
}

absl::Status Registry::SaveAll() {
  std::vector<std::shared_ptr<LiveModel>> models = List();
  std::erase_if(models,
                [](const auto& model) { return !model->Current().ok() || !model->learning(); });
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
  RETURN_IF_ERROR(CheckModelName(name));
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
  if (const std::shared_lock lock(mutex_); models_.size() >= home_.options.max_models) {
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
  const std::shared_ptr<LiveModel> live = Make(name);
  ModelStore& store = live->store();
  absl::Status status = store.Create();
  if (status.ok()) status = live->Replace(std::move(model));
  if (!status.ok()) {
    if (store.Remove().ok()) store.Sweep().IgnoreError();
    return status;
  }
  const std::lock_guard lock(mutex_);
  return models_[std::string(name)] = live;
}

absl::Status Registry::Delete(std::string_view name) {
  const std::lock_guard lock(admin_mutex_);
  return DeleteLocked(name);
}

absl::Status Registry::DeleteLocked(std::string_view name) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> model, Find(name));
  RETURN_IF_ERROR(model->Delete());
  absl::Status status = model->store().Sweep();
  if (model->name() == kDefaultModel) {
    const absl::Status renewed = AddEmpty(kDefaultModel, {}).status();
    if (renewed.ok()) return status;
    status.Update(renewed);
  }
  SetListed(model, false);
  return status;
}

absl::Status Registry::Upload::Append(std::string_view bytes) {
  if (size_ + bytes.size() > most_bytes_) {
    return InvalidArgument("the file is too large for the server's memory cap; raise --max-memory");
  }
  return file_->Write(std::exchange(size_, size_ + bytes.size()), bytes);
}

absl::Status Registry::CheckImport(std::string_view name, bool replace) const {
  RETURN_IF_ERROR(CheckModelName(name));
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
  ASSIGN_OR_RETURN(std::unique_ptr<File> file, home_.folder->OpenScratch());
  return std::make_unique<Upload>(std::move(file), home_.budget.limit());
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
