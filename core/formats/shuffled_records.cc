#include "core/formats/shuffled_records.h"

#include <algorithm>

#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/formats/text.h"

namespace freshet {

absl::Status ShuffledRecords::Add(std::string_view text, uint64_t line) {
  constexpr size_t kBlockBytes = size_t{1} << 20;
  const size_t size = text.size() + 1;
  if (blocks_.empty() || blocks_.back().size() + size + kPadding > blocks_.back().capacity()) {
    blocks_.emplace_back().reserve(std::max(kBlockBytes, size + kPadding));
  }
  bytes_ += size + sizeof(Record);
  if (bytes_ > max_bytes_) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "--shuffle holds the rows in memory, and they pass its limit of {} MiB; shuffle "
                 "the file beforehand, as with shuf",
                 max_bytes_ >> 20);
  }
  std::string& block = blocks_.back();
  const uint64_t index = records_.size();
  records_.push_back({{block.data() + block.size(), text.size()},
                      line,
                      Hash({reinterpret_cast<const char*>(&index), sizeof index}, seed_)});
  block.append(text).push_back('\n');
  return absl::OkStatus();
}

void ShuffledRecords::Shuffle() { std::ranges::sort(records_, {}, &Record::rank); }

}  // namespace freshet
