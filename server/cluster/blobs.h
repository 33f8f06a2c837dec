#pragma once

#include "core/store/data_folder.h"
#include "server/cluster/messages.pb.h"
#include "server/cluster/streams.h"

namespace freshet {

// One model's files in the snapshot stream, in pieces that the broker takes. Thread-safe.
class Blobs {
 public:
  Blobs(Streams& streams, std::string key) : streams_(streams), key_(std::move(key)) {}

  // Calls `rest` between pieces, and raises `through` to the sequence of the last.
  absl::StatusOr<wire::Blob> Upload(File& file, const std::function<bool()>& rest,
                                    uint64_t& through) const;

  // Into an empty file. DATA_LOSS if some of it is missing.
  absl::Status Download(const wire::Blob& blob, File& file) const;

  // Deletes those that the manifest does not need. Any manifest that was ever written is safe.
  absl::Status Trim(const wire::Manifest& manifest, const std::function<bool()>& wanted) const;

 private:
  std::string KeyOf(const wire::Blob& blob) const;

  Streams& streams_;
  const std::string key_;
};

// As Broker::First, for a message that is known to have been written. DATA_LOSS if it is gone.
absl::StatusOr<Broker::Message> FetchWritten(Broker& broker, const Broker::Stream& stream,
                                             std::string_view key, uint64_t from);

}  // namespace freshet
