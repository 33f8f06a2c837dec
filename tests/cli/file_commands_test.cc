// observe, predict and replay.
#include <absl/strings/str_split.h>
#include <rapidcheck.h>
#include <sys/stat.h>

#include <fstream>
#include <future>
#include <numeric>
#include <random>

#include "cli/pipeline.h"
#include "tests/cli/cli_fixture.h"

namespace freshet {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

using FileCommands = CliFixture;

// The same seeded stream, of any length, in one of the formats.
std::string Events(const std::string& format, int count) {
  std::mt19937 random(3);
  std::string text = format == "csv" ? "label,kg,origin\n" : "";
  for (int i = 0; i < count; ++i) {
    const double kg = static_cast<double>(random() % 400) / 10;
    const uint32_t origin = random() % 300;
    const bool yes = static_cast<double>(random() % 60) < kg + 20 * (origin % 2);
    if (format == "csv") {
      text += fmt::format("{:d},{},{}\n", yes, kg, origin < 9 ? "" : fmt::format("o{}", origin));
    } else if (format == "jsonl") {
      text += fmt::format(R"({{"label": {}, "box": {{"kg": {}}}, "tags": ["o{}", "t{}"]}})", yes,
                          kg, origin, origin % 7) +
              "\n";
    } else if (format == "libsvm") {
      text += fmt::format("{} 1:{} {}:1\n", yes ? 1 : -1, kg / 40, origin + 2);
    } else {
      text += fmt::format("{} {} |n kg:{} |c o{}\n", yes ? 1 : -1, 1 + origin % 2, kg, origin);
    }
  }
  return text;
}

Words LinesOf(const std::string& text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }

class EachFormat : public CliFixture, public testing::WithParamInterface<std::string> {};

TEST_P(EachFormat, TheServerAgreesExactlyWithReplay) {
  constexpr int kEvents = 20'000;
  const std::string taught = dir_.Write("taught", Events(GetParam(), kEvents));
  const std::string longer = dir_.Write("longer", Events(GetParam(), kEvents + 1));
  EXPECT_EQ(Json(Output({"observe", taught, "--json"}))["events"].number_value(), kEvents);

  // Replay's last prediction is made by a model that has learned the same events as the server's.
  ASSERT_EQ(RunFreshet({"replay", longer, "--predictions", dir_.Path("out")}).exit_code, 0);
  const Words replayed = LinesOf(ReadFile(dir_.Path("out")));
  const Words served = LinesOf(Output({"predict", longer}));
  ASSERT_THAT(replayed, SizeIs(kEvents + 1));
  ASSERT_THAT(served, SizeIs(kEvents + 1));
  EXPECT_EQ(served.back(), replayed.back());

  auto replay = Json(RunFreshet({"replay", taught, "--json"}).out);
  auto status = Json(Output({"status", "--json"}));
  EXPECT_EQ(replay["log_loss"].number_value(), status["lifetime_log_loss"].number_value());
  for (const char* key : {"events", "rolling_log_loss", "baseline_log_loss"}) {
    EXPECT_EQ(replay[key].number_value(), status[key].number_value()) << key;
  }
  EXPECT_LT(replay["rolling_log_loss"].number_value(), replay["baseline_log_loss"].number_value());
  EXPECT_GT(replay["features"].number_value(), 250);
  EXPECT_GT(replay["events_per_second"].number_value(), 0);
}

INSTANTIATE_TEST_SUITE_P(, EachFormat, testing::Values("csv", "jsonl", "libsvm", "vw"),
                         [](const auto& info) { return info.param; });

TEST_F(FileCommands, TheReadmesExampleLearns) {
  const CommandResult quotes = RunProgram({FRESHET_SOURCE_DIR "/examples/quotes"});
  EXPECT_THAT(Output({"observe", "-", "--label", "accepted"}, {.input = quotes.out}),
              testing::HasSubstr("Learned 20,000 events"));
  const std::string questions = "city,kg,price,member\nOslo,10,25,true\nOslo,10,60,true\n";
  EXPECT_THAT(Output({"predict", "-"}, {.input = questions}),
              testing::MatchesRegex("0\\.9[0-9]*\n0\\.0[0-9]*\n"));
  EXPECT_THAT(Output({"status"}), testing::HasSubstr("better than the baseline"));
}

TEST_F(FileCommands, AKillInMidFileLosesAndRepeatsNothing) {
  const std::string events = Events("csv", 200'000);
  const std::string file = dir_.Write("events.csv", events);
  NewModel("calm");
  Output({"observe", file, "--model", "calm"});

  // A pipe holds the command in mid-file for as long as the test needs.
  const std::string pipe = dir_.Path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Words observe = {"observe", pipe, "--server", server_->address()};
  auto observed = std::async(std::launch::async, [&] { return RunFreshet(observe); });
  {
    std::ofstream feed(pipe, std::ios::binary);
    const size_t half = events.size() / 2;
    feed << events.substr(0, half) << std::flush;
    AwaitVersion(Connect(), 1);
    ASSERT_OK(server_->Restart());
    feed << events.substr(half);
  }
  EXPECT_THAT(observed.get().out, HasSubstr("Learned 200,000 events in"));
  EXPECT_TRUE(Output({"predict", file}) == Output({"predict", file, "--model", "calm"}));
  EXPECT_EQ(Output({"status", "--json"}), Output({"status", "--json", "--model", "calm"}));
}

TEST_F(FileCommands, ObserveStopsAtABadLineAndCanResume) {
  const std::string good = Events("jsonl", 10'000);
  const std::string rest = R"({"label": true, "box": {"kg": 2}})"
                           "\n";
  const CommandResult result = Run({"observe", dir_.Write("bad", good + "{oops\n" + rest)});
  EXPECT_THAT(result, Fails(1, "10001"));
  EXPECT_THAT(result.err,
              HasSubstr("Learned 10,000 events. To go on from there, add --skip 10000"));
  EXPECT_EQ(Version(Connect()), 10'000);

  const std::string mended = dir_.Write("mended", good + rest);
  EXPECT_THAT(Output({"observe", mended, "--skip", "10000"}), HasSubstr("Learned 1 event in"));
  EXPECT_THAT(Run({"observe", mended, "--skip", "20000"}), Fails(1, "the file has 10001"));
  EXPECT_EQ(Version(Connect()), 10'001);
}

TEST_F(FileCommands, ObserveReportsWhatTheServerRefuses) {
  Output({"observe", "-"}, {.input = "label,kg\n1,2\n0,3\n"});
  const CommandResult result = Run({"observe", "-"}, {.input = "label,kg\n1,heavy\n0,light\n"});
  EXPECT_THAT(result, Fails(1, "\"kg\""));
  EXPECT_THAT(result.err, HasSubstr("Learned 0 events."));
  EXPECT_THAT(Run({"observe", "-", "--model", "absent"}), Fails(1, "absent"));
  EXPECT_THAT(Run({"observe", dir_.Path("absent.csv")}), Fails(1, "absent.csv"));
}

TEST_F(FileCommands, FileFlagsNameTheColumns) {
  const std::string file =
      dir_.Write("orders.csv", "order,fate,n,zip\na,won,3,10\nb,lost,1,20\na,won,3,10\n");
  const Words flags = {"--label", "fate",  "--positive", "won", "--weight",      "n",
                       "--id",    "order", "--format",   "csv", "--categorical", "zip"};
  Words observe = {"observe", file};
  observe.insert(observe.end(), flags.begin(), flags.end());
  EXPECT_THAT(Output(observe), HasSubstr("Learned 2 events and skipped 1 whose id"));

  const Client same = NewModel("same");
  ASSERT_OK(same.Observe({{"zip", "10"}}, true, {.weight = 3}));
  ASSERT_OK(same.Observe({{"zip", "20"}}, false));
  const double expected = same.Predict({{"zip", "10"}}).value().probability();
  EXPECT_EQ(Output({"predict", "-"}, {.input = R"({"zip": "10"})"}), fmt::format("{}\n", expected));
  auto json = Json(Output({"predict", "--categorical", "zip", file, "--label", "fate", "--weight",
                           "n", "--id", "order", "--json"}));
  ASSERT_EQ(json["probabilities"].list_value().values_size(), 3);
  EXPECT_EQ(json["probabilities"].list_value().values(0).number_value(), expected);

  observe[0] = "replay";
  observe.push_back("--json");
  EXPECT_EQ(Json(RunFreshet(observe).out)["events"].number_value(), 2);
}

TEST_F(FileCommands, TheModelsCategoricalFeaturesAreReadAsText) {
  Output({"model", "update", "--categorical", "zip"});
  const std::string file = dir_.Write("zips.jsonl", R"({"label": true, "zip": 1234}
{"label": false, "zip": "N1"}
)");
  Output({"observe", file});
  const Words predictions = LinesOf(Output({"predict", file}));
  ASSERT_THAT(predictions, SizeIs(2));
  EXPECT_EQ(std::stod(predictions[0]), Connect().Predict({{"zip", "1234"}}).value().probability());
}

TEST_F(FileCommands, PredictUsesTheModelsNamesAndTypes) {
  const std::string taught =
      "label,Age,netKg,Seen\n1,21,2.5,2024-03-15 14:30\n0,50plus,7,2024-03-16 09:00\n"
      "0,below21,9,2024-03-17 09:00\n";
  auto columns =
      Json(Output({"observe", "-", "--json"}, {.input = taught}))["columns"].list_value();
  Words types;
  for (const auto& column : columns.values()) {
    types.push_back(column.struct_value().fields().at("type").string_value());
  }
  EXPECT_EQ(types, (Words{"label", "category", "number", "date"}));

  const auto called = Connect().Predict({{"Age", "21"},
                                         {"netKg", 2.5},
                                         {"Seen.year", 2024},
                                         {"Seen.month", "Mar"},
                                         {"Seen.weekday", "Fri"},
                                         {"Seen.hour", "14"}});
  const std::string expected = fmt::format("{}\n", called.value().probability());
  Output({"model", "export", "default", dir_.Path("model")});
  for (const char* file : {"AGE;NETKG;SEEN;id\n21;2,5;15.03.2024 14:10;7\n",
                           R"({"age": 21, "netkg": 2.5, "seen": "3/15/2024 2:30 PM"})"}) {
    EXPECT_EQ(Output({"predict", "-"}, {.input = file}), expected);
    EXPECT_EQ(RunFreshet({"predict", "-", "--model-file", dir_.Path("model")}, {.input = file}).out,
              expected);
  }
  EXPECT_THAT(Run({"predict", "-"}, {.input = "Age,kilos\n21,2\n"}),
              Fails(0, "nothing from \"kilos\""));
}

TEST_F(FileCommands, AMissingCategoryIsMissingInAnySpelling) {
  Output({"observe", "-"}, {.input = "label,city\n1,Oslo\n1,NA\n1,Rome\n"});
  const Words answers = LinesOf(Output({"predict", "-"}, {.input = "label,city\n1,\n1,NA\n"}));
  EXPECT_THAT(answers, testing::ElementsAre(answers.at(0), answers.at(0)));
}

TEST_F(FileCommands, SettingsMatchColumnsInAnyCase) {
  const std::string file = dir_.Write("f", "label,REVIEW\n1,so very good\n");
  EXPECT_EQ(Json(RunFreshet({"replay", file, "--text", "review", "--json"}).out)["features"]
                .number_value(),
            3);
}

TEST(Replay, CrossesTheNamespacesOfVwText) {
  std::mt19937 random(3);
  std::string text;
  for (int i = 0; i < 2000; ++i) {
    const uint32_t user = random() % 2;
    const uint32_t item = random() % 2;
    text += fmt::format("{} |u any u{} |i i{}\n", user ^ item, user, item);
  }
  const CommandResult result =
      RunFreshet({"replay", "-", "--crosses", "u*i", "--json"}, {.input = text});
  EXPECT_LT(Json(result.out)["rolling_log_loss"].number_value(), 0.1);
}

// Only the counter could tell the classes apart.
std::string SortedByLabel(int rows) {
  std::string text = "n,label,city\n";
  for (int i = 0; i < rows; ++i) text += fmt::format("{},{:d},c{}\n", i, 2 * i >= rows, i % 5);
  return text;
}

TEST_F(FileCommands, ASortedFileIsPointedOutAndItsCounterDoesNotLeak) {
  const std::string file = dir_.Write("sorted.csv", SortedByLabel(2000));
  EXPECT_THAT(Run({"observe", file}), Fails(1, "add --shuffle"));
  EXPECT_EQ(Version(Connect()), 0);
  EXPECT_THAT(Run({"observe", "-"}, {.input = SortedByLabel(40)}), Fails(0, "--shuffle"));
  EXPECT_THAT(Output({"observe", file, "--in-order"}), HasSubstr("Learned 2,000"));
  EXPECT_THAT(RunFreshet({"replay", file}), Fails(0, "--shuffle"));

  const CommandResult shuffled = RunFreshet({"replay", file, "--shuffle", "--json"});
  EXPECT_EQ(shuffled.err, "");
  EXPECT_NEAR(Json(shuffled.out)["log_loss"].number_value(), std::log(2), 0.02);
}

TEST_F(FileCommands, AShuffledRunCanResume) {
  const std::string text = SortedByLabel(200);
  const std::string file = dir_.Write("sorted.csv", text);
  EXPECT_THAT(Run({"observe", "-", "--shuffle"}, {.input = text + "1,2\n"}),
              Fails(1, "Learned 0 events."));

  // Ids show which rows a run has learned: the last 150 of the order, and then only the first 50.
  const Words observe = {"observe", file, "--shuffle", "--seed", "9", "--id", "n"};
  Words resume = observe;
  resume.insert(resume.end(), {"--skip", "50"});
  EXPECT_THAT(Output(resume), HasSubstr("Learned 150 events in"));
  resume.back() = "49";
  EXPECT_THAT(Output(resume), HasSubstr("Learned 1 event and skipped 150"));
  EXPECT_THAT(Output(observe), HasSubstr("Learned 49 events and skipped 151"));
}

TEST_F(FileCommands, PredictAnswersUpToABadLine) {
  const CommandResult result = Run({"predict", "-"}, {.input = "{\"a\": 1}\n{\"a\": 2}\n{oops\n"});
  EXPECT_THAT(result, Fails(1, "3"));
  EXPECT_EQ(result.out, "0.5\n0.5\n");
}

TEST_F(FileCommands, AFullDiskIsAFailure) {
  const std::string file = dir_.Write("events.csv", Events("csv", 30'000));
  const CommandOptions full = {.output_path = "/dev/full"};
  EXPECT_THAT(Run({"predict", file}, full), Fails(1, "No space"));
  EXPECT_THAT(Run({"status"}, full), Fails(1, "No space"));
  EXPECT_THAT(RunFreshet({"replay", file}, full), Fails(1, "No space"));
  EXPECT_THAT(RunFreshet({"replay", file, "--predictions", "/dev/full"}), Fails(1, "No space"));
}

TEST(Replay, FollowsItsSettings) {
  // With no features the first step moves the intercept by 2 * (1 - 0.5).
  const CommandResult result =
      RunFreshet({"replay", "-", "--rule", "sgd", "--learning-rate", "2", "--predictions", "-"},
                 {.input = "{\"label\": true}\n{\"label\": false}\n"});
  const Words predictions = LinesOf(result.out);
  ASSERT_THAT(predictions, SizeIs(2));
  EXPECT_EQ(predictions[0], "0.5");
  EXPECT_NEAR(std::stod(predictions[1]), 1 / (1 + std::exp(-1)), 1e-6);
  EXPECT_THAT(result.err, HasSubstr("Learned 2 events"));
}

TEST(Replay, RefusesWhatItCannotDo) {
  const TempDir dir;
  const std::string events = Events("jsonl", 9000);
  const std::string file = dir.Write("events", events);
  EXPECT_THAT(RunFreshet({"replay", file, "--rule", "magic"}), Fails(1, "magic"));
  EXPECT_THAT(RunFreshet({"replay", file, "--predictions", file}), Fails(1, "overwrite"));
  EXPECT_EQ(ReadFile(file), events);
  EXPECT_THAT(RunFreshet({"replay", dir.Write("bad", events + "{oops\n")}), Fails(1, "9001"));
}

TEST(Pipeline, UsesEverySlotInOrderUntilAStageFails) {
  EXPECT_TRUE(rc::check([] {
    std::vector<int> ring(*rc::gen::inRange(1, 9));
    const int last = *rc::gen::inRange(0, 60);
    const int refused = *rc::gen::inRange(0, 120);
    const bool fill_fails = *rc::gen::arbitrary<bool>();
    int next = 0;
    std::vector<int> used;
    const absl::Status status = cli::RunPipeline(
        std::span(ring),
        [&](int& slot) -> absl::StatusOr<bool> {
          slot = next++;
          if (slot == last && fill_fails) return absl::DataLossError("");
          return slot < last;
        },
        [&](int slot) {
          used.push_back(slot);
          return slot == refused ? absl::AbortedError("") : absl::OkStatus();
        });
    std::vector<int> expected(std::min(last, refused) + 1);
    std::iota(expected.begin(), expected.end(), 0);
    RC_ASSERT(used == expected);
    RC_ASSERT(absl::IsAborted(status) == (refused <= last));
    RC_ASSERT(absl::IsDataLoss(status) == (refused > last && fill_fails));
  }));
}

}  // namespace
}  // namespace freshet
