// All that Freshet asks of NATS. No call waits for more than a few seconds; UNAVAILABLE means that
// the outcome is unknown. Messages never hold a password.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/cluster/options.h"

namespace freshet {

// One connection, which reconnects by itself. Thread-safe.
class Broker {
 public:
  // A JetStream stream. It takes the subjects that start with `prefix`.
  struct Stream {
    std::string Subject(std::string_view key) const { return prefix + std::string(key); }

    std::string name, prefix;
  };

  struct Message {
    uint64_t sequence = 0;  // In its stream, if it is in one.
    std::string_view subject, data;
    std::shared_ptr<void> owner;  // Of those two.
  };

  // Nothing, where there is no such message.
  using Found = absl::StatusOr<std::optional<Message>>;

  // For one thread, and not to outlive the Broker. After an error, make another.
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual Found Next(std::chrono::milliseconds patience) = 0;
  };

  // UNAVAILABLE only if trying again might help.
  static absl::StatusOr<std::unique_ptr<Broker>> Connect(const ClusterOptions& options);

  virtual ~Broker() = default;

  virtual bool connected() const = 0;

  // The most data that a message may have.
  virtual size_t most_bytes() const = 0;

  // Messages that are not stored, and may be lost.
  virtual void Announce(const std::string& subject, std::string_view data) = 0;
  virtual absl::StatusOr<std::unique_ptr<Reader>> Listen(const std::string& subject) = 0;

  // These create what does not exist. A key-value bucket is a stream that keeps each key's latest
  // message, whose sequence is the key's revision.
  virtual absl::StatusOr<Stream> OpenStream(const std::string& name, const std::string& prefix) = 0;
  virtual absl::StatusOr<Stream> OpenBucket(const std::string& name) = 0;

  // Returns the message's sequence once a majority of the stream's replicas have it. ABORTED unless
  // the key's latest message is `after`, if that is given; 0 stands for none.
  virtual absl::StatusOr<uint64_t> Append(const Stream& stream, std::string_view key,
                                          std::string_view data,
                                          std::optional<uint64_t> after = {}) = 0;

  // These ask the stream's leader. Its identity changes only if it is created again.
  virtual absl::StatusOr<std::string> Identity(const Stream& stream) = 0;
  virtual absl::StatusOr<uint64_t> LastSequence(const Stream& stream) = 0;
  virtual Found Last(const Stream& stream, std::string_view key) = 0;
  virtual absl::StatusOr<std::vector<std::string>> Keys(const Stream& stream,
                                                        std::string_view pattern) = 0;

  // The first message from a sequence on, and all of them in order as they come. Any replica may
  // answer, so these can be behind.
  virtual Found First(const Stream& stream, std::string_view pattern, uint64_t from) = 0;
  virtual absl::StatusOr<std::unique_ptr<Reader>> Read(const Stream& stream,
                                                       std::string_view pattern, uint64_t from) = 0;

  // Deletes the key's messages up to and including a sequence. It stops early, with CANCELLED,
  // once `wanted` returns false.
  virtual absl::Status Erase(const Stream& stream, std::string_view key, uint64_t through,
                             const std::function<bool()>& wanted) = 0;
};

}  // namespace freshet
