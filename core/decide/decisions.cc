#include "core/decide/decisions.h"

#include <charconv>

#include "core/base/hash.h"
#include "core/base/random_id.h"
#include "core/base/status.h"

namespace freshet {
namespace {

using Response = v1::FeedbackResponse;

// What an entry and its events take, beyond their packed bytes.
constexpr size_t kBytesPerEntry = 88, kBytesPerHeld = 96;

// Decisions may take the server's memory only as far as large tables may.
constexpr double kShareOfBudget = 0.875;

// Final decisions go ahead while, for each outcome, the open ones are at most this few, plus one in
// this many of those made final.
constexpr int64_t kFewOpen = 8, kFinalPerOpen = 8;

// The guard's verdict changes as decisions age, so it is looked at this often.
constexpr int64_t kLongestWait = 1000;

constexpr uint64_t kLately = 1000;  // In decisions.

}  // namespace

void Decisions::Configure(int64_t window, size_t most_bytes) {
  window_ = window;
  most_bytes_ = most_bytes;
}

void Decisions::SetTime(int64_t now) {
  state_.time += std::max<int64_t>(0, now - last_now_.value_or(now));
  last_now_ = std::max(now, last_now_.value_or(now));
}

// The time tells apart two decisions that got one number, as they can after a power cut.
std::string Decisions::IdOf(uint64_t number, int64_t time) const {
  const std::string id = fmt::format("{:x}-{:x}-", number, time);
  return fmt::format("{}{:016x}", id, Hash(id, state_.nonce));
}

std::string Decisions::Track(std::shared_ptr<const HeldEvents> events) {
  changed_ = true;
  const size_t more = kBytesPerEntry + kBytesPerHeld + events->bytes().size();
  while (bytes_ + more > most_bytes_ || !charge_.Try(bytes_ + more, kShareOfBudget)) {
    if (state_.first == state_.frontier) {
      // Closing old decisions early would lose their slow clicks. This way is only a sampling.
      ++state_.untracked;
      return std::string(kUntracked);
    }
    DropFirst();
  }
  if (!started()) state_.nonce = RandomId();
  const auto shown = static_cast<uint32_t>(events->size());
  entries_.push_back({{state_.time, {}, shown, Stage::kOpen, 0, 0}, std::move(events)});
  Tally(state_.next, entries_.back(), 1);
  return IdOf(state_.next++, state_.time);
}

absl::StatusOr<Decisions::Record> Decisions::Apply(const v1::FeedbackRequest& feedback,
                                                   const Entry& entry) const {
  Record record = entry.record;
  const HeldEvents& events = *entry.events;
  if (events.is_page() ? feedback.accepted()
                       : !feedback.clicked().empty() || feedback.shown() != 0) {
    return InvalidArgument("this decision is {}; say what happened with `{}`",
                           events.is_page() ? "a Rank" : "a Quote or Predict",
                           events.is_page() ? "clicked" : "accepted");
  }
  if (feedback.accepted()) record.yes.set(0);
  for (const std::string& id : feedback.clicked()) {
    const std::optional<size_t> place = events.Find(Hash(id));
    if (!place.has_value()) {
      return InvalidArgument("`clicked` has {}, which is not among this decision's {} results",
                             Quoted(id), events.size());
    }
    record.yes.set(*place);
  }
  if (feedback.shown() != 0) record.shown = std::min<size_t>(feedback.shown(), events.size());
  while ((record.yes >> record.shown).any()) ++record.shown;  // What was clicked was shown.
  record.answered |= feedback.has_accepted() ? 1 : 0;
  if (feedback.final()) record.stage = Stage::kQueued;
  if (feedback.cancel()) record = {record.time, {}, record.shown, Stage::kClosed, 0, 0};
  return record;
}

absl::StatusOr<Decisions::Status> Decisions::Hear(const v1::FeedbackRequest& feedback,
                                                  Batch& batch) {
  if (feedback.cancel() && (feedback.final() || feedback.has_accepted() ||
                            !feedback.clicked().empty() || feedback.shown() != 0)) {
    return InvalidArgument("`cancel` says that nothing was shown; send it with only the id");
  }
  const std::string& id = feedback.decision_id();
  if (id == kUntracked) return Response::UNTRACKED;
  const auto count = [this](uint64_t& counter, Status status) {
    ++counter;
    changed_ = true;
    return status;
  };

  uint64_t number = 0;
  int64_t time = 0;
  const char* const end = id.data() + id.size();
  const char* const dash = std::from_chars(id.data(), end, number, 16).ptr;
  std::from_chars(std::min(dash + 1, end), end, time, 16);
  if (!started() || id != IdOf(number, time) || number >= state_.next ||
      (number >= state_.first && entry(number).record.time != time)) {
    return count(state_.unknown, Response::STATUS_UNSPECIFIED);
  }
  if (state_.time - time >= window_) return count(state_.late, Response::LATE);
  if (number < state_.first || entry(number).record.stage != Stage::kOpen) {
    return count(state_.repeated, Response::REPEATED);
  }

  const Record& before = entry(number).record;
  ASSIGN_OR_RETURN(const Record record, Apply(feedback, entry(number)));
  if (std::tie(record.yes, record.shown, record.stage, record.answered) ==
      std::tie(before.yes, before.shown, before.stage, before.answered)) {
    return count(state_.repeated, Response::REPEATED);
  }
  Change(number, record);
  if (record.yes.any()) state_.cancelled_before_yes = state_.cancelled;
  if (feedback.cancel()) return count(state_.cancelled, Response::CANCELLED);
  if (!feedback.final()) return Response::RECORDED;
  state_.last_final = std::max(state_.last_final, number);
  const Verdict verdict = Judge(number);
  if (verdict == Verdict::kWait || (number != state_.frontier && !MayGoAhead()))
    return Response::QUEUED;
  return Conclude(number, verdict, batch) ? Response::LEARNED : Response::DISCARDED;
}

bool Decisions::MayGoAhead() const {
  return open_[0] <= kFewOpen + final_[0] / kFinalPerOpen &&
         open_[1] <= kFewOpen + final_[1] / kFinalPerOpen;
}

// Clicks are taken to have had time to arrive for the decisions before this one.
uint64_t Decisions::FirstYoung() const {
  const auto old = [this](const Entry& held) {
    return state_.time - held.record.time >= window_ / 2;
  };
  return state_.first + (std::ranges::partition_point(entries_, old) - entries_.begin());
}

// How many decisions since the latest positive have had their chance of a "yes".
int64_t Decisions::RunAfter(uint64_t positive) const {
  const auto end = std::max(static_cast<int64_t>(FirstYoung()),
                            static_cast<int64_t>(state_.last_final) - open_[0]);
  return end - static_cast<int64_t>(positive + state_.cancelled - state_.cancelled_before_yes);
}

// Runs are in the order of the decisions, not of their feedback, so a feed that comes in bursts is
// not mistaken for a broken one. And since a run looks ahead, even its first silence is judged.
Decisions::Verdict Decisions::Judge(uint64_t number) const {
  const Record& record = entry(number).record;
  if (record.yes.any() || record.answered != 0) return Verdict::kLearn;
  const auto next = positives_.lower_bound(number);
  const uint64_t before =
      next != positives_.begin() ? *std::prev(next) : state_.guard.last_positive();
  const int64_t run =
      next != positives_.end() ? static_cast<int64_t>(*next - before) : RunAfter(before);
  if (state_.guard.TooLong(run)) return Verdict::kDiscard;
  const bool wait = next == positives_.end() && state_.guard.Suspicious(run) && !Expired(record);
  return wait ? Verdict::kWait : Verdict::kLearn;
}

// Whether an open or queued decision must go on waiting.
bool Decisions::Blocked(uint64_t number) const {
  const Record& record = entry(number).record;
  return record.stage == Stage::kOpen
             ? !Expired(record)
             : record.stage == Stage::kQueued && Judge(number) == Verdict::kWait;
}

bool Decisions::Release(Batch& batch) {
  while (state_.frontier < state_.next && !Blocked(state_.frontier)) {
    const uint64_t number = state_.frontier++;
    const Record& record = entry(number).record;
    changed_ = true;
    if (record.yes.any()) state_.guard.Pass(number);
    if (record.stage <= Stage::kQueued && Conclude(number, Judge(number), batch)) return true;
  }
  while (state_.first < state_.frontier && Expired(entries_.front().record)) DropFirst();
  while (!queued_.empty() && MayGoAhead() && !Blocked(*queued_.begin())) {
    if (Conclude(*queued_.begin(), Judge(*queued_.begin()), batch)) return true;
  }
  return false;
}

// Returns whether the decision is to be learned, and so is in `batch`.
bool Decisions::Conclude(uint64_t number, Verdict verdict, Batch& batch) {
  Record record = entry(number).record;
  if (verdict == Verdict::kLearn) {
    entry(number).events->Unpack(batch);
    batch.events.resize(record.shown);
    for (size_t i = 0; i < batch.size(); ++i) batch.events[i].label = record.yes[i];
    ++state_.learned;
  } else {
    state_.last_discarded = number;
    ++state_.discarded;
  }
  record.stage = record.stage == Stage::kQueued ? Stage::kEndedEarly : Stage::kClosed;
  Change(number, record);
  return verdict == Verdict::kLearn;
}

bool Decisions::DiscardedLately() const {
  return state_.discarded > 0 && state_.frontier < state_.last_discarded + kLately;
}

void Decisions::Change(uint64_t number, const Record& record) {
  Entry& changed = entry(number);
  Tally(number, changed, -1);
  changed.record = record;
  if (record.stage > Stage::kQueued) changed.events = nullptr;
  Tally(number, changed, 1);
  if (number < written_next_) rewritten_.push_back(number);
  changed_ = true;
}

void Decisions::Tally(uint64_t number, const Entry& entry, int sign) {
  const auto list = [&](absl::btree_set<uint64_t>& numbers) {
    sign > 0 ? void(numbers.insert(number)) : void(numbers.erase(number));
  };
  const Stage stage = entry.record.stage;
  const bool yes = entry.record.yes.any();
  if (stage != Stage::kClosed) (stage == Stage::kOpen ? open_ : final_)[yes ? 1 : 0] += sign;
  if (yes) list(positives_);
  if (stage == Stage::kQueued) list(queued_);
  const size_t held = entry.events != nullptr ? kBytesPerHeld + entry.events->bytes().size() : 0;
  bytes_ += sign * (kBytesPerEntry + held);
  charge_.Force(bytes_);
}

void Decisions::DropFirst() {
  Tally(state_.first++, entries_.front(), -1);
  entries_.pop_front();
  changed_ = true;
}

int64_t Decisions::due() const {
  if (entries_.empty()) return INT64_MAX;
  if (!last_now_.has_value() || (state_.frontier < state_.next && !Blocked(state_.frontier)) ||
      (!queued_.empty() && MayGoAhead() && !Blocked(*queued_.begin()))) {
    return INT64_MIN;
  }
  return *last_now_ + std::min(entries_.front().record.time + window_ - state_.time, kLongestWait);
}

v1::DecisionCounts Decisions::counts() const {
  v1::DecisionCounts counts;
  counts.set_pending(open_[0] + open_[1] + queued_.size());
  counts.set_memory_bytes(bytes_);
  counts.set_tracked(state_.next - 1);
  counts.set_learned(state_.learned);
  counts.set_cancelled(state_.cancelled);
  counts.set_discarded(state_.discarded);
  counts.set_untracked(state_.untracked);
  counts.set_late_feedback(state_.late);
  counts.set_repeated_feedback(state_.repeated);
  counts.set_unknown_feedback(state_.unknown);
  const uint64_t last_positive =
      positives_.empty() ? state_.guard.last_positive() : *positives_.rbegin();
  counts.set_silences_paused(state_.guard.TooLong(RunAfter(last_positive)));
  return counts;
}

}  // namespace freshet
