#include "server/cluster/members.h"

#include "core/base/hash.h"
#include "core/base/random_id.h"
#include "server/cluster/pace.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

constexpr auto kBeat = 200ms;

// In ticks, which are beats of this node that came back.
constexpr uint64_t kTicksToHear = 3, kTicksToExpire = 12, kTicksToSteady = 10;

// The time without a tick after which this node reports that it is cut off.
constexpr auto kDeaf = 2s;

}  // namespace

// By rendezvous hashing, so that a node which comes or goes moves only its own share.
const Members::Member* Members::View::Preferred(std::string_view lease) const {
  const uint64_t seed = Hash(lease);
  const auto best = std::ranges::max_element(members, {}, [&](const Member& member) {
    return std::tuple(member.fit, Hash(member.address, seed), member.id);
  });
  return best != members.end() ? &*best : nullptr;
}

const Members::Member* Members::View::Find(uint64_t id) const {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found != members.end() ? &*found : nullptr;
}

bool Members::View::IsGone(uint64_t id) const {
  return Find(id) == nullptr && (listened_long || std::ranges::count(left, id) > 0);
}

Members::Members(Broker& broker, std::string subject, std::unique_ptr<Broker::Reader> reader,
                 std::function<void()> changed)
    : broker_(broker),
      subject_(std::move(subject)),
      reader_(std::move(reader)),
      changed_(std::move(changed)),
      id_(RandomId()) {
  own_.set_node(id_);
  thread_ = StartThread("members", [this](const std::stop_token& stop) { Listen(stop); });
}

std::shared_ptr<const Members::View> Members::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

void Members::Say(const std::function<void(wire::Heartbeat&)>& change) {
  const std::lock_guard lock(mutex_);
  change(own_);
}

void Members::Leave() {
  Say([](wire::Heartbeat& beat) { beat.set_leaving(true); });
  Beat();
}

void Members::Beat() {
  std::unique_lock lock(mutex_);
  const std::string bytes = own_.SerializeAsString();
  lock.unlock();
  broker_.Announce(subject_, bytes);
}

void Members::Listen(const std::stop_token& stop) {
  for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested();) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= due) {
      due = now + kBeat;
      Beat();
      Publish();
    }
    const Broker::Found message =
        reader_->Next(std::chrono::ceil<std::chrono::milliseconds>(due - now));
    if (!message.ok()) Pause(stop, kBeat / 2);
    if (!message.ok() || !message->has_value()) continue;
    const std::string_view data = (*message)->data;
    wire::Heartbeat beat;
    if (beat.ParseFromArray(data.data(), static_cast<int>(data.size()))) Hear(beat);
  }
}

void Members::Hear(const wire::Heartbeat& beat) {
  const auto now = std::chrono::steady_clock::now();
  // Beats that were held up come in a burst, which counts as one.
  if (beat.node() == id_ && now - ticked_ > kBeat / 2) {
    ticked_ = now;
    ++tick_;
    std::erase_if(heard_, [this](const auto& node) {
      return tick_ > node.second.last_tick + kTicksToExpire;
    });
  }
  Heard& heard = heard_[beat.node()];
  if (!beat.fit() || !heard.beat.fit()) heard.fit_since = tick_;
  const bool news =
      beat.leaving() || beat.fit() != heard.beat.fit() || beat.address() != heard.beat.address();
  heard.beat = beat;
  heard.last_tick = tick_;
  if (news || beat.node() == id_) Publish();
}

void Members::Publish() {
  const auto view = std::make_shared<View>();
  view->listened = tick_ >= kTicksToHear;
  view->listened_long = tick_ > kTicksToExpire;
  view->hears_itself = std::chrono::steady_clock::now() - ticked_ < kDeaf;
  for (const auto& [id, heard] : heard_) {
    if (heard.beat.leaving()) {
      view->left.push_back(id);
    } else if (!heard.beat.address().empty()) {
      const bool steady =
          tick_ >= heard.fit_since + kTicksToSteady && tick_ < heard.last_tick + kTicksToHear;
      view->members.push_back(
          {id, heard.beat.address(), heard.beat.leases(), heard.beat.fit(), steady});
    }
  }
  std::ranges::stable_sort(view->members, {}, &Member::address);

  std::unique_lock lock(mutex_);
  const std::shared_ptr<const View> before = std::exchange(view_, view);
  lock.unlock();
  const auto same = [](const Member& a, const Member& b) {
    return a.id == b.id && a.fit == b.fit && a.steady == b.steady;
  };
  if (before->listened_long != view->listened_long ||
      !std::ranges::equal(before->members, view->members, same)) {
    changed_();
  }
}

}  // namespace freshet
