// What all formats share: labels, sources, batches and limits.
#include "core/formats/event_reader.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cmath>

#include "core/formats/record_reader.h"
#include "core/formats/text.h"
#include "tests/formats/transcript.h"
#include "tests/support/memory_source.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Gzipped(const std::string& text) {
  const TempDir dir;
  gzFile file = gzopen(dir.Path("f").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return ReadFile(dir.Path("f"));
}

// The transcript of events with these labels, which must be the same in every format.
std::string ReadLabels(const std::vector<std::string>& labels, const std::string& positive = "") {
  ReaderOptions options;
  options.positive = positive;
  std::array<std::string, 4> files = {"label\n", "\n", "\n", "\n"};
  for (const std::string& label : labels) {
    files[0] += label + "\n";
    files[1] += fmt::format("{{\"label\":\"{}\"}}\n", label);
    files[2] += label + " qid:1\n";
    files[3] += label + " |\n";
  }
  std::string transcript = Transcript(files[0], options);
  EXPECT_EQ(Transcript(files[1], options), transcript);
  EXPECT_EQ(Transcript(files[2], options), transcript);
  options.format = "vw";
  EXPECT_EQ(Transcript(files[3], options), transcript);
  return transcript;
}

TEST(LabelsTest, EvidentLabelsNeedNoOption) {
  EXPECT_EQ(ReadLabels({"1", "+1", "1.0", "YES", "True"}), Repeated("-> yes\n", 5));
  EXPECT_EQ(ReadLabels({"0", "0.0", "No", "FALSE", "0"}), Repeated("-> no\n", 5));
  EXPECT_EQ(ReadLabels({"-1", "1", "-1", "1"}), Repeated("-> no\n-> yes\n", 2));
}

TEST(LabelsTest, OtherPairsNeedPositive) {
  EXPECT_THAT(ReadLabels({"ham", "ham", "spam"}),
              AllOf(StartsWith("error: f, line 2: "), HasSubstr("seen: \"ham\", \"spam\")"),
                    HasSubstr("--positive")));
  EXPECT_EQ(ReadLabels({"ham", "SPAM", "Ham"}, "spam"), "-> no\n-> yes\n-> no\n");
  EXPECT_EQ(ReadLabels({"1", "2.0"}, "2"), "-> no\n-> yes\n");
  EXPECT_THAT(ReadLabels({"ham", "spam"}, "junk"), HasSubstr("no label so far is \"junk\""));
}

TEST(LabelsTest, AThirdClassOrAMissingLabelIsAnError) {
  EXPECT_THAT(ReadLabels({"a", "b", "c"}, "a"),
              HasSubstr("line 4: the label \"c\" is one of more"));
  EXPECT_THAT(ReadLabels({"1", "0", "-1"}), HasSubstr("more than two classes"));
  EXPECT_THAT(ReadLabels({"a", "NA"}, "a"), HasSubstr("line 3: the label is missing"));
}

TEST(EventReaderTest, ReadsAFileAndReportsProgress) {
  const TempDir dir;
  ASSERT_OK_AND_ASSIGN(const auto reader,
                       EventReader::Open(dir.Write("f", Repeated("1 1:1\n", 4)), {}));
  TranscriptSink sink;
  EXPECT_EQ(reader->Read(1, sink).value_or(0), 1);
  EXPECT_EQ(reader->Progress(), 0.25);
  EXPECT_EQ(reader->Read(10, sink).value_or(0), 3);
  EXPECT_EQ(reader->Progress(), 1);
  EXPECT_THAT(EventReader::Open(dir.Path("absent"), {}),
              IsError(absl::StatusCode::kNotFound, "absent: cannot open"));
  EXPECT_THAT(Drain(EventReader::Open(dir.path(), {})), HasSubstr("directory"));
}

TEST(EventReaderTest, GivesWhatAPipeHasWithoutWaitingForMore) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string_view text = "{\"label\":1}\n{\"lab";
  ASSERT_EQ(write(ends[1], text.data(), text.size()), text.size());
  ASSERT_OK_AND_ASSIGN(const auto reader,
                       EventReader::Open(fmt::format("/dev/fd/{}", ends[0]), {}));
  TranscriptSink sink;
  EXPECT_EQ(reader->Read(10, sink).value_or(0), 1);
  EXPECT_EQ(reader->Progress(), std::nullopt);
  for (const int end : ends) close(end);
}

TEST(EventReaderTest, ACallStopsAfterAboutAMegabyte) {
  const std::string line = "1 1:1" + std::string(1018, ' ') + "\n";
  ASSERT_OK_AND_ASSIGN(const auto reader,
                       EventReader::Open(MemorySource(Repeated(line, 3000)), "f", {}));
  TranscriptSink sink;
  EXPECT_EQ(reader->Read(3000, sink).value_or(0), 1024);
}

TEST(EventReaderTest, ASinksErrorGetsTheLineAndSpendsTheReader) {
  ASSERT_OK_AND_ASSIGN(const auto reader,
                       EventReader::Open(MemorySource("1 | a\n1 -2 | a\n1 | a\n"), "f", {}));
  TranscriptSink sink;
  for (int call = 0; call < 2; ++call) {
    EXPECT_THAT(reader->Read(10, sink),
                IsError(absl::StatusCode::kInvalidArgument, "f, line 2: negative weight"));
  }
  EXPECT_EQ(sink.text(), "a:1 -> yes\n");
}

TEST(EventReaderTest, AFileNeedNotHaveAModelsCategoricalNames) {
  ReaderOptions options;
  options.model_categorical = {"zip", "absent"};
  EXPECT_EQ(Transcript("label,zip\n1,7\n", options), "zip=7 -> yes\n");
  EXPECT_EQ(Transcript(R"({"label":1,"zip":7})", options), "zip=7 -> yes\n");
  EXPECT_EQ(Transcript("1 1:7\n", options), "1:7 -> yes\n");
  EXPECT_EQ(Transcript("1 | a:7\n", options), "a#7 -> yes\n");
}

TEST(EventReaderTest, FilesWithNoRowsHaveNoEvents) {
  for (const char* file : {"", "\n \n", "label,a\n"}) EXPECT_EQ(Transcript(file), "");
}

TEST(EventReaderTest, RefusesWhatIsNotText) {
  EXPECT_THAT(Transcript(std::string("\xff\xfel\0a\0", 6)), HasSubstr("UTF-16"));
  EXPECT_THAT(Transcript("PK\x03\x04"), HasSubstr("neither UTF-8 text nor gzip"));
  EXPECT_THAT(Transcript("label,a\n1,Zürich\n1,Z\xfcrich\n"),
              StartsWith("a=Zürich -> yes\nerror: f, line 3: the text is not UTF-8"));
  ReaderOptions options;
  options.format = "xml";
  EXPECT_THAT(Transcript("", options), HasSubstr("\"xml\" is unknown"));
}

TEST(EventReaderTest, ReadsANamedEncoding) {
  ReaderOptions options;
  options.encoding = "windows-1252";
  EXPECT_EQ(Transcript("label,a,b\n1,Z\xfcrich,5 \x80\n", options), "a=Zürich b#5 -> yes\n");
  options.encoding = "utf-16";
  const std::u16string wide = u"\ufefflabel\ta\r\n1\t\U0001f4e6\r\n";
  const std::string bytes(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
  EXPECT_EQ(Transcript(Gzipped(bytes), options, 1), "a=\U0001f4e6 -> yes\n");
  EXPECT_EQ(Transcript(bytes, options, 1), "a=\U0001f4e6 -> yes\n");
  EXPECT_THAT(Transcript(bytes + "x", options), HasSubstr("does not fit --encoding"));
  options.encoding = "runes";
  EXPECT_THAT(Transcript("", options), HasSubstr("\"runes\" is unknown"));
}

TEST(ShuffleTest, KeepsEveryEventAndFollowsTheSeed) {
  std::string file = "Title\nlabel,a,b\n";
  for (int i = 0; i < 3000; ++i) {
    file += fmt::format("{:d},{}.5,\"x\n{}\"\n\n", i < 1000, i, std::string(i % 999, 'y'));
  }
  const auto sorted = [](const std::string& text) {
    std::vector<std::string> lines = absl::StrSplit(text, "a#");
    std::ranges::sort(lines);
    return lines;
  };
  ReaderOptions options;
  options.shuffle = true;
  const std::string shuffled = Transcript(file, options);
  EXPECT_TRUE(sorted(shuffled) == sorted(Transcript(file)));
  EXPECT_TRUE(shuffled == Transcript(file, options, 999, 7));
  options.shuffle_seed = 2;
  EXPECT_TRUE(shuffled != Transcript(file, options));
}

TEST(ShuffleTest, GivesNothingOfABadOrOverlargeFile) {
  ReaderOptions options;
  options.shuffle = true;
  const std::string good = Repeated("1 | a:1\n", 50'000);
  EXPECT_THAT(Transcript(good + "0 | a:x\n", options), StartsWith("error: f, line 50001: "));
  EXPECT_THAT(Transcript("1 | a\n1 -2 | a\n1 | a", options), HasSubstr("line 2: negative weight"));
  options.max_shuffle_bytes = 1 << 20;
  EXPECT_THAT(Transcript(good, options), AllOf(StartsWith("error: "), HasSubstr("limit of 1 MiB")));
}

TEST(EventReaderTest, LinesMayReachTheLimit) {
  const std::string line = "{\"label\":1}" + std::string(kMaxLineBytes - 11, ' ');
  EXPECT_THAT(Transcript(line + "\n" + line + " \n"),
              StartsWith("-> yes\nerror: f, line 2: the line is longer than the limit of 8 MiB"));
}

TEST(GzipTest, ReadsEveryMember) {
  const std::string file =
      Gzipped("1 1:1\n0 ") + Gzipped("") + Gzipped(Repeated("2:1\n0 ", 50'000));
  const std::string events = "1:1 -> yes\n" + Repeated("2:1 -> no\n", 50'000) + "-> no\n";
  EXPECT_TRUE(Transcript(file) == events);
  EXPECT_TRUE(Transcript(file, {}, 1) == events);
}

TEST(GzipTest, DamageIsNeverAShortFile) {
  const std::string member = Gzipped("{\"label\":1}\n{\"label\":0}\n");
  for (size_t size = 2; size < member.size(); ++size) {
    EXPECT_THAT(Transcript(member.substr(0, size)), HasSubstr("gzip data is damaged")) << size;
  }
  std::string bad_checksum = member;
  bad_checksum[member.size() - 5] ^= 1;
  EXPECT_THAT(Transcript(bad_checksum), HasSubstr("gzip data is damaged"));
  EXPECT_THAT(Transcript(member + "x" + member.substr(1)),
              StartsWith("-> yes\n-> no\nerror: f, line 3: the gzip data is damaged"));
}

std::string Pieces(const std::vector<std::string>& choices) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(choices));
  return fmt::format("{}", fmt::join(pieces, ""));
}

RC_GTEST_PROP(EventReaderTest, ChunksBatchesAndGzipChangeNothing, ()) {
  const std::string file =
      *rc::gen::element<std::string>("label,a\n", "1 |f a:1\n", "1 1:1\n", "{\"label\":1}\n") +
      Pieces(
          {"1,x\n", "0,\"y\n\"\r\n", "1 |f a:2 b\n", "0 2:1\n", "{\"label\":0,\"é\":1}\n", "\n"});
  const size_t chunk = *rc::gen::inRange(1, 20);
  const size_t max_events = *rc::gen::inRange(1, 4);
  RC_ASSERT(Transcript(file, ToPredict(), chunk, max_events) == Transcript(file, ToPredict()));
  RC_ASSERT(Transcript(Gzipped(file), {}, chunk, max_events) == Transcript(file));
}

RC_GTEST_PROP(EventReaderTest, NumbersSurviveEveryFormat, (double real, uint32_t whole)) {
  RC_PRE(std::isfinite(real));
  whole >>= *rc::gen::inRange(0, 32);
  const std::string event = fmt::format("a#{} b#{} -> yes\n", real, whole);
  RC_ASSERT(Transcript(fmt::format("label,a,b\n1,{},{}", real, whole)) == event);
  RC_ASSERT(Transcript(fmt::format("1 | a:{} b:{}", real, whole)) == event);
  RC_ASSERT(Transcript(fmt::format(R"({{"label":1,"a":{:.17e},"b":{}}})", real, whole)) == event);
  RC_ASSERT(Transcript(fmt::format("1 1:{} 2:{}", real, whole)) ==
            fmt::format("1:{} 2:{} -> yes\n", real, whole));
}

RC_GTEST_PROP(EventReaderTest, ShortNumbersAreReadExactlyAsLongOnes, ()) {
  for (int i = 0; i < 100; ++i) {
    const auto size = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, 12));
    const auto text = *rc::gen::container<std::string>(
        size, rc::gen::elementOf(std::string("00112233445566778899..,-e/")));
    const std::string padded = text + std::string(kPadding, i % 2 == 0 ? '.' : '7');
    const char mark = i % 3 == 0 ? ',' : '.';
    const double expected = ParseNumber(text, mark);
    double value = 0;
    RC_ASSERT(ParseFinite({padded.data(), size}, value, mark) == std::isfinite(expected));
    if (std::isfinite(expected)) {
      RC_ASSERT(std::bit_cast<uint64_t>(value) == std::bit_cast<uint64_t>(expected));
    }
  }
}

RC_GTEST_PROP(EventReaderTest, AnyTextSurvivesQuoting, ()) {
  const char separator = *rc::gen::element(',', ';', '\t', '|');
  std::string file = fmt::format("label{}a\n", separator);
  std::string events;
  for (int row = 0; row < 3; ++row) {
    const std::string text = "<" + Pieces({",", ";", "\t", "|", "\"", "\n", " ", "é", "1"}) + ">";
    file += fmt::format("1{}\"", separator);
    for (const char c : text) file.append(c == '"' ? 2 : 1, c);
    file += "\"\n";
    events += fmt::format("a={} -> yes\n", text);
  }
  RC_ASSERT(Transcript(file, {}, *rc::gen::inRange(1, 100)) == events);
}

}  // namespace
}  // namespace freshet
