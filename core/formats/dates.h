// Dates and times of day as people write them.
#pragma once

#include <absl/time/civil_time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace freshet {

// What a calendar and a clock showed where the text was written: a zone is not applied. Exact
// midnight beside a date has no hour, since programs add and drop it freely.
struct Moment {
  std::optional<absl::CivilDay> day;
  std::optional<int> hour;
};

// Reads the dates of one column, and learns from them whether the day or the month comes first.
class DateReader {
 public:
  // A set of the orders that a date such as 01/02/03 may have.
  using Orders = uint8_t;
  static constexpr Orders kDayFirst = 1, kMonthFirst = 2, kYearFirst = 4, kAnyOrder = 7;

  enum Result { kRead, kNotADate, kAmbiguous };

  explicit DateReader(Orders orders = kAnyOrder) : orders_(orders) {}

  // Unless the result is kNotADate, it rules out the orders that do not fit `text`.
  Result Read(std::string_view text, Moment& moment);

  Orders orders() const { return orders_; }

 private:
  Result ReadDay(std::string_view text, absl::CivilDay& day);

  Orders orders_;
  std::string last_text_;  // Rows in order of time repeat their date.
  absl::CivilDay last_day_;
};

// For "dmy", "mdy" or "ymd". Any other name leaves the order open.
DateReader::Orders DateOrdersNamed(std::string_view name);

}  // namespace freshet
