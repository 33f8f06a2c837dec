#include "server/cluster/blobs.h"

#include <thread>

namespace freshet {

absl::StatusOr<Broker::Message> FetchWritten(Broker& broker, const Broker::Stream& stream,
                                             std::string_view key, uint64_t from) {
  // The replica that answers may not have it yet.
  constexpr int kTries = 20;
  for (int i = 0; i < kTries; ++i) {
    ASSIGN_OR_RETURN(std::optional<Broker::Message> message, broker.First(stream, key, from));
    if (message.has_value()) return *std::move(message);
    std::this_thread::sleep_for(std::chrono::milliseconds(5 * i));
  }
  ASSIGN_OR_RETURN(const std::optional<Broker::Message> last, broker.Last(stream, key));
  if (last.has_value() && last->sequence >= from) {
    return absl::UnavailableError("JetStream's replicas are catching up");
  }
  return Error(absl::StatusCode::kDataLoss, "part of {} is missing from stream {}",
               stream.Subject(key), stream.name);
}

std::string Blobs::KeyOf(const wire::Blob& blob) const {
  return fmt::format("{}.{:016x}", key_, blob.id());
}

absl::StatusOr<wire::Blob> Blobs::Upload(File& file, const std::function<bool()>& rest,
                                         uint64_t& through) const {
  wire::Blob blob;
  blob.set_id(RandomId());
  std::string buffer(streams_.broker.most_bytes(), '\0');
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view piece, file.Read(blob.bytes(), buffer));
    if (piece.empty()) return blob;
    ASSIGN_OR_RETURN(through, streams_.broker.Append(streams_.snapshots, KeyOf(blob), piece));
    blob.set_bytes(blob.bytes() + piece.size());
    rest();
  }
}

absl::Status Blobs::Download(const wire::Blob& blob, File& file) const {
  for (uint64_t size = 0, from = 1; size < blob.bytes();) {
    ASSIGN_OR_RETURN(const Broker::Message piece,
                     FetchWritten(streams_.broker, streams_.snapshots, KeyOf(blob), from));
    RETURN_IF_ERROR(file.Write(size, piece.data));
    size += piece.data.size();
    from = piece.sequence + 1;
  }
  return absl::OkStatus();
}

absl::Status Blobs::Trim(const wire::Manifest& manifest,
                         const std::function<bool()>& wanted) const {
  ASSIGN_OR_RETURN(auto keys, streams_.broker.Keys(streams_.snapshots, key_ + ".*"));
  std::erase(keys, KeyOf(manifest.decisions()));
  for (const auto& snapshot : manifest.snapshots()) std::erase(keys, KeyOf(snapshot.blob()));
  for (const std::string& key : keys) {
    RETURN_IF_ERROR(
        streams_.broker.Erase(streams_.snapshots, key, manifest.blobs_through(), wanted));
  }
  return absl::OkStatus();
}

}  // namespace freshet
