// This file only finds which format a text has. Abseil reads it and knows the calendar.
#include "core/formats/dates.h"

#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>

#include "core/formats/text.h"

namespace freshet {
namespace {

constexpr size_t kAbsent = std::string_view::npos;
constexpr size_t kLongest = 64;
constexpr std::string_view kDigits = "0123456789";

bool IsLetter(char c) { return absl::ascii_isalpha(c); }

std::optional<absl::CivilSecond> Parse(const std::string& format, const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(format, text, &time, nullptr)) return std::nullopt;
  return absl::ToCivilSecond(time, absl::UTCTimeZone());
}

bool IsHalfOfDay(std::string_view word) {
  return EqualInAnyCase(word, "am") || EqualInAnyCase(word, "pm");
}

// Z, UTC, CEST, +01, -05:00 or GMT+0100.
bool IsZone(std::string_view word) {
  const size_t letters = std::ranges::find_if_not(word, absl::ascii_isupper) - word.begin();
  word.remove_prefix(letters);
  return letters <= 4 && (word.empty() || (word.size() > 1 && (word[0] == '+' || word[0] == '-') &&
                                           word.find_first_not_of("0123456789:", 1) == kAbsent));
}

// Where the time of day begins, or the size of a text that has none.
size_t FindClock(std::string_view text) {
  size_t end = text.find(':');
  if (end == kAbsent) {
    if (text.size() < 3 || !IsHalfOfDay(text.substr(text.size() - 2))) return text.size();
    end = Trimmed(text.substr(0, text.size() - 2)).size();
  }
  const size_t start = text.substr(0, end).find_last_not_of(kDigits) + 1;
  return end - start == 4 ? end + 1 : start;  // Web servers write 05/Mar/2024:14:30:00.
}

// The C library writes the year after the time. That is appended to `date`.
std::optional<absl::CivilSecond> ReadClock(std::string_view text, std::string& date) {
  std::string clock(text.substr(0, text.find_first_not_of("0123456789:.,")));
  text.remove_prefix(clock.size());
  std::ranges::replace(clock, ',', '.');
  const size_t colons = std::ranges::count(clock, ':');
  if (colons > 2 || (colons > 0 && clock.size() < clock.find(':') + 3)) return std::nullopt;
  std::string format = std::array{"%H", "%H:%M", "%H:%M:%E*S"}[colons];
  for (std::string_view word = TakeWord(text); !word.empty(); word = TakeWord(text)) {
    if (IsHalfOfDay(word)) {
      format.replace(0, 2, "%I") += " %p";
      clock.append(" ").append(word);
    } else if (word.size() == 4 && word.find_first_not_of(kDigits) == kAbsent) {
      date.append(" ").append(word);
    } else if (!IsZone(word)) {
      return std::nullopt;
    }
  }
  return Parse(format, clock);
}

using Fields = absl::InlinedVector<std::string_view, 4>;

// The runs of digits and of letters, less a weekday and the "th" of "5th". None if `text` has
// anything else but separators.
Fields FieldsOf(std::string_view text) {
  if (text.size() == 8 && text.find_first_not_of(kDigits) == kAbsent) {
    return {text.substr(0, 4), text.substr(4, 2), text.substr(6)};
  }
  Fields fields;
  while (!text.empty()) {
    if (!IsDigit(text[0]) && !IsLetter(text[0])) {
      if (fields.empty() || std::string_view(" -/.,").find(text[0]) == kAbsent) return {};
      text.remove_prefix(1);
      continue;
    }
    const std::string_view field(
        text.begin(), std::ranges::find_if_not(text, IsDigit(text[0]) ? IsDigit : IsLetter));
    text.remove_prefix(field.size());
    if (field == "st" || field == "nd" || field == "rd" || field == "th") continue;
    fields.push_back(EqualInAnyCase(field, "sept") ? field.substr(0, 3) : field);
  }
  if (fields.size() == 4 && Parse("%a", std::string(fields[0]))) fields.erase(fields.begin());
  return fields;
}

// `roles` says what each of three fields is, as in "dmy".
std::optional<absl::CivilDay> DayOf(const Fields& fields, std::string_view roles) {
  std::string format;
  std::string text;
  for (size_t i = 0; i < roles.size(); ++i) {
    char code = roles[i];
    if (code == 'm' && IsLetter(fields[i][0])) code = 'b';
    if (code == 'y' && fields[i].size() == 4) code = 'Y';
    if (code == 'y' && fields[i].size() != 2) return std::nullopt;
    format += {'%', code, '/'};
    text.append(fields[i]) += '/';
  }
  const std::optional<absl::CivilSecond> time = Parse(format, text);
  // Other years are more likely codes, except for the two that databases use for "none".
  const bool is_year = time && ((time->year() >= 1800 && time->year() < 2200) ||
                                time->year() == 1 || time->year() == 9999);
  return is_year ? std::optional(absl::CivilDay(*time)) : std::nullopt;
}

}  // namespace

DateReader::Result DateReader::Read(std::string_view text, Moment& moment) {
  if (text.empty() || text.size() > kLongest) return kNotADate;
  moment = {};
  const size_t start = FindClock(text);
  std::string_view before = Trimmed(text.substr(0, start));
  for (const std::string_view link : {"T", ":", " at"}) {
    if (start < text.size() && before.ends_with(link)) before.remove_suffix(link.size());
  }
  std::string date(before);
  if (start < text.size()) {
    const std::optional<absl::CivilSecond> clock = ReadClock(text.substr(start), date);
    if (!clock) return kNotADate;
    if (date.empty() || *clock != absl::CivilDay(*clock)) moment.hour = clock->hour();
  }
  if (date.empty()) return moment.hour ? kRead : kNotADate;
  if (date != last_text_) {
    absl::CivilDay day;
    if (const Result result = ReadDay(date, day); result != kRead) return result;
    last_text_ = date;
    last_day_ = day;
  }
  moment.day = last_day_;
  return kRead;
}

DateReader::Result DateReader::ReadDay(std::string_view text, absl::CivilDay& day) {
  const Fields fields = FieldsOf(text);
  if (fields.size() != 3) return kNotADate;
  const auto read_as = [&](std::string_view roles) {
    const std::optional<absl::CivilDay> found = DayOf(fields, roles);
    if (found) day = *found;
    return found ? kRead : kNotADate;
  };
  const bool short_year = fields[2].size() != 4;
  if (fields[0].size() == 4) return read_as("ymd");
  if (IsLetter(fields[0][0])) return read_as("mdy");
  if (IsLetter(fields[1][0])) return read_as(short_year && orders_ == kYearFirst ? "ymd" : "dmy");

  // 1.2.10 is a version, and 1-2-10 a score.
  const char mark = text[fields[1].data() - text.data() - 1];
  const bool padded = fields[0].size() == 2 && fields[1].size() == 2;
  if (short_year && mark != '/' && (mark == ' ' || !padded)) return kNotADate;

  Orders fitting = 0;
  bool disagree = false;
  for (const auto& [order, roles] :
       {std::pair(kYearFirst, "ymd"), std::pair(kMonthFirst, "mdy"), std::pair(kDayFirst, "dmy")}) {
    const bool usual = order != kYearFirst || mark == '-' || orders_ == kYearFirst;
    const absl::CivilDay other = day;
    if ((orders_ & order) == 0 || !usual || read_as(roles) != kRead) continue;
    disagree |= fitting != 0 && day != other;
    fitting |= order;
  }
  if (fitting == 0) return kNotADate;
  orders_ = fitting;
  // Those who write points put the day first, and that reading came last.
  return disagree && mark != '.' ? kAmbiguous : kRead;
}

DateReader::Orders DateOrdersNamed(std::string_view name) {
  if (name == "dmy") return DateReader::kDayFirst;
  if (name == "mdy") return DateReader::kMonthFirst;
  return name == "ymd" ? DateReader::kYearFirst : DateReader::kAnyOrder;
}

}  // namespace freshet
