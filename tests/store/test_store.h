#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/models/registry.h"
#include "tests/store/memory_file_system.h"
#include "tests/store/samples.h"

namespace freshet {

inline constexpr int64_t kHour = 3600, kDay = 24 * kHour;

// Sweeps try one case in this many. ThreadSanitizer is slow, and gains little from more.
#ifdef FRESHET_THREAD_SANITIZER
inline constexpr int kStride = 7;
#else
inline constexpr int kStride = 1;
#endif

// Where "default" keeps its files.
inline const std::string kDefaultFolder = "/data/models/64656661756c74";

// A Registry in "/data" of a file system in memory, with a clock that only the test moves and no
// background work. Calls that name no model are for "default".
class TestStore {
 public:
  explicit TestStore(Durability durability = Durability::kJournal);

  // Opens what a crash left.
  explicit TestStore(std::unique_ptr<MemoryFileSystem> left);

  // Stops as a kill would, and opens the folder again with `options`.
  void Restart();
  void Restart(std::unique_ptr<MemoryFileSystem> left);

  // Lets time pass, and does a round of the background work.
  void Wait(int64_t seconds);

  Registry& registry() { return *registry_; }
  std::shared_ptr<LiveModel> live(std::string_view name = "") {
    return Must(registry_->Find(name));
  }
  std::shared_ptr<const Model> model(std::string_view name = "") {
    return Must(live(name)->Current());
  }

  // Returns once the events are acknowledged. May be called from many threads.
  absl::StatusOr<Model::Learned> Learn(const Events& events, std::string_view name = "",
                                       std::span<double> probabilities = {});
  absl::StatusOr<Model::Learned> LearnBatch(const Batch& batch, std::string_view name = "",
                                            std::span<double> probabilities = {});

  absl::StatusOr<std::string> Export(std::string_view name = "");
  absl::Status Import(std::string_view file, std::string_view name = "", bool replace = true);

  // The newest kept snapshot of this version.
  absl::Status RollbackTo(uint64_t version, std::string_view name = "");

  // Each model's fingerprint, or why it has none.
  using State = std::map<std::string, std::string>;
  State state();

  // Those of "default" whose names end like this, in order of number.
  std::vector<std::string> Paths(std::string_view suffix) const;

  std::unique_ptr<MemoryFileSystem> files;
  RegistryOptions options;
  std::atomic<int64_t> now = 20'000 * kDay;

 private:
  std::unique_ptr<Registry> registry_;
};

}  // namespace freshet
