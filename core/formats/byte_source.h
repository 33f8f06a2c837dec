// Where a reader's bytes come from.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace freshet {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Waits for at least one byte, fills the start of `out` and returns how many: 0 only at the end.
  virtual absl::StatusOr<size_t> Read(std::span<char> out) = 0;

  // Whether Read might have to wait for a writer.
  virtual bool Idle() const = 0;

  // The share read so far, or nothing if the size is unknown.
  virtual std::optional<double> Progress() const = 0;
};

// A file or pipe; "-" is standard input.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenFileSource(const std::string& path);

// The content of `source`: inflated if it is gzip, and otherwise as it is. Damaged gzip data gives
// the bytes before the damage and then DATA_LOSS.
absl::StatusOr<std::unique_ptr<ByteSource>> Uncompressed(std::unique_ptr<ByteSource> source);

// The text of `source` as UTF-8. `encoding` is a name that iconv knows.
absl::StatusOr<std::unique_ptr<ByteSource>> Decoded(std::unique_ptr<ByteSource> source,
                                                    const std::string& encoding);

}  // namespace freshet
