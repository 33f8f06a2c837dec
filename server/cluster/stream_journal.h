#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "core/store/journal.h"
#include "core/store/pieced_file.h"
#include "server/cluster/messages.pb.h"
#include "server/cluster/streams.h"

namespace freshet {

// An entry and where it lies in the stream.
struct Stored {
  static absl::StatusOr<Stored> Parse(const Broker::Message& message);

  uint64_t sequence = 0;
  wire::Entry entry;
};

// A model's journal as the entries on one subject, and how far this node has got in them.
//
// Each entry is accepted only if it follows the one that its writer had got to. So of two nodes
// that both think that they learn the model, one is refused, whatever the leases say. It is then
// adrift: it writes no more until it has loaded the model again.
//
// For the model's learner, but the const methods are for any thread.
class StreamJournal final : public Journal {
 public:
  enum class Standing {
    kAdrift,  // This node's copy is not what the entries say, if it has one. It cannot write.
    kInStep,
    kDamaged,  // The entries make no model. It can write only what replaces them.
  };

  // What the entries so far amount to.
  struct State {
    uint64_t position = 0, manifest_sequence = 0;
    wire::Manifest manifest;
    uint64_t bytes = 0;  // Of the records after the manifest's snapshot.
  };

  StreamJournal(Streams& streams, std::string key) : streams_(streams), key_(std::move(key)) {}
  ~StreamJournal() override { streams_.ReplaceWriter(writer_, 0); }

  absl::Status Append(Model& model) override;
  Undone Undo() override { return Undone::kWaiting; }
  absl::Status Probe() override { return Send(); }

  // Copies are at least this far behind a stream.
  Clock::duration longest_group() const override { return std::chrono::milliseconds(25); }

  // Writes a manifest, after any entries that are waiting. `journal_bytes` is filled in from the
  // bytes that the journal had when the manifest's snapshot was cut; with none since, so is
  // `covers`.
  absl::Status Mark(wire::Manifest manifest, uint64_t bytes_covered, bool replaces);

  // Takes an entry that another node wrote, and its data. One that ends a record returns it. Call
  // Fits first.
  std::optional<PiecedFile> Take(Stored& stored);
  bool Fits(const Stored& stored) const;

  // Starts afresh as a new writer, adrift.
  void Restart(State state);
  void SetStanding(Standing standing);

  // Stops trying to write the model's changes. If any are waiting, it is adrift.
  void Abandon();

  // Changes whenever this node's copy may have changed other than by learning.
  uint64_t stint() const { return stint_; }

  State state() const;
  uint64_t position() const;
  Standing standing() const { return standing_; }
  bool adrift() const { return standing_ == Standing::kAdrift; }
  bool waiting() const { return any_waiting_; }

  // Nothing if the subject is empty.
  absl::StatusOr<std::optional<Stored>> Last() const;

 private:
  absl::Status SendPatiently();
  absl::Status Send();
  absl::StatusOr<uint64_t> SendOne(wire::Entry& entry);
  void Advance(uint64_t sequence, const wire::Entry& entry);
  void DropWaiting();

  Streams& streams_;
  const std::string key_;
  uint64_t writer_ = 0;
  std::deque<wire::Entry> waiting_;  // The first may have been written.
  PiecedFile partial_;               // Of another node's record.
  std::atomic<uint64_t> stint_ = 0;
  std::atomic<Standing> standing_ = Standing::kAdrift;
  std::atomic<bool> any_waiting_ = false;

  mutable std::mutex mutex_;  // Only the learner changes the state.
  State state_;
};

}  // namespace freshet
