#include "core/store/model_folder.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "core/store/model_file.h"

namespace freshet {
namespace {

using Mode = FileSystem::Mode;

constexpr const char* kUnfinished = "/unfinished";
constexpr uint64_t kGentleBytes = 512 << 10;

std::string SnapshotName(const SnapshotInfo& snapshot) {
  return fmt::format("{:06}-v{}-t{}.snapshot", snapshot.id, snapshot.version,
                     snapshot.unix_seconds);
}

std::string JournalName(uint64_t id) { return fmt::format("{:06}.journal", id); }

std::string DecisionsName(uint64_t id) { return fmt::format("{:06}.decisions", id); }

// Names the file in DATA_LOSS. Other errors already do.
absl::Status NameDamage(const absl::Status& status, const std::string& path) {
  return absl::IsDataLoss(status) ? Annotate(status, path + " is damaged") : status;
}

absl::Status Missing(const std::string& what) {
  return Error(absl::StatusCode::kDataLoss, "{} is missing", what);
}

}  // namespace

std::string ModelFolder::SnapshotPath(const SnapshotInfo& snapshot) const {
  return path_ + "/" + SnapshotName(snapshot);
}

std::string ModelFolder::JournalPath(uint64_t id) const { return path_ + "/" + JournalName(id); }

std::string ModelFolder::DecisionsPath(uint64_t id) const {
  return path_ + "/" + DecisionsName(id);
}

absl::StatusOr<ModelFolder::Listing> ModelFolder::List() const {
  ASSIGN_OR_RETURN(const std::vector<FileSystem::Entry> entries, files_.List(path_));
  Listing listing;
  for (const auto& [name, size] : entries) {
    SnapshotInfo found{.id = 0, .version = 0, .unix_seconds = 0, .bytes = size};
    std::sscanf(name.c_str(), "%" SCNu64 "-v%" SCNu64 "-t%" SCNd64, &found.id, &found.version,
                &found.unix_seconds);
    if (name == SnapshotName(found)) listing.snapshots.push_back(found);
    if (name == JournalName(found.id)) listing.journals.push_back({found.id, size});
    if (name == DecisionsName(found.id)) listing.decisions.push_back(found.id);
  }
  std::ranges::sort(listing.snapshots, std::greater(), &SnapshotInfo::id);
  std::ranges::sort(listing.journals, std::less(), &JournalInfo::id);
  return listing;
}

absl::StatusOr<std::unique_ptr<Model>> ModelFolder::ReadSnapshot(const SnapshotInfo& snapshot,
                                                                 MemoryBudget* budget) const {
  ASSIGN_OR_RETURN(const auto file, files_.Open(SnapshotPath(snapshot), Mode::kRead));
  absl::StatusOr<std::unique_ptr<Model>> model = ReadModelFile(*file, budget);
  RETURN_IF_ERROR(NameDamage(model.status(), SnapshotPath(snapshot)));
  return model;
}

absl::StatusOr<std::unique_ptr<Model>> ModelFolder::Load(MemoryBudget* budget) {
  const std::lock_guard files_lock(files_mutex_);
  ASSIGN_OR_RETURN(Listing listing, List());
  if (listing.snapshots.empty()) {
    const auto used = [](const JournalInfo& journal) {
      return journal.id > 1 || journal.bytes > 0;
    };
    if (std::ranges::none_of(listing.journals, used)) return nullptr;
    return Missing("the snapshot in " + path_);
  }
  const SnapshotInfo& newest = listing.snapshots.front();
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadSnapshot(newest, budget));
  if (std::ranges::count(listing.decisions, newest.id) > 0) {
    RETURN_IF_ERROR(NameDamage(ReadDecisions(newest.id, *model), DecisionsPath(newest.id)));
  }
  RETURN_IF_ERROR(ReplayJournals(newest.id, std::move(listing.journals), *model));
  model->FinishReading();

  const std::lock_guard lock(mutex_);
  before_journal_.snapshot = newest;
  return model;
}

absl::Status ModelFolder::ReadDecisions(uint64_t id, Model& model) const {
  ASSIGN_OR_RETURN(const auto file, files_.Open(DecisionsPath(id), Mode::kRead));
  return ReadDecisionsFile(*file, id, model);
}

absl::Status ModelFolder::WriteDecisions(uint64_t id, const Decisions::Copy& decisions) const {
  ASSIGN_OR_RETURN(const auto file, files_.Open(DecisionsPath(id), Mode::kCreate));
  RETURN_IF_ERROR(WriteDecisionsFile(decisions, id, *file));
  RETURN_IF_ERROR(file->Sync());
  return files_.SyncFolder(path_);
}

absl::Status ModelFolder::ReplayJournals(uint64_t first, std::vector<JournalInfo> journals,
                                         Model& model) {
  std::erase_if(journals, [&](const JournalInfo& journal) { return journal.id < first; });
  if (journals.empty()) return Missing(JournalPath(first));
  if (journals.front().id != first) {
    return Missing(fmt::format("snapshot {} in {}, or else {},", journals.front().id, path_,
                               JournalName(first)));
  }

  std::vector<uint64_t> ends;
  std::string torn;  // The path of a journal with a torn tail, after which none has records.
  for (const JournalInfo& journal : journals) {
    const std::string path = JournalPath(first + ends.size());
    if (journal.id != first + ends.size()) return Missing(path);
    ASSIGN_OR_RETURN(const auto file, files_.Open(path, Mode::kRead));
    const absl::StatusOr<uint64_t> end = ReplayJournal(*file, journal.id, model);
    RETURN_IF_ERROR(NameDamage(end.status(), path));
    if (!torn.empty() && *end > 0) return NameDamage(absl::DataLossError("it is cut short"), torn);
    if (*end < journal.bytes) torn = path;
    ends.push_back(*end);
  }
  if (journal() != nullptr) return absl::OkStatus();  // Reloading: the files are in use.

  // What a killed process wrote may not be on the disk yet, and is about to be built on.
  files_.Remove(path_ + kUnfinished).IgnoreError();
  RETURN_IF_ERROR(files_.SyncFolder(path_));
  uint64_t total = 0;
  for (size_t i = 0; i < journals.size(); ++i) {
    total += ends[i];
    if (journals[i].bytes == 0) continue;
    ASSIGN_OR_RETURN(const auto file, files_.Open(JournalPath(journals[i].id), Mode::kWrite));
    RETURN_IF_ERROR(file->Truncate(ends[i]));
    RETURN_IF_ERROR(file->Sync());
  }
  const uint64_t last = journals.back().id;
  const std::lock_guard lock(mutex_);
  journal_ = std::make_shared<FileJournal>(files_, JournalPath(last), last, ends.back());
  before_journal_.journal_bytes = total - ends.back();
  return absl::OkStatus();
}

absl::Status ModelFolder::Create() {
  RETURN_IF_ERROR(files_.Remove(path_));  // What an interrupted creation left.
  RETURN_IF_ERROR(files_.MakeFolder(path_));
  return files_.SyncFolder(Parent());
}

absl::Status ModelFolder::Remove() {
  if (const auto current = journal()) current->Sync().IgnoreError();  // Closes it.
  return files_.Rename(path_, trash_);
}

absl::Status ModelFolder::Sweep() {
  // Else a power cut could bring the folder back with some of its files gone.
  RETURN_IF_ERROR(files_.SyncFolder(Parent()));
  return files_.Remove(trash_);
}

absl::Status ModelFolder::Save(const Model& model, int64_t unix_seconds, const Sharing& sharing) {
  ASSIGN_OR_RETURN(const Listing listing, List());
  SnapshotInfo snapshot{.id = 1, .version = 0, .unix_seconds = unix_seconds, .bytes = 0};
  if (!listing.snapshots.empty()) snapshot.id = listing.snapshots.front().id + 1;
  if (!listing.journals.empty()) {
    snapshot.id = std::max(snapshot.id, listing.journals.back().id + 1);
  }

  absl::Status status = WriteSnapshot(model, sharing, snapshot);
  if (status.ok()) status = Publish(snapshot);
  if (!status.ok()) files_.Remove(path_ + kUnfinished).IgnoreError();
  return status;
}

absl::Status ModelFolder::WriteSnapshot(const Model& model, const Sharing& sharing,
                                        SnapshotInfo& snapshot) {
  ASSIGN_OR_RETURN(const auto file, files_.Open(path_ + kUnfinished, Mode::kCreate));
  std::optional<ModelFileWriter> writer;
  RETURN_IF_ERROR(sharing.as_learner([&] {
    writer.emplace(model, *file);
    return absl::OkStatus();
  }));
  for (uint64_t synced = 0; writer->Continue();) {
    if (!sharing.rest() || writer->size() < synced + kGentleBytes) continue;
    synced = writer->size();
    RETURN_IF_ERROR(file->Sync());
    file->Uncache();
  }

  // Most of the waiting for the disk is done here, while the learner runs.
  RETURN_IF_ERROR(file->Sync());
  if (const auto current = journal()) current->Sync().IgnoreError();

  Decisions::Copy decisions;
  RETURN_IF_ERROR(sharing.as_learner([&] {
    // Only the last journal with records may have a torn tail.
    if (const auto current = journal(); current != nullptr && current->sync_error().ok()) {
      RETURN_IF_ERROR(current->Sync());
    }
    RETURN_IF_ERROR(writer->Finish());
    snapshot.version = model.version();
    snapshot.bytes = writer->size();
    decisions = model.CopyDecisions();
    return StartJournal(snapshot.id);
  }));
  if (!decisions.empty()) RETURN_IF_ERROR(WriteDecisions(snapshot.id, decisions));
  return file->Sync();
}

absl::Status ModelFolder::StartJournal(uint64_t id) {
  absl::Status status = files_.Open(JournalPath(id), Mode::kCreate).status();
  if (status.ok()) status = files_.SyncFolder(path_);
  if (!status.ok()) {
    files_.Remove(JournalPath(id)).IgnoreError();
    return status;
  }
  const std::lock_guard lock(mutex_);
  if (journal_ != nullptr) before_journal_.journal_bytes += journal_->size();
  journal_ = std::make_shared<FileJournal>(files_, JournalPath(id), id, 0);
  return absl::OkStatus();
}

absl::Status ModelFolder::Publish(const SnapshotInfo& snapshot) {
  const std::lock_guard files_lock(files_mutex_);
  RETURN_IF_ERROR(files_.Rename(path_ + kUnfinished, SnapshotPath(snapshot)));
  if (absl::Status status = files_.SyncFolder(path_); !status.ok()) {
    files_.Remove(SnapshotPath(snapshot)).IgnoreError();
    return status;
  }
  {
    const std::lock_guard lock(mutex_);
    before_journal_ = {0, snapshot};
  }

  // What cannot be removed now goes with the next snapshot.
  const Listing listing = List().value_or(Listing());
  for (const JournalInfo& journal : listing.journals) {
    if (journal.id < snapshot.id) files_.Remove(JournalPath(journal.id)).IgnoreError();
  }
  for (const uint64_t id : listing.decisions) {
    if (id < snapshot.id) files_.Remove(DecisionsPath(id)).IgnoreError();
  }
  const std::vector<bool> kept = ChooseKept(listing.snapshots);
  for (size_t i = 0; i < kept.size(); ++i) {
    if (!kept[i]) files_.Remove(SnapshotPath(listing.snapshots[i])).IgnoreError();
  }
  return absl::OkStatus();
}

std::shared_ptr<Journal> ModelFolder::journal() const {
  const std::lock_guard lock(mutex_);
  return journal_;
}

ModelFolder::Backlog ModelFolder::backlog() const {
  const std::lock_guard lock(mutex_);
  return {before_journal_.journal_bytes + (journal_ != nullptr ? journal_->size() : 0),
          before_journal_.snapshot};
}

absl::StatusOr<std::vector<SnapshotInfo>> ModelFolder::Snapshots() const {
  ASSIGN_OR_RETURN(Listing listing, List());
  return std::move(listing.snapshots);
}

absl::StatusOr<SnapshotInfo> ModelFolder::FindSnapshot(uint64_t id) const {
  ASSIGN_OR_RETURN(const std::vector<SnapshotInfo> snapshots, Snapshots());
  const auto found = std::ranges::find(snapshots, id, &SnapshotInfo::id);
  if (found != snapshots.end()) return *found;
  return NotKept(id);
}

absl::StatusOr<std::unique_ptr<File>> ModelFolder::OpenSnapshot(uint64_t id) const {
  const std::lock_guard files_lock(files_mutex_);
  ASSIGN_OR_RETURN(const SnapshotInfo snapshot, FindSnapshot(id));
  return files_.Open(SnapshotPath(snapshot), Mode::kRead);
}

absl::StatusOr<std::unique_ptr<Model>> ModelFolder::LoadSnapshot(uint64_t id,
                                                                 MemoryBudget* budget) const {
  const std::lock_guard files_lock(files_mutex_);
  ASSIGN_OR_RETURN(const SnapshotInfo snapshot, FindSnapshot(id));
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadSnapshot(snapshot, budget));
  model->FinishReading();
  return model;
}

}  // namespace freshet
