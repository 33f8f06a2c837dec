#include "server/cluster/stream_store.h"

#include "core/store/file_journal.h"
#include "core/store/model_file.h"
#include "core/store/model_name.h"

namespace freshet {
namespace {

SnapshotInfo InfoOf(const wire::Manifest::Snapshot& snapshot) {
  return {snapshot.id(), snapshot.version(), snapshot.unix_seconds(), snapshot.blob().bytes()};
}

std::vector<SnapshotInfo> InfosOf(const wire::Manifest& manifest) {
  std::vector<SnapshotInfo> infos;
  for (const auto& snapshot : manifest.snapshots()) infos.push_back(InfoOf(snapshot));
  return infos;
}

// Adds those of the older manifest's snapshots that are still kept.
void KeepOlder(const wire::Manifest& older, wire::Manifest& manifest) {
  std::vector<SnapshotInfo> infos = InfosOf(older);
  infos.insert(infos.begin(), InfoOf(manifest.snapshots(0)));
  const std::vector<bool> kept = ChooseKept(infos);
  for (int i = 0; i < older.snapshots_size(); ++i) {
    if (kept[i + 1]) *manifest.add_snapshots() = older.snapshots(i);
  }
}

uint64_t ManifestOf(const Stored& stored) {
  return stored.entry.has_manifest() ? stored.sequence : stored.entry.manifest_sequence();
}

}  // namespace

StreamStore::StreamStore(Streams& streams, std::string_view name, DataFolder& scratch)
    : streams_(streams),
      key_(StoredName(name)),
      scratch_(scratch),
      blobs_(streams, key_),
      journal_(std::make_shared<StreamJournal>(streams, key_)) {}

absl::StatusOr<std::unique_ptr<Model>> StreamStore::Load(MemoryBudget* budget) {
  journal_->Restart(journal_->state());  // What it wrote before is now news like any other's.
  ASSIGN_OR_RETURN(const auto last, streams_.broker.Last(streams_.journals, key_));
  RETURN_IF_ERROR(streams_.CheckIdentity());
  if (!last.has_value()) return nullptr;
  const absl::StatusOr<Stored> stored = Stored::Parse(*last);
  if (stored.ok() && stored->entry.manifest().deleted()) return nullptr;
  absl::StatusOr<std::unique_ptr<Model>> model =
      stored.ok() ? Read(*stored, budget) : stored.status();
  if (model.ok()) journal_->SetStanding(StreamJournal::Standing::kInStep);
  if (!absl::IsDataLoss(model.status())) return model;

  if (stored.ok()) {
    ASSIGN_OR_RETURN(const std::optional<Stored> now, journal_->Last());
    if (!now.has_value() || ManifestOf(*now) != ManifestOf(*stored)) {
      return absl::UnavailableError("it was trimmed while this node read it");
    }
  }
  StreamJournal::State state = journal_->state();
  state.position = last->sequence;
  journal_->Restart(std::move(state));
  journal_->SetStanding(StreamJournal::Standing::kDamaged);
  return model;
}

absl::StatusOr<std::unique_ptr<Model>> StreamStore::Read(const Stored& last, MemoryBudget* budget) {
  Stored marked = last;
  if (!last.entry.has_manifest()) {
    ASSIGN_OR_RETURN(
        const Broker::Message message,
        FetchWritten(streams_.broker, streams_.journals, key_, last.entry.manifest_sequence()));
    ASSIGN_OR_RETURN(marked, Stored::Parse(message));
  }
  const wire::Manifest& manifest = marked.entry.manifest();
  if (marked.sequence != ManifestOf(last) || manifest.snapshots().empty())
    return absl::DataLossError("its manifest is missing");
  journal_->Restart({manifest.covers(), marked.sequence, manifest, 0});

  ASSIGN_OR_RETURN(const auto snapshot, Download(manifest.snapshots(0).blob()));
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadModelFile(*snapshot, budget));
  if (manifest.has_decisions()) {
    ASSIGN_OR_RETURN(const auto decisions, Download(manifest.decisions()));
    RETURN_IF_ERROR(ReadDecisionsFile(*decisions, 0, *model));
  }
  if (last.entry.has_manifest() && journal_->Fits(last)) {
    journal_->Take(marked);  // It has learned nothing since, as is so of most of many models.
  } else {
    RETURN_IF_ERROR(Replay(last.sequence, *model));
  }
  model->FinishReading();
  return model;
}

absl::Status StreamStore::Replay(uint64_t end, Model& model) {
  ASSIGN_OR_RETURN(const auto reader,
                   streams_.broker.Read(streams_.journals, key_, journal_->position() + 1));
  while (journal_->position() < end) {
    ASSIGN_OR_RETURN(const auto message, reader->Next(std::chrono::seconds(3)));
    if (!message.has_value())
      return absl::UnavailableError("JetStream stopped sending its journal");
    ASSIGN_OR_RETURN(Stored stored, Stored::Parse(*message));
    if (!journal_->Fits(stored)) {
      return Error(absl::StatusCode::kDataLoss,
                   "entries before message {} of stream {} are missing", stored.sequence,
                   streams_.journals.name);
    }
    if (std::optional<PiecedFile> record = journal_->Take(stored)) {
      RETURN_IF_ERROR(Apply(*std::move(record), model));
    }
  }
  return absl::OkStatus();
}

absl::Status StreamStore::Apply(PiecedFile record, Model& model) {
  ASSIGN_OR_RETURN(const uint64_t end, ReplayJournal(record, 0, model));
  return end == record.size() ? absl::OkStatus() : absl::DataLossError("a record is altered");
}

absl::Status StreamStore::Create() {
  RETURN_IF_ERROR(streams_.loss());
  ASSIGN_OR_RETURN(const std::optional<Stored> last, journal_->Last());
  if (last.has_value() && !last->entry.manifest().deleted()) {
    return absl::AlreadyExistsError(
        "another node has just created a model of that name; update it, or choose another name");
  }
  journal_->Restart({last.has_value() ? last->sequence : 0, 0, {}, 0});
  journal_->SetStanding(StreamJournal::Standing::kInStep);
  return absl::OkStatus();
}

absl::Status StreamStore::Write(const Model& model, int64_t unix_seconds, const Sharing& sharing,
                                bool replaces) {
  ASSIGN_OR_RETURN(const std::unique_ptr<File> file, scratch_.OpenScratch());
  const uint64_t stint = journal_->stint();
  const auto as_learner = [&](const std::function<absl::Status()>& step) {
    return sharing.as_learner([&] {
      RETURN_IF_ERROR(journal_->Probe());  // The model must not be ahead of the journal.
      if (journal_->stint() == stint) return step();
      return absl::UnavailableError("another node learned the model meanwhile; try again");
    });
  };
  std::optional<ModelFileWriter> writer;
  RETURN_IF_ERROR(as_learner([&] {
    writer.emplace(model, *file);
    return absl::OkStatus();
  }));
  while (writer->Continue()) sharing.rest();

  wire::Manifest manifest;
  wire::Manifest::Snapshot& snapshot = *manifest.add_snapshots();
  StreamJournal::State cut;
  Decisions::Copy decisions;
  RETURN_IF_ERROR(as_learner([&] {
    cut = journal_->state();
    snapshot.set_version(model.version());
    decisions = model.CopyDecisions();
    return writer->Finish();
  }));

  uint64_t through = 0;
  ASSIGN_OR_RETURN(*snapshot.mutable_blob(), blobs_.Upload(*file, sharing.rest, through));
  if (!decisions.empty()) {
    RETURN_IF_ERROR(file->Truncate(0));
    RETURN_IF_ERROR(WriteDecisionsFile(decisions, 0, *file));
    ASSIGN_OR_RETURN(*manifest.mutable_decisions(), blobs_.Upload(*file, sharing.rest, through));
  }
  snapshot.set_id(cut.manifest.snapshots().empty() ? 1 : cut.manifest.snapshots(0).id() + 1);
  snapshot.set_unix_seconds(unix_seconds);
  KeepOlder(cut.manifest, manifest);
  manifest.set_covers(cut.position);
  manifest.set_blobs_through(through);
  return as_learner([&] { return journal_->Mark(manifest, cut.bytes, replaces); });
}

absl::Status StreamStore::Restate() {
  RETURN_IF_ERROR(journal_->Probe());
  return journal_->Mark(journal_->state().manifest, 0, /*replaces=*/false);
}

absl::Status StreamStore::Remove() {
  if (journal_->position() == 0) return absl::NotFoundError("the model was never stored");
  wire::Manifest none;
  none.set_deleted(true);
  ASSIGN_OR_RETURN(const uint64_t through, streams_.broker.LastSequence(streams_.snapshots));
  none.set_blobs_through(through);
  return journal_->Mark(none, 0, /*replaces=*/true);
}

// The journal goes later, once every node has had time to read its end.
absl::Status StreamStore::Sweep() {
  blobs_.Trim(journal_->state().manifest, [] { return true; }).IgnoreError();
  return absl::OkStatus();
}

ModelStore::Backlog StreamStore::backlog() const {
  const StreamJournal::State state = journal_->state();
  const auto& snapshots = state.manifest.snapshots();
  return {state.bytes, snapshots.empty() ? SnapshotInfo() : InfoOf(snapshots[0])};
}

absl::StatusOr<std::vector<SnapshotInfo>> StreamStore::Snapshots() const {
  return InfosOf(journal_->state().manifest);
}

absl::StatusOr<std::unique_ptr<File>> StreamStore::Download(const wire::Blob& blob) const {
  ASSIGN_OR_RETURN(std::unique_ptr<File> file, scratch_.OpenScratch());
  RETURN_IF_ERROR(blobs_.Download(blob, *file));
  return file;
}

absl::StatusOr<std::unique_ptr<File>> StreamStore::OpenSnapshot(uint64_t id) const {
  const wire::Manifest manifest = journal_->state().manifest;
  for (const auto& snapshot : manifest.snapshots()) {
    if (snapshot.id() == id) return Download(snapshot.blob());
  }
  return NotKept(id);
}

absl::StatusOr<std::unique_ptr<Model>> StreamStore::LoadSnapshot(uint64_t id,
                                                                 MemoryBudget* budget) const {
  ASSIGN_OR_RETURN(const std::unique_ptr<File> file, OpenSnapshot(id));
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadModelFile(*file, budget));
  model->FinishReading();
  return model;
}

}  // namespace freshet
