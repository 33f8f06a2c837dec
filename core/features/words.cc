#include "core/features/words.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

namespace freshet {
namespace {

enum class Kind { kSeparator, kLetter, kUnspaced, kMark };

// Reads the character at `at`, and moves past it.
Kind NextCharacter(const std::string& text, size_t& at) {
  if (static_cast<unsigned char>(text[at]) < 0x80) [[likely]] {
    return absl::ascii_isalnum(text[at++]) ? Kind::kLetter : Kind::kSeparator;
  }
  UChar32 character = 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  U8_NEXT(bytes, at, text.size(), character);
  const uint32_t category = character < 0 ? 0 : U_GET_GC_MASK(character);
  if ((category & U_GC_M_MASK) != 0) return Kind::kMark;
  if ((category & (U_GC_L_MASK | U_GC_N_MASK)) == 0) return Kind::kSeparator;
  switch (u_getIntPropertyValue(character, UCHAR_LINE_BREAK)) {
    case U_LB_IDEOGRAPHIC:
    case U_LB_CONDITIONAL_JAPANESE_STARTER:
    case U_LB_NONSTARTER:
    case U_LB_COMPLEX_CONTEXT:
    case U_LB_H2:
    case U_LB_H3:
      return Kind::kUnspaced;
    default:
      return Kind::kLetter;
  }
}

}  // namespace

void WordSplitter::Fold(std::string_view text) {
  folded_.resize(text.size());
  unsigned char bits = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    bits |= static_cast<unsigned char>(text[i]);
    folded_[i] = absl::ascii_tolower(text[i]);
  }
  if (bits < 0x80) return;  // For ASCII that is all there is to it, at a tenth of the cost.

  UErrorCode error = U_ZERO_ERROR;  // It arises only when memory runs out.
  folded_.clear();
  icu::StringByteSink sink(&folded_);
  icu::Normalizer2::getNFKCCasefoldInstance(error)->normalizeUTF8(
      0, {text.data(), static_cast<int32_t>(text.size())}, sink, nullptr, error);
  // Turkish pairs I with ı and İ with i, so its words match across case only if all four are one.
  absl::StrReplaceAll({{"i\u0307", "i"}, {"\u0131", "i"}}, &folded_);
}

std::span<const std::string_view> WordSplitter::Split(std::string_view text, Singles singles) {
  Fold(text);
  words_.clear();
  const auto add = [this](size_t begin, size_t end) {
    words_.emplace_back(folded_.data() + begin, end - begin);
  };
  // A piece is a run of letters, or one character of an unspaced script, with their marks.
  Kind piece = Kind::kSeparator;
  size_t start = 0;
  size_t pair_start = SIZE_MAX;  // Of the unspaced piece just before this one, if there is one.
  for (size_t next = 0; next <= folded_.size();) {  // The string's final zero ends the last piece.
    const size_t at = next;
    const Kind kind = NextCharacter(folded_, next);
    if (kind == Kind::kMark || (kind == piece && kind != Kind::kUnspaced)) continue;
    if (piece == Kind::kLetter) add(start, at);
    if (piece == Kind::kUnspaced) {
      const bool alone = pair_start == SIZE_MAX && kind != Kind::kUnspaced;
      if (pair_start != SIZE_MAX) add(pair_start, at);
      if (alone || singles == Singles::kAlways) add(start, at);
    }
    pair_start = piece == Kind::kUnspaced ? start : SIZE_MAX;
    piece = kind;
    start = at;
  }
  return words_;
}

}  // namespace freshet
