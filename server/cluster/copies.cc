#include "server/cluster/copies.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <set>

#include "core/store/model_name.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostQueuedBytes = 256 << 20;
constexpr size_t kBytesPerQueued = 512;
constexpr auto kBetweenLoads = 300ms;
constexpr auto kLongestWaitForCopy = 500ms;

// A node that is refused the journal, and is sent nothing that explains it, loads it after this.
constexpr auto kLongestOutrun = 3s;

// The lag of the latest record stands for this long.
constexpr auto kLagFades = 5s;

// JetStream tracks each deleted message after a stream's first, so an idle model's manifest is
// written again once it is this far behind.
constexpr uint64_t kMostEntriesBehind = 500'000;

}  // namespace

Copies::Copies(Streams& streams, Registry& models, uint64_t after)
    : streams_(streams), models_(models), trimmer_(streams), received_(after) {
  tail_.emplace(streams.broker, streams.journals, after, [this](const Broker::Message& message) {
    Receive(message);
    Release(message.sequence);
  });
}

void Copies::Receive(const Broker::Message& message) {
  const auto name = NameFromStored(message.subject.substr(streams_.journals.prefix.size()));
  if (!name.has_value() || !streams_.loss().ok()) return;
  // One that cannot be read fits nowhere, so the model is loaded, and that says what is wrong.
  const auto stored =
      std::make_shared<Stored>(Stored::Parse(message).value_or(Stored{message.sequence, {}}));
  const wire::Entry& entry = stored->entry;
  if (streams_.IsOwn(entry.writer())) {
    if (!entry.has_manifest()) return;
    trimmer_.Add(*name, message.sequence, entry.manifest());
    streams_.unsettled = true;
    return;
  }
  while (queued_ > kMostQueuedBytes) std::this_thread::sleep_for(1ms);
  const size_t bytes = kBytesPerQueued + message.data.size();
  queued_ += bytes;
  const std::shared_ptr<LiveModel> model = models_.Adopt(*name);
  model->WhenJournaled([this, &live = *model, stored, bytes] {
    Follow(live, *stored);
    queued_ -= bytes;
  });
}

void Copies::Follow(LiveModel& model, Stored& stored) {
  CopyStore& store = StoreOf(model);
  StreamJournal& journal = store.entries();
  if (!journal.adrift() && stored.sequence <= journal.position()) return;
  if (stored.entry.has_manifest()) streams_.unsettled = true;
  model.SetLearning(false);
  journal.Abandon();
  if (journal.standing() != StreamJournal::Standing::kInStep || stored.entry.replaces() ||
      !journal.Fits(stored)) {
    return Reload(model);
  }
  store.outrun_since_.reset();
  std::optional<PiecedFile> record = journal.Take(stored);
  if (!record.has_value()) return;
  const std::string lease = model.lease();
  const auto apply = [&](Model& copy) { return StreamStore::Apply(*std::move(record), copy); };
  if (!model.ReadChanges(apply).ok()) return Reload(model);
  if (model.lease() != lease) streams_.unsettled = true;
  store.applied_ = Time::clock::now();
  store.lag_seconds_ = std::max(
      0.0, absl::ToDoubleSeconds(absl::Now() - absl::FromUnixMicros(stored.entry.unix_micros())));
}

// Predictions go on from the old copy meanwhile.
void Copies::Reload(LiveModel& model) {
  CopyStore& store = StoreOf(model);
  model.SetLearning(false);
  if (!store.entries().adrift()) store.applied_ = Time::clock::now();
  store.entries().SetStanding(StreamJournal::Standing::kAdrift);
  if (Time::clock::now() < store.next_load_) return;  // Tend comes back to it.
  const absl::StatusOr<bool> exists = model.Load();
  store.load_failed_ = !exists.ok();
  if (!exists.ok()) store.next_load_ = Time::clock::now() + kBetweenLoads;
  store.outrun_since_.reset();
  store.lag_seconds_ = 0;
  models_.SetListed(model.shared_from_this(), exists.value_or(true));
  streams_.unsettled = true;
}

bool Copies::HoldsBackStream(const StreamJournal& journal) const {
  return received_ > journal.position() + kMostEntriesBehind &&
         journal.standing() == StreamJournal::Standing::kInStep && journal.state().bytes == 0;
}

bool Copies::Tend(const std::shared_ptr<LiveModel>& model, bool learn) {
  CopyStore& store = StoreOf(*model);
  const StreamJournal& journal = store.entries();
  if (!journal.adrift() && !journal.waiting() && learn == model->learning() &&
      !(learn && HoldsBackStream(journal))) {
    return !store.tending_;
  }
  if (!store.tending_.exchange(true)) {
    model->WhenJournaled([this, &live = *model, &store, learn] {
      Settle(live, learn);
      store.tending_ = false;
    });
  }
  return false;
}

void Copies::Settle(LiveModel& model, bool learn) {
  CopyStore& store = StoreOf(model);
  StreamJournal& journal = store.entries();
  if (absl::IsNotFound(model.problem())) return;  // It was deleted here.
  if (!learn && model.learning()) {
    model.SetLearning(false);
    journal.Abandon();
  }
  if (journal.adrift()) {
    Reload(model);
  } else if (journal.waiting()) {
    model.ProbeJournal();
  } else if (learn && !model.learning()) {
    Lead(model);
  } else if (learn && HoldsBackStream(journal)) {
    store.Restate().IgnoreError();
  }
}

// It is refused until this node has applied all that the last learner wrote.
void Copies::Lead(LiveModel& model) {
  CopyStore& store = StoreOf(model);
  if (store.entries().standing() == StreamJournal::Standing::kDamaged || store.Restate().ok()) {
    store.outrun_since_.reset();
    model.SetLearning(true);
    spdlog::debug("this node now learns model {}", Quoted(model.name()));
  } else if (store.entries().waiting()) {
    store.outrun_since_.reset();  // It is the broker that is away.
  } else if (!store.outrun_since_.has_value()) {
    store.outrun_since_ = Time::clock::now();
  } else if (Time::clock::now() - *store.outrun_since_ > kLongestOutrun) {
    Reload(model);
  }
}

absl::Status Copies::Audit() {
  const std::vector<std::shared_ptr<LiveModel>> known = models_.List();
  ASSIGN_OR_RETURN(const auto keys, streams_.broker.Keys(streams_.journals, "*"));
  RETURN_IF_ERROR(streams_.CheckIdentity());
  std::set<std::string> unknown;
  for (const std::string& key : keys) {
    if (auto name = NameFromStored(key)) unknown.insert(*std::move(name));
  }
  for (const std::shared_ptr<LiveModel>& model : known) {
    if (unknown.erase(model->name()) == 0 || absl::IsDataLoss(model->problem())) {
      model->WhenJournaled([this, &live = *model] {
        if (!absl::IsNotFound(live.problem())) Reload(live);
      });
    }
  }
  for (const std::string& name : unknown) {
    ASSIGN_OR_RETURN(const auto last, streams_.broker.Last(streams_.journals, StoredName(name)));
    if (!last.has_value()) continue;
    const wire::Entry entry = Stored::Parse(*last).value_or(Stored()).entry;
    if (entry.manifest().deleted()) {
      trimmer_.Add(name, last->sequence, entry.manifest());  // Its learner may not have lived to.
    } else if (!streams_.IsOwn(entry.writer())) {
      Tend(models_.Adopt(name), /*learn=*/false);
    }
  }
  return absl::OkStatus();
}

void Copies::WhenCopied(std::string_view name, uint64_t sequence, std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    waiters_.emplace(sequence, Waiter{std::string(name), Time::clock::now() + kLongestWaitForCopy,
                                      std::move(task)});
  }
  Release(0);
}

void Copies::Stop() {
  tail_.reset();
  Release(UINT64_MAX);
}

// A waiter goes behind the entries that it waits for, in its model's queue.
void Copies::Release(uint64_t sequence) {
  std::unique_lock lock(mutex_);
  received_ = std::max<uint64_t>(received_, sequence);
  while (!waiters_.empty() && waiters_.begin()->first <= received_) {
    Waiter waiter = std::move(waiters_.extract(waiters_.begin()).mapped());
    lock.unlock();
    const auto model = models_.Find(waiter.name);
    model.ok() ? (*model)->WhenJournaled(std::move(waiter.task)) : waiter.task();
    lock.lock();
  }
}

void Copies::RunOverdue() {
  std::vector<std::function<void()>> overdue;
  {
    const std::lock_guard lock(mutex_);
    for (auto at = waiters_.begin(); at != waiters_.end();) {
      const auto waiter = at++;
      if (waiter->second.deadline > Time::clock::now()) continue;
      overdue.push_back(std::move(waiters_.extract(waiter).mapped().task));
    }
  }
  for (const auto& task : overdue) task();
}

double Copies::LagSeconds(const LiveModel& model) {
  if (model.learning()) return 0;
  const CopyStore& store = StoreOf(model);
  const std::chrono::duration<double> age = Time::clock::now() - store.applied_.load();
  if (store.entries().adrift()) return age.count();
  return age < kLagFades ? store.lag_seconds_.load() : 0;
}

}  // namespace freshet
