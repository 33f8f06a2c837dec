#include "core/features/canonical.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

namespace freshet {
namespace {

// Putting a run of combining marks in order takes quadratic time, and no language has so long a run
// (UAX #15, "Stream-Safe Text Format"). A text that has one is not composed.
constexpr int kMostMarks = 30;

// Reads the character at `at`, and moves past it. It is negative where the bytes are not UTF-8.
UChar32 TakeCharacter(std::string_view text, size_t& at) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 character = 0;
  U8_NEXT(bytes, at, text.size(), character);
  return character;
}

// The length of the white space character at `at`, or 0.
size_t SpaceAt(std::string_view text, size_t at) {
  size_t end = at;
  return u_isUWhiteSpace(TakeCharacter(text, end)) ? end - at : 0;
}

std::string_view WithoutPadding(std::string_view text) {
  while (!text.empty() && SpaceAt(text, 0) > 0) text.remove_prefix(SpaceAt(text, 0));
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && U8_IS_TRAIL(text[last])) --last;
    if (SpaceAt(text, last) != text.size() - last) break;
    text.remove_suffix(text.size() - last);
  }
  return text;
}

bool HasTooManyMarks(std::string_view text, const icu::Normalizer2& composer) {
  constexpr UChar32 kFirstMark = 0x300;
  if (text.size() <= size_t{2} * kMostMarks) return false;
  int marks = 0;
  for (size_t at = 0; at < text.size() && marks <= kMostMarks;) {
    const UChar32 character = TakeCharacter(text, at);
    marks = character < kFirstMark || composer.hasBoundaryBefore(character) ? 0 : marks + 1;
  }
  return marks > kMostMarks;
}

}  // namespace

std::string_view CanonicalText(std::string_view text, std::string& scratch) {
  if (IsPlainAscii(text)) return text;
  text = WithoutPadding(text);
  UErrorCode error = U_ZERO_ERROR;  // It arises only when memory runs out.
  static const icu::Normalizer2& composer = *icu::Normalizer2::getNFCInstance(error);
  const icu::StringPiece piece(text.data(), static_cast<int32_t>(text.size()));
  if (HasTooManyMarks(text, composer) || composer.isNormalizedUTF8(piece, error)) return text;
  scratch.clear();
  icu::StringByteSink sink(&scratch);
  composer.normalizeUTF8(0, piece, sink, nullptr, error);
  return scratch;
}

std::string CanonicalText(std::string_view text) {
  std::string scratch;
  return std::string(CanonicalText(text, scratch));
}

}  // namespace freshet
