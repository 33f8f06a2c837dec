// freshet status: the diagnosis, and --watch.
#include "cli/status_text.h"
#include "tests/cli/cli_fixture.h"
#include "tests/support/json_message.h"

namespace freshet {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Status : public CliFixture {
 protected:
  static std::string Events(int pairs) {
    std::string events;
    for (int i = 0; i < pairs; ++i) {
      events += R"({"label": true, "city": "Oslo"}
                   {"label": false, "city": "\u001b[2J\nRome"}
)";
    }
    return events;
  }

  // Runs --watch until it has shown a model that is empty and then has 6 events, and interrupts it.
  CommandResult Watch(const std::string& flags, const std::string& empty,
                      const std::string& taught) const {
    const std::string script = R"(
      set -m
      "$1" status --server "$2" --watch --interval 0.05 $5 > "$3" & watcher=$!
      shown() { until grep -qsF "$1" "$2"; do kill -0 $watcher || exit 9; sleep 0.02; done; }
      shown "$6" "$3"
      "$1" observe "$4" --server "$2" > /dev/null
      shown "$7" "$3"
      kill -INT $watcher
      wait $watcher && cat "$3")";
    return RunProgram({"bash", "-c", script, "bash", FRESHET_PROGRAM, server_->address(),
                       dir_.Path("out"), dir_.Write("events.jsonl", Events(3)), flags, empty,
                       taught});
  }
};

TEST_F(Status, GivesTheStateAndACurveOfTheLatestLosses) {
  Output({"observe", "-"}, {.input = Events(5000)});
  EXPECT_THAT(Output({"status", "--curve-window", "100"}),
              AllOf(HasSubstr("CONVERGED: It predicts 99% better"),
                    HasSubstr("AUC          1.0000"), HasSubstr("Log loss per 100 events")));
  auto json = Json(Output({"status", "--json", "--curve-window", "1000"}));
  EXPECT_EQ(json["state"].string_value(), "CONVERGED");
  EXPECT_EQ(json["curve"].list_value().values_size(), 10);
  auto replayed = Json(RunFreshet({"replay", "-", "--json"}, {.input = Events(5000)}).out);
  EXPECT_EQ(replayed["state"].string_value(), "CONVERGED");
  EXPECT_EQ(replayed["advice"].string_value(), json["advice"].string_value());
}

TEST_F(Status, WatchAppendsWhenPipedAndEndsOnCtrlC) {
  const CommandResult result = Watch("", "nothing yet", "learned 6 events");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("nothing yet"), HasSubstr("WARMING_UP"), Not(HasSubstr("\033"))));
}

TEST_F(Status, WatchGivesAJsonLineForEachChange) {
  const CommandResult result = Watch("--json", "Nothing has been learned", "too early");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  const size_t second = result.out.find('\n') + 1;
  EXPECT_EQ(Json(result.out.substr(0, second))["events"].number_value(), 0);
  EXPECT_EQ(Json(result.out.substr(second))["events"].number_value(), 6);
}

TEST(StatusText, ShowsSegmentsAsTextDecisionsAndAProblemWithinTheLinesGiven) {
  const auto model = FromJson<v1::Model>(R"({
      "name": "m", "problem": "the disk is full", "config": {"segment_feature": "city"},
      "decisions": {"tracked": 1200, "pending": 7, "learned": 1190, "cancelled": 3}})");
  const auto convergence = FromJson<v1::Convergence>(R"({
      "events": 16, "state": "STALLED", "advice": "Check it.",
      "history": [{"events": 8, "log_loss": 0.7}, {"events": 16, "log_loss": 0.2}],
      "segments": [{"value": "\u001b[2J\nRome", "window_events": 9}, {"other": true}]})");
  EXPECT_THAT(
      cli::StatusText(model, convergence),
      AllOf(HasSubstr("It cannot learn now: the disk is full"), HasSubstr("STALLED: Check it."),
            HasSubstr("1,200 tracked, 7 awaiting feedback, 1,190 learned, 3 cancelled."),
            HasSubstr(R"("\x1b[2J\nRome")"), HasSubstr("all others")));
  for (const int lines : {1, 12, 30}) {
    EXPECT_EQ(std::ranges::count(cli::StatusText(model, convergence, lines), '\n'), lines);
  }
}

}  // namespace
}  // namespace freshet
