// Numbers, blanks and words in a file's text.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace freshet {

// "Padded" text is followed by this many readable bytes, so it can be loaded by word or by vector.
inline constexpr size_t kPadding = 64;

inline bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

inline std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the first blank-delimited word from `text` and returns it: empty if there is none.
std::string_view TakeWord(std::string_view& text);

bool EqualInAnyCase(std::string_view a, std::string_view b);

// In any case.
bool IsAmong(std::string_view name, std::span<const std::string> names);

// The usual ways to write "no value" where a number or label belongs: empty, NA, null and so on.
bool MeansMissing(std::string_view text);

// The number that all of `text` spells, which may be infinite, or else NaN.
double ParseNumber(std::string_view text, char decimal_mark = '.');

inline bool IsNumber(std::string_view text) { return std::isfinite(ParseNumber(text)); }

// Eight bytes of padded text, the first of them lowest.
inline uint64_t LoadWord(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

inline constexpr uint64_t kEachByte = 0x0101010101010101;

// For text as LoadWord gives it, of which the first 1 to 8 bytes count: if all are digits, sets
// `value` to their number and returns true. There is no branch on how many there are.
inline bool ParseDigits(uint64_t word, size_t size, double& value) {
  uint64_t digits = (word ^ '0' * kEachByte) << (64 - 8 * size);
  if ((((digits + (0x7f - 9) * kEachByte) | digits) & 0x80 * kEachByte) != 0) return false;
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  value = static_cast<uint32_t>((digits * (uint64_t{10000} << 32 | 1)) >> 32);
  return true;
}

// As ParseNumber, for padded text. It is faster for up to eight digits with a sign and a mark.
double ParsePadded(std::string_view text, char decimal_mark);

// Sets `value` and returns true if the padded `text` spells a finite number.
inline bool ParseFinite(std::string_view text, double& value, char decimal_mark = '.') {
  if (text.size() - 1 < 8 && ParseDigits(LoadWord(text.data()), text.size(), value)) [[likely]] {
    return true;
  }
  value = ParsePadded(text, decimal_mark);
  return std::isfinite(value);
}

}  // namespace freshet
