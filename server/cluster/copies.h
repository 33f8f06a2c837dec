#pragma once

#include <map>
#include <mutex>

#include "server/cluster/stream_store.h"
#include "server/cluster/tail.h"
#include "server/cluster/trimmer.h"
#include "server/models/registry.h"

namespace freshet {

// What a node knows of its copy of one model, beside where it is kept.
class CopyStore final : public StreamStore {
 public:
  using StreamStore::StreamStore;

 private:
  friend class Copies;

  using Time = std::chrono::steady_clock::time_point;

  std::atomic<bool> tending_ = false, load_failed_ = false;
  std::atomic<Time> applied_ = Time::clock::now();  // When it was last known to be in step.
  std::atomic<double> lag_seconds_ = 0;

  // The learner's.
  Time next_load_;
  std::optional<Time> outrun_since_;
};

// Keeps this node's models in step with the journal stream: it applies other nodes' records, loads
// and drops models as they come and go, and starts and stops their learning. Thread-safe.
class Copies {
 public:
  // Follows the stream after this sequence. Call Stop before the registry goes.
  Copies(Streams& streams, Registry& models, uint64_t after);
  void Stop();

  // Lists the models that the broker has and this node lacks, and has those that it no longer has
  // dropped. It waits for the broker.
  absl::Status Audit();

  // Starts whatever the model needs, to learn here or not. Returns true if it needs nothing.
  bool Tend(const std::shared_ptr<LiveModel>& model, bool learn);

  // Whether this node has taken in the stream up to this sequence. It waits for the broker.
  bool HasPassed(uint64_t sequence) const { return tail_->HasPassed(sequence) && queued_ == 0; }

  // As in Cluster. Call RunOverdue several times a second.
  void WhenCopied(std::string_view name, uint64_t sequence, std::function<void()> task);
  void RunOverdue();
  static double LagSeconds(const LiveModel& model);

  // Whether the copy has been loaded, or found to be damaged.
  static bool IsLoaded(const LiveModel& model) { return !StoreOf(model).entries().adrift(); }

  // Whether loading it has failed.
  static bool IsUnloadable(const LiveModel& model) {
    return StoreOf(model).load_failed_ && !model.problem().ok();
  }

 private:
  using Time = CopyStore::Time;

  struct Waiter {
    std::string name;
    Time deadline;
    std::function<void()> task;
  };

  static CopyStore& StoreOf(const LiveModel& model) {
    return static_cast<CopyStore&>(model.store());
  }

  void Receive(const Broker::Message& message);
  void Release(uint64_t sequence);
  bool HoldsBackStream(const StreamJournal& journal) const;

  // For the model's learner.
  void Follow(LiveModel& model, Stored& stored);
  void Settle(LiveModel& model, bool learn);
  void Lead(LiveModel& model);
  void Reload(LiveModel& model);

  Streams& streams_;
  Registry& models_;
  Trimmer trimmer_;
  std::atomic<size_t> queued_ = 0;  // Bytes that wait for learners.

  std::mutex mutex_;  // For these two.
  std::atomic<uint64_t> received_;
  std::multimap<uint64_t, Waiter> waiters_;

  std::optional<Tail> tail_;
};

}  // namespace freshet
