#include "server/cluster/stream_journal.h"

#include <absl/time/clock.h>

#include "core/store/model_file.h"

namespace freshet {
namespace {

// What an entry takes beside its data.
constexpr size_t kEntryBytes = 128;

// Enough for a broker to hand over in good order, but not for an election after it dies.
constexpr auto kPatienceToSend = std::chrono::milliseconds(500);

absl::Status Adrift() {
  return absl::UnavailableError("another node has taken it over, or this one is loading it");
}

}  // namespace

absl::StatusOr<Stored> Stored::Parse(const Broker::Message& message) {
  Stored stored{message.sequence, {}};
  if (!stored.entry.ParseFromArray(message.data.data(), static_cast<int>(message.data.size())) ||
      stored.entry.format() != kFormatVersion) {
    return Error(absl::StatusCode::kDataLoss,
                 "message {} of the journal is not in format {}; if a later release wrote it, "
                 "upgrade",
                 message.sequence, kFormatVersion);
  }
  return stored;
}

absl::Status StreamJournal::Append(Model& model) {
  const int64_t now = absl::ToUnixMicros(absl::Now());
  PiecedFile record(streams_.broker.most_bytes() - kEntryBytes);
  FrameWriter out(record, {0, 0}, 0);
  model.WriteChanges(out);
  RETURN_IF_ERROR(out.Finish());
  for (PiecedFile::Piece& piece : record.TakePieces()) {
    wire::Entry& entry = waiting_.emplace_back();
    entry.set_unix_micros(now);
    entry.set_offset(piece.offset);
    entry.set_data(std::move(piece.bytes));
  }
  waiting_.back().set_last(true);
  return SendPatiently();
}

absl::Status StreamJournal::Mark(wire::Manifest manifest, uint64_t bytes_covered, bool replaces) {
  if (standing_ == Standing::kDamaged && !replaces) return absl::DataLossError("it is damaged");
  RETURN_IF_ERROR(SendPatiently());
  manifest.set_journal_bytes(replaces ? 0 : state_.bytes - bytes_covered);
  if (manifest.journal_bytes() == 0) manifest.set_covers(state_.position);
  wire::Entry& entry = waiting_.emplace_back();
  entry.set_unix_micros(absl::ToUnixMicros(absl::Now()));
  entry.set_replaces(replaces);
  *entry.mutable_manifest() = std::move(manifest);
  absl::Status status = SendPatiently();
  // After a failure, either model may be the one.
  if (replaces) SetStanding(status.ok() ? Standing::kInStep : Standing::kAdrift);
  return status;
}

absl::Status StreamJournal::SendPatiently() {
  const Clock::time_point deadline = Clock::now() + kPatienceToSend;
  absl::Status status = Send();
  while (!status.ok() && !waiting_.empty() && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    status = Send();
  }
  return status;
}

absl::Status StreamJournal::Send() {
  if (adrift()) {
    DropWaiting();
    return Adrift();
  }
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const absl::StatusOr<uint64_t> sequence = SendOne(waiting_.front());
    if (absl::IsAborted(sequence.status())) {
      Abandon();
      DropWaiting();
      return Adrift();
    }
    if (!sequence.ok()) {
      any_waiting_ = streams_.unsettled = true;
      return sequence.status();
    }
    Advance(*sequence, waiting_.front());
    streams_.NoteWritten(*sequence);
  }
  any_waiting_ = false;
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> StreamJournal::SendOne(wire::Entry& entry) {
  entry.set_format(kFormatVersion);
  entry.set_writer(writer_);
  entry.set_previous(state_.position);
  entry.set_manifest_sequence(entry.has_manifest() ? 0 : state_.manifest_sequence);
  absl::StatusOr<uint64_t> sequence =
      streams_.broker.Append(streams_.journals, key_, entry.SerializeAsString(), state_.position);
  if (!absl::IsAborted(sequence.status())) return sequence;

  // What is in the way may be this very entry, from a try that went unanswered.
  ASSIGN_OR_RETURN(const std::optional<Stored> last, Last());
  if (!last.has_value()) return sequence;
  if (last->sequence <= state_.position) {
    return absl::UnavailableError("JetStream's new leader is catching up");
  }
  if (last->entry.writer() == writer_ && last->entry.previous() == state_.position) {
    return last->sequence;
  }
  return sequence;
}

void StreamJournal::Advance(uint64_t sequence, const wire::Entry& entry) {
  if (entry.has_manifest()) partial_ = PiecedFile();
  const std::lock_guard lock(mutex_);
  state_.position = sequence;
  state_.bytes += entry.data().size();
  if (!entry.has_manifest()) return;
  state_.manifest_sequence = sequence;
  state_.manifest = entry.manifest();
  state_.bytes = entry.manifest().journal_bytes();
}

bool StreamJournal::Fits(const Stored& stored) const {
  const wire::Entry& entry = stored.entry;
  return entry.previous() == state_.position &&
         (entry.has_manifest() || entry.offset() == partial_.size());
}

std::optional<PiecedFile> StreamJournal::Take(Stored& stored) {
  ++stint_;
  DropWaiting();  // They were to follow the same entry, and so never can.
  Advance(stored.sequence, stored.entry);
  if (!stored.entry.has_manifest()) partial_.Add(std::move(*stored.entry.mutable_data()));
  if (!stored.entry.last()) return std::nullopt;
  return std::exchange(partial_, PiecedFile());
}

void StreamJournal::Restart(State state) {
  ++stint_;
  standing_ = Standing::kAdrift;
  DropWaiting();
  partial_ = PiecedFile();
  const uint64_t writer = RandomId();
  streams_.ReplaceWriter(std::exchange(writer_, writer), writer);
  const std::lock_guard lock(mutex_);
  state_ = std::move(state);
}

void StreamJournal::SetStanding(Standing standing) {
  standing_ = standing;
  streams_.unsettled = true;
}

void StreamJournal::Abandon() {
  if (!std::ranges::all_of(waiting_, &wire::Entry::has_manifest)) SetStanding(Standing::kAdrift);
}

void StreamJournal::DropWaiting() {
  waiting_.clear();
  any_waiting_ = false;
}

StreamJournal::State StreamJournal::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

uint64_t StreamJournal::position() const {
  const std::lock_guard lock(mutex_);
  return state_.position;
}

absl::StatusOr<std::optional<Stored>> StreamJournal::Last() const {
  ASSIGN_OR_RETURN(const auto message, streams_.broker.Last(streams_.journals, key_));
  if (!message.has_value()) return std::nullopt;
  return Stored::Parse(*message);
}

}  // namespace freshet
