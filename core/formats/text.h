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

// The number that eight bytes of 0 to 9 make, the first of them lowest.
inline double ValueOfDigits(uint64_t digits) {
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return static_cast<int32_t>((digits * (uint64_t{10000} << 32 | 1)) >> 32);
}

// Sets `value` and returns true if the padded `text` spells a finite number. For up to eight
// characters after any minus sign, there is no branch on how many they are.
inline bool ParseFinite(std::string_view text, double& value, char decimal_mark = '.') {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  static constexpr double kDivisors[][8] = {{1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1},
                                            {-1e7, -1e6, -1e5, -1e4, -1e3, -1e2, -1e1, -1}};
  const size_t sign = *text.data() == '-' ? 1 : 0;
  if (const size_t size = text.size() - sign; size - 1 < 8) [[likely]] {
    uint64_t digits = (LoadWord(text.data() + sign) ^ '0' * kEachByte) << (64 - 8 * size);
    // 1 in each byte that is not a digit.
    const uint64_t others = ((digits + (0x7f - 9) * kEachByte) | digits) >> 7 & kEachByte;
    if (others == 0) {
      value = std::copysign(ValueOfDigits(digits), kDivisors[sign][0]);
      return true;
    }
    const unsigned place = std::countr_zero(others);
    if ((others & (others - 1)) == 0 && size > 1 &&
        static_cast<char>(digits >> place) == (decimal_mark ^ '0')) {
      // Those before the mark move over it.
      digits = (digits & (others - 1)) << 8 | (digits & -(others << 8));
      // Both sides of the division are exact, so it rounds as a full parser would.
      value = ValueOfDigits(digits) / kDivisors[sign][place / 8];
      return true;
    }
  }
  value = ParseNumber(text, decimal_mark);
  return std::isfinite(value);
}

}  // namespace freshet
