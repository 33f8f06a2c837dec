#include "server/cluster/trimmer.h"

#include <spdlog/spdlog.h>

#include "core/store/model_name.h"
#include "server/cluster/blobs.h"
#include "server/cluster/pace.h"

namespace freshet {
namespace {

constexpr auto kGrace = std::chrono::seconds(5);
constexpr int kFailuresToReport = 5;

}  // namespace

Trimmer::Trimmer(Streams& streams) : streams_(streams) {
  thread_ = StartThread("trimmer", [this](const std::stop_token& stop) {
    while (Pause(stop, std::chrono::milliseconds(500))) {
      std::unique_lock lock(mutex_);
      while (!stop.stop_requested() && !jobs_.empty() &&
             jobs_.begin()->first <= std::chrono::steady_clock::now()) {
        Job job = std::move(jobs_.extract(jobs_.begin()).mapped());
        lock.unlock();
        const absl::Status status = Trim(job, stop);
        if (!status.ok() && ++job.failures == kFailuresToReport) {
          spdlog::warn("cannot trim {}: {}; check this NATS user's permissions",
                       streams_.journals.Subject(job.key), Message(status));
        }
        lock.lock();
        if (!status.ok() && streams_.loss().ok())
          jobs_.emplace(std::chrono::steady_clock::now() + kGrace, std::move(job));
      }
    }
  });
}

void Trimmer::Add(std::string_view model, uint64_t sequence, const wire::Manifest& manifest) {
  const uint64_t through = manifest.deleted() ? sequence : manifest.covers();
  if (through == 0) return;  // A new model has nothing to trim.
  const std::lock_guard lock(mutex_);
  jobs_.emplace(std::chrono::steady_clock::now() + kGrace,
                Job{StoredName(model), through, manifest});
}

absl::Status Trimmer::Trim(const Job& job, const std::stop_token& stop) {
  const auto wanted = [&] { return !stop.stop_requested(); };
  RETURN_IF_ERROR(streams_.CheckIdentity());
  // Blobs go first: once a deleted model's last entry has gone, nothing leads to them.
  RETURN_IF_ERROR(Blobs(streams_, job.key).Trim(job.manifest, wanted));
  return streams_.broker.Erase(streams_.journals, job.key, job.through, wanted);
}

}  // namespace freshet
