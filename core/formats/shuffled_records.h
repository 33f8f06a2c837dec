// A file's records, held in memory to be given back in a random order.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace freshet {

class ShuffledRecords {
 public:
  struct Record {
    std::string_view text;  // Padded, as RecordReader gives it.
    uint64_t line;
    uint64_t rank;
  };

  ShuffledRecords(uint64_t seed, uint64_t max_bytes) : seed_(seed), max_bytes_(max_bytes) {}

  // RESOURCE_EXHAUSTED once the text and a Record for each would pass `max_bytes`.
  absl::Status Add(std::string_view text, uint64_t line);

  // Comes between Add and Next. The order depends only on the seed and the number of records.
  void Shuffle();

  // Null at the end.
  const Record* Next() { return next_ < records_.size() ? &records_[next_++] : nullptr; }

  double Progress() const { return records_.empty() ? 1 : 1.0 * next_ / records_.size(); }

 private:
  const uint64_t seed_, max_bytes_;
  uint64_t bytes_ = 0;
  std::deque<std::string> blocks_;
  std::deque<Record> records_;
  size_t next_ = 0;
};

}  // namespace freshet
