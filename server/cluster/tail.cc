#include "server/cluster/tail.h"

#include "server/cluster/pace.h"

namespace freshet {

Tail::Tail(Broker& broker, Broker::Stream stream, uint64_t after, Deliver deliver)
    : broker_(broker), stream_(std::move(stream)), deliver_(std::move(deliver)), seen_(after) {
  thread_ = StartThread("tail", [this](const std::stop_token& stop) {
    do {
      if (const auto reader = broker_.Read(stream_, ">", seen_ + 1); reader.ok()) {
        Follow(stop, **reader);
      }
    } while (Pause(stop, std::chrono::milliseconds(100)));
  });
}

bool Tail::HasPassed(uint64_t sequence) const {
  if (seen_ >= sequence) return true;
  const Broker::Found next = broker_.First(stream_, ">", seen_ + 1);
  return next.ok() && (!next->has_value() || (*next)->sequence > sequence);
}

// A consumer dies silently with its broker, so returns once one is quiet while messages wait.
void Tail::Follow(const std::stop_token& stop, Broker::Reader& reader) {
  for (bool overdue = false; !stop.stop_requested();) {
    const Broker::Found message = reader.Next(std::chrono::milliseconds(400));
    if (!message.ok()) return;
    if (message->has_value()) {
      overdue = false;
      if ((*message)->sequence <= seen_) continue;
      deliver_(**message);
      seen_ = (*message)->sequence;
    } else if (overdue) {
      return;
    } else {
      overdue = broker_.First(stream_, ">", seen_ + 1).value_or(std::nullopt).has_value();
    }
  }
}

}  // namespace freshet
