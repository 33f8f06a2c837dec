#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "server/models/cluster.h"
#include "server/models/live_model.h"
#include "server/models/options.h"

namespace freshet {

// A server's models, by name. An empty name means "default". Thread-safe; only Find and List never
// wait for storage.
class Registry {
 public:
  // A model file on its way in. Dropping it removes what has arrived.
  class Upload {
   public:
    Upload(std::unique_ptr<File> file, uint64_t most_bytes)
        : file_(std::move(file)), most_bytes_(most_bytes) {}

    absl::Status Append(std::string_view bytes);
    File& file() { return *file_; }

   private:
    friend class Registry;

    const std::unique_ptr<File> file_;
    const uint64_t most_bytes_;
    uint64_t size_ = 0;
  };

  // Locks the folder and loads its models. One that is damaged is logged and stays listed,
  // refusing calls with the name of the file at fault. In a cluster it starts with none.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(const RegistryOptions& options);

  // Stops without saving, as a crash would. Every write must have been acknowledged, and no model
  // may be in use.
  ~Registry();

  absl::StatusOr<std::shared_ptr<LiveModel>> Find(std::string_view name) const;

  // Up to `most` models whose names come after `after`, in order.
  std::vector<std::shared_ptr<LiveModel>> List(std::string_view after = "",
                                               size_t most = SIZE_MAX) const;

  absl::StatusOr<std::shared_ptr<LiveModel>> Create(std::string_view name,
                                                    const v1::ModelConfig& config);
  absl::Status Delete(std::string_view name);

  // In registry_shadows.cc. Promote returns the source, which is then what the shadow was.
  absl::StatusOr<std::shared_ptr<LiveModel>> FindShadow(std::string_view name) const;
  absl::StatusOr<std::shared_ptr<LiveModel>> Promote(std::string_view name);

  // Fails at once where Import would for the name.
  absl::StatusOr<std::unique_ptr<Upload>> StartUpload(std::string_view name, bool replace);
  absl::StatusOr<std::shared_ptr<LiveModel>> Import(std::string_view name, bool replace,
                                                    Upload& upload);

  // Syncs and then snapshots every model that has changed. Returns the first failure that may
  // have lost something.
  absl::Status SaveAll();

  // Null on a server that stands alone.
  Cluster* cluster() const { return home_.options.cluster; }

  // For the cluster, as models come and go on other nodes. Adopt finds a model, or lists one that
  // is not learning and has yet to be loaded. SetListed leaves another of that name as it is.
  std::shared_ptr<LiveModel> Adopt(std::string_view name);
  void SetListed(const std::shared_ptr<LiveModel>& model, bool listed);
  absl::Status EnsureDefault();
  bool IsOverCap() const { return home_.budget.used() > home_.budget.limit(); }

  // One round of the background work.
  void SyncJournals();
  void Tick();
  void Maintain();

 private:
  Registry(const RegistryOptions& options, std::unique_ptr<DataFolder> folder);

  absl::Status LoadAll();
  void Repeat(void (Registry::*round)());
  std::shared_ptr<LiveModel> Make(std::string_view name);
  absl::Status CheckImport(std::string_view name, bool replace) const;
  absl::Status CheckRoom(std::string_view name, uint64_t bytes) const;
  absl::Status DeleteLocked(std::string_view name);
  absl::StatusOr<v1::ModelConfig> ShadowConfig(const v1::ModelConfig& given) const;
  absl::StatusOr<std::shared_ptr<LiveModel>> Add(std::string_view name,
                                                 std::unique_ptr<Model> model);
  absl::StatusOr<std::shared_ptr<LiveModel>> AddEmpty(std::string_view name,
                                                      const v1::ModelConfig& config);

  LiveModel::Home home_;

  std::mutex admin_mutex_;  // One Create, Import or Delete at a time.
  mutable std::shared_mutex mutex_;
  std::map<std::string, std::shared_ptr<LiveModel>, std::less<>> models_;

  std::atomic<bool> stopping_ = false;
  ThreadPool background_;
};

}  // namespace freshet
