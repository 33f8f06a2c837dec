#pragma once

#include <absl/container/btree_set.h>
#include <absl/status/statusor.h>

#include <bitset>
#include <deque>
#include <memory>

#include "core/base/memory_budget.h"
#include "core/base/state_stream.h"
#include "core/decide/held_events.h"
#include "core/decide/silence_guard.h"
#include "freshet/v1/decisions.pb.h"

namespace freshet {

// A model's tracked decisions: it joins each to its feedback, and says when to learn it.
//
// The order of learning must not depend on the outcome, or a model would see the quick clicks of
// the last few minutes without their slow silences. So decisions are released in the order made,
// as their windows close. A final one goes ahead of that order only while nearly all decisions, of
// either outcome, are being made final.
//
// Times are in milliseconds on any steady clock. Windows do not run between a Write and the first
// SetTime after the Read, since no feedback can reach a server that is down. Not thread-safe.
class Decisions {
 public:
  // The id of a decision that is not held.
  static constexpr std::string_view kUntracked = "untracked";

  using Status = v1::FeedbackResponse::Status;

  explicit Decisions(MemoryBudget* budget) : charge_(budget) {}

  void Configure(int64_t window, size_t most_bytes);
  void SetTime(int64_t now);

  // Whether any decision has been tracked. Until then, Expect is as for SilenceGuard.
  bool started() const { return state_.nonce != 0; }
  void Expect(double positive_rate) { state_.guard.Expect(positive_rate); }

  // Returns the decision's id, or kUntracked if there is no room.
  std::string Track(std::shared_ptr<const HeldEvents> events);

  // With LEARNED, it releases the decision into `batch`. STATUS_UNSPECIFIED means that the id is
  // unknown. An error is the request's fault, and changes nothing.
  absl::StatusOr<Status> Hear(const v1::FeedbackRequest& feedback, Batch& batch);

  // Fills `batch` with a decision that is ready to learn and forgets its events, or returns false.
  bool Release(Batch& batch);

  // When Release should next be called, or INT64_MAX.
  int64_t due() const;

  v1::DecisionCounts counts() const;
  bool DiscardedLately() const;

  // Saving, in decisions_state.cc. docs/storage.md gives the layout.

  bool changed() const { return changed_; }
  void WriteChanges(StateWriter& out);

  // All that is held, to be written by any thread while this goes on changing.
  class Copy;
  Copy MakeCopy() const;

  // Becomes a copy of another, having tracked none itself.
  void Adopt(const Decisions& other);

  // Takes what a Copy or WriteChanges wrote. It must have no changes of its own to write.
  void Read(StateReader& in);

 private:
  enum class Stage : uint8_t { kOpen, kQueued, kEndedEarly, kClosed };

  // What is known of one decision. It stays until the window closes, to recognise repeats.
  struct Record {
    int64_t time;
    std::bitset<HeldEvents::kMaxEvents> yes;
    uint32_t shown;
    Stage stage;
    uint8_t answered;  // It was told "no", rather than told nothing.
    uint16_t unused;
  };

  struct Entry {
    Record record;
    std::shared_ptr<const HeldEvents> events;  // While it is open or queued.
  };

  struct State {
    uint64_t nonce = 0;  // Makes ids that no other model takes for its own.
    int64_t time = 0;
    uint64_t first = 1, next = 1;  // The numbers of the entries held.
    uint64_t frontier = 1;         // None before this one is open or queued.
    uint64_t learned = 0, cancelled = 0, discarded = 0, untracked = 0;
    uint64_t late = 0, repeated = 0, unknown = 0;
    uint64_t last_final = 0, last_discarded = 0;  // Numbers.
    uint64_t cancelled_before_yes = 0;            // `cancelled`, when a "yes" last came.
    SilenceGuard guard;
  };

  static_assert(sizeof(Record) == 48 && sizeof(State) == 144,
                "Saved as it is: see docs/storage.md");

  Entry& entry(uint64_t number) { return entries_[number - state_.first]; }
  const Entry& entry(uint64_t number) const { return entries_[number - state_.first]; }
  std::string IdOf(uint64_t number, int64_t time) const;
  absl::StatusOr<Record> Apply(const v1::FeedbackRequest& feedback, const Entry& entry) const;
  bool Expired(const Record& record) const { return state_.time - record.time >= window_; }
  bool MayGoAhead() const;
  uint64_t FirstYoung() const;
  int64_t RunAfter(uint64_t positive) const;
  enum class Verdict { kLearn, kWait, kDiscard };
  Verdict Judge(uint64_t number) const;
  bool Conclude(uint64_t number, Verdict verdict, Batch& batch);
  bool Blocked(uint64_t number) const;

  void Change(uint64_t number, const Record& record);
  void Tally(uint64_t number, const Entry& entry, int sign);
  void DropFirst();
  static void WriteEntry(uint64_t number, const Entry& entry, bool with_events, StateWriter& out);

  int64_t window_ = 0;
  size_t most_bytes_ = 0;
  std::optional<int64_t> last_now_;

  State state_;
  std::deque<Entry> entries_;

  // These follow from the entries.
  absl::btree_set<uint64_t> positives_, queued_;
  int64_t open_[2] = {}, final_[2] = {};  // By whether they have a "yes".
  size_t bytes_ = 0;
  Charge charge_;

  bool changed_ = false;
  uint64_t written_next_ = 1;
  std::vector<uint64_t> rewritten_;  // Entries before written_next_ that have changed.
};

class Decisions::Copy {
 public:
  // Whether there is anything to write.
  bool empty() const { return state_.nonce == 0 && state_.untracked + state_.unknown == 0; }

  void Write(StateWriter& out) const;

 private:
  friend class Decisions;

  State state_;
  std::vector<Entry> entries_;
};

}  // namespace freshet
