#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/features/batch.h"

namespace freshet {

// The events of one decision while it awaits feedback, packed: keys and numbers, with no names.
class HeldEvents {
 public:
  // The most events that one decision can have.
  static constexpr size_t kMaxEvents = 200;

  // The events of `batch` at `indexes`, in that order. A page has `ids`: the hash of each one's id.
  HeldEvents(const Batch& batch, std::span<const uint32_t> indexes, std::span<const uint64_t> ids);

  // What bytes() gave, unless it is not well formed.
  static std::optional<HeldEvents> FromBytes(std::string bytes);

  const std::string& bytes() const { return bytes_; }
  size_t size() const;
  bool is_page() const;
  uint64_t price_key() const;

  // The place of the page's event whose id has this hash.
  std::optional<size_t> Find(uint64_t id) const;

  // Fills `batch` with events of weight 1 and label "no".
  void Unpack(Batch& batch) const;

 private:
  HeldEvents() = default;

  std::string bytes_;
};

}  // namespace freshet
