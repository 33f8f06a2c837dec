#include "server/backend.h"

#include <vector>

#include "server/models/untouched.h"

namespace freshet {

absl::Status ServerStopping() {
  return Untouched(absl::UnavailableError("the server is stopping; call again when it is back"));
}

absl::Status OpenStreams::Add(std::shared_ptr<Stream> stream) {
  const std::lock_guard lock(mutex_);
  if (draining_) return ServerStopping();
  if (streams_.size() >= limit_) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "the server has its limit of {} open streams; close one, or raise --max-streams",
                 limit_);
  }
  Stream* const key = stream.get();
  streams_.emplace(key, std::move(stream));
  return absl::OkStatus();
}

void OpenStreams::Remove(Stream* stream) {
  std::unique_lock lock(mutex_);
  const auto removed = streams_.extract(stream);
  lock.unlock();  // Before the stream is destroyed.
}

size_t OpenStreams::size() const {
  const std::lock_guard lock(mutex_);
  return streams_.size();
}

void OpenStreams::Drain() {
  std::vector<std::shared_ptr<Stream>> open;
  {
    const std::lock_guard lock(mutex_);
    draining_ = true;
    for (const auto& entry : streams_) open.push_back(entry.second);
  }
  for (const std::shared_ptr<Stream>& stream : open) stream->Drain();
}

}  // namespace freshet
