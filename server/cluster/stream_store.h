#pragma once

#include "core/store/model_store.h"
#include "server/cluster/blobs.h"
#include "server/cluster/stream_journal.h"

namespace freshet {

// One model in JetStream: the files that a folder would hold are blobs, and the journal's latest
// manifest names them. Every change is an entry of the journal, so only one node can make it.
class StreamStore : public ModelStore {
 public:
  StreamStore(Streams& streams, std::string_view name, DataFolder& scratch);

  // After DATA_LOSS, Replace and Remove still work.
  absl::StatusOr<std::unique_ptr<Model>> Load(MemoryBudget* budget) override;

  absl::Status Create() override;
  absl::Status Save(const Model& model, int64_t unix_seconds, const Sharing& sharing) override {
    return Write(model, unix_seconds, sharing, /*replaces=*/false);
  }
  absl::Status Replace(const Model& model, int64_t unix_seconds) override {
    return Write(model, unix_seconds, {}, /*replaces=*/true);
  }
  absl::Status Remove() override;
  absl::Status Sweep() override;
  std::shared_ptr<Journal> journal() const override { return journal_; }
  Backlog backlog() const override;
  absl::StatusOr<std::vector<SnapshotInfo>> Snapshots() const override;
  absl::StatusOr<std::unique_ptr<File>> OpenSnapshot(uint64_t id) const override;
  absl::StatusOr<std::unique_ptr<Model>> LoadSnapshot(uint64_t id,
                                                      MemoryBudget* budget) const override;
  std::string_view advice() const override {
    return "see that NATS is up and has room (max_file_store), and that this node's --data-dir has";
  }

  StreamJournal& entries() const { return *journal_; }

  // For the learner: writes the manifest again. Any other node that was writing is refused from
  // then on; and where the journal has no records, nothing before this entry is needed.
  absl::Status Restate();

  // Gives a model a record that StreamJournal::Take returned.
  static absl::Status Apply(PiecedFile record, Model& model);

 private:
  absl::StatusOr<std::unique_ptr<Model>> Read(const Stored& last, MemoryBudget* budget);
  absl::Status Replay(uint64_t end, Model& model);
  absl::StatusOr<std::unique_ptr<File>> Download(const wire::Blob& blob) const;
  absl::Status Write(const Model& model, int64_t unix_seconds, const Sharing& sharing,
                     bool replaces);

  Streams& streams_;
  const std::string key_;
  DataFolder& scratch_;
  const Blobs blobs_;
  const std::shared_ptr<StreamJournal> journal_;
};

}  // namespace freshet
