// One spelling for texts that differ only in how they were saved or sent.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace freshet {

// For text that is not empty: whether it starts and ends with visible ASCII.
inline bool HasGraphicEnds(std::string_view text) {
  return static_cast<signed char>(text.front()) > ' ' &&
         static_cast<signed char>(text.back()) > ' ';
}

// Whether `text` is ASCII with no blank or control character at either end, and so canonical.
// It branches and loads as XXH3 does on short texts, so that inlined before Hash it adds little.
inline bool IsPlainAscii(std::string_view text) {
  const char* const data = text.data();
  const size_t size = text.size();
  const auto load = [data](size_t at, auto word) {
    std::memcpy(&word, data + at, sizeof word);
    return word;
  };
  if (size > 8) {
    uint64_t bits = load(0, uint64_t{}) | load(size - 8, uint64_t{});
    if (size > 16) bits |= load(8, uint64_t{}) | load(size - 16, uint64_t{});
    for (size_t at = 16; at + 16 < size; at += 8) bits |= load(at, uint64_t{});
    if ((bits & 0x8080808080808080) != 0) return false;
  } else if (size >= 4) {
    if (((load(0, uint32_t{}) | load(size - 4, uint32_t{})) & 0x80808080) != 0) return false;
  } else if (size == 0) {
    return true;
  } else if (static_cast<signed char>(data[size / 2]) < 0) {
    return false;
  }
  return HasGraphicEnds(text);
}

// `text` without white space at its ends, and with its accents composed (Unicode's NFC). Bytes that
// are not UTF-8 stay as they are. The result is part of `text`, or else all of `scratch`.
std::string_view CanonicalText(std::string_view text, std::string& scratch);

std::string CanonicalText(std::string_view text);

}  // namespace freshet
