// The same text is the same feature, however it is padded and however its accents are encoded.
#include "core/features/canonical.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/core/events.h"

namespace freshet {
namespace {

TEST(CanonicalText, ComposesAndTrimsAndChangesNothingElse) {
  EXPECT_EQ(CanonicalText("Zu\u0308rich"), "Z\u00fcrich");
  EXPECT_EQ(CanonicalText("\u1112\u1161\u11ab"), "\ud55c");
  EXPECT_EQ(CanonicalText("q\u0307\u0323"), "q\u0323\u0307");
  EXPECT_EQ(CanonicalText(" \t\u00a0New  York\u3000\r\n"), "New  York");
  EXPECT_EQ(CanonicalText(" \u00a0 "), "");
  for (const char* text : {"", "a", "OSLO", "\ufb01", "x\u00b2", "\x01", "\xff\xa0", "\u00e0"}) {
    EXPECT_EQ(CanonicalText(text), text);
  }
}

TEST(CanonicalText, LeavesARunOfMarksThatWouldTakeQuadraticTime) {
  std::string text = "a";
  for (int i = 0; i < 16'000; ++i) text += "\u0307\u0323";
  EXPECT_EQ(CanonicalText(text), text);
  const std::string words(100, 'x');
  EXPECT_EQ(CanonicalText(words + "e\u0301"), words + "\u00e9");
}

TEST(CanonicalText, PlainAsciiIsFoundAtEveryLengthAndPlace) {
  for (size_t size = 1; size <= 40; ++size) {
    for (size_t at = 0; at < size; ++at) {
      std::string text(size, 'a');
      EXPECT_TRUE(IsPlainAscii(text));
      text[at] = ' ';
      EXPECT_EQ(IsPlainAscii(text), at > 0 && at + 1 < size) << text;
      text[at] = '\x80';
      EXPECT_FALSE(IsPlainAscii(text)) << size << " " << at;
    }
  }
}

RC_GTEST_PROP(CanonicalText, OfAnyBytesIsItselfCanonical, ()) {
  const std::vector<std::string> pieces = {" ",      "e",    "\u0301", "\u0323", "\u00a0",
                                           "\u2000", "\xc2", "\xa0",   "\u1112", "\u1161"};
  std::string text;
  for (const auto& piece :
       *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))) {
    text += piece;
  }
  const std::string once = CanonicalText(text);
  RC_ASSERT(CanonicalText(once) == once);
}

// Each "#" in a name, value or setting is spelled as given.
std::string ExplainedAfter(const std::string& in_settings, const std::string& in_events) {
  const auto spelled = [](std::string json, const std::string& spelling) {
    for (size_t at = 0; (at = json.find('#')) != json.npos;) json.replace(at, 1, spelling);
    return json;
  };
  const auto model = NewModel(spelled(R"({"categorical": ["code#"], "ignore": ["noise#"],
      "text": ["title#"], "crosses": ["city#*tags#"], "segment_feature": "city#",
      "price_feature": "price#"})",
                                      in_settings));
  const std::string event = spelled(R"({"features": {"city#": "Li#", "kg#": 2, "code#": 7,
      "noise#": 1, "price#": 9, "title#": "a caf#", "tags#": ["#", "a name of over 16 bytes#"]},
      "sparse": {"w#": 1, "a name of over 16 bytes#": 2}, "label": true})",
                                    in_events);
  for (int i = 0; i < 3; ++i) EXPECT_OK(Teach(*model, event));
  EXPECT_EQ(model->KindOf(spelled("kg#", in_settings)), FieldKind::kNumber);
  return Explain(*model, spelled(R"({"features": {"city#": "Li#", "kg#": 3, "code#": "7",
      "noise#": 5, "price#": 9, "title#": "caf#", "tags#": ["a name of over 16 bytes#"]},
      "sparse": {"w#": 1}})",
                                 in_events))
      ->DebugString();
}

TEST(CanonicalText, MakesOneFeatureOfNamesValuesAndSettings) {
  const std::string clean = ExplainedAfter("\u00e9", "\u00e9");
  EXPECT_EQ(ExplainedAfter("\u00e9", "e\u0301"), clean);
  EXPECT_EQ(ExplainedAfter("e\u0301 ", "\u00e9"), clean);
  EXPECT_EQ(ExplainedAfter("x", "x  "), ExplainedAfter("x", "x"));
  EXPECT_NE(ExplainedAfter("e", "e"), clean);
}

TEST(CanonicalText, TwoSpellingsOfOneNumberAreRefused) {
  EXPECT_THAT(Teach(*NewModel(), R"({"features": {"kg": 1, "kg ": 2}, "label": true})"),
              IsError(absl::StatusCode::kInvalidArgument, R"("kg" has two numbers)"));
}

}  // namespace
}  // namespace freshet
