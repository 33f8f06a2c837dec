// Tracked decisions, on a clock that only the test moves.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/core/events.h"

namespace freshet {
namespace {

using Response = v1::FeedbackResponse;
using Code = absl::StatusCode;

constexpr int64_t kWindow = 600'000;

class Tracker {
 public:
  explicit Tracker(const std::string& config = "{}") : model(NewModel(config)) {}

  // A single event, or with ids a page.
  std::string Track(const std::vector<std::string>& ids = {}) {
    v1::RankRequest request;
    std::vector<uint32_t> indexes = {0};
    std::vector<uint64_t> hashes;
    for (const std::string& id : ids) {
      if (!hashes.empty()) indexes.push_back(hashes.size());
      hashes.push_back(Hash(id));
      request.add_ids(id);
    }
    builder_.Start(model->spec(), Purpose::kPredict, batch_);
    EXPECT_OK(ids.empty() ? builder_.EndEvent({}) : DecodeCandidates(request, builder_));
    return model->Track(std::make_shared<HeldEvents>(batch_, indexes, hashes), now_);
  }

  absl::StatusOr<Decisions::Status> Try(const std::string& id, const std::string& json) {
    auto feedback = FromJson<v1::FeedbackRequest>(json);
    feedback.set_decision_id(id);
    return model->Hear(feedback, now_);
  }
  Decisions::Status Say(const std::string& id, const std::string& json) {
    return Try(id, json).value();
  }

  void Wait(int64_t milliseconds) {
    now_ += milliseconds;
    while (model->HasWindowsToClose(now_)) model->CloseWindows(now_);
  }

  // A decision a second, of which one in five gets a "yes" if the feed is `working`.
  void Run(int seconds, bool working) {
    for (int i = 0; i < seconds; ++i) {
      const std::string id = Track();
      if (working && random_() % 5 == 0) Say(id, R"({"accepted": true})");
      Wait(1000);
    }
  }

  v1::DecisionCounts counts() const { return model->decision_counts(); }
  double positives() const { return model->Report().positive_rate * model->Report().window_events; }

  const std::unique_ptr<Model> model;

 private:
  int64_t now_ = 12345;
  std::mt19937_64 random_{1};
  BatchBuilder builder_;
  Batch batch_;
};

TEST(Feedback, SilenceIsANoWhenTheWindowCloses) {
  Tracker tracker;
  const std::string id = tracker.Track();
  tracker.Wait(kWindow - 1);
  EXPECT_EQ(tracker.model->version(), 0);
  tracker.Wait(1);
  EXPECT_EQ(tracker.model->version(), 1);
  EXPECT_EQ(tracker.positives(), 0);
  EXPECT_EQ(tracker.counts().memory_bytes(), 0);
  EXPECT_EQ(tracker.Say(id, R"({"accepted": true})"), Response::LATE);
  EXPECT_EQ(tracker.counts().late_feedback(), 1);
  EXPECT_EQ(tracker.model->version(), 1);
}

TEST(Feedback, ClicksAddUpToOneExamplePerResult) {
  Tracker tracker;
  const std::string id = tracker.Track({"a", "b", "c", "d", "e"});
  EXPECT_EQ(tracker.Say(id, R"({"clicked": ["b"]})"), Response::RECORDED);
  EXPECT_EQ(tracker.Say(id, R"({"clicked": ["b"]})"), Response::REPEATED);
  EXPECT_THAT(tracker.Try(id, R"({"clicked": ["a", "z"], "final": true})"),
              IsError(Code::kInvalidArgument, "\"z\", which is not among"));
  EXPECT_THAT(tracker.Try(id, R"({"accepted": true})"),
              IsError(Code::kInvalidArgument, "`clicked`"));
  EXPECT_EQ(tracker.model->version(), 0);
  EXPECT_EQ(tracker.Say(id, R"({"clicked": ["d"], "shown": 2, "final": true})"), Response::LEARNED);
  EXPECT_EQ(tracker.model->version(), 4);
  EXPECT_NEAR(tracker.positives(), 2, 1e-6);
  EXPECT_EQ(tracker.Say(id, R"({"clicked": ["a"], "final": true})"), Response::REPEATED);
  EXPECT_EQ(tracker.counts().repeated_feedback(), 2);
  tracker.Wait(kWindow);
  EXPECT_EQ(tracker.model->version(), 4);
}

TEST(Feedback, CancelledDecisionsAndForeignIdsTeachNothing) {
  Tracker tracker;
  Tracker other;
  const std::string id = tracker.Track();
  for (const std::string& unknown : {other.Track(), id + "0", std::string("-"), std::string("1")}) {
    EXPECT_EQ(tracker.Say(unknown, R"({"final": true})"), Response::STATUS_UNSPECIFIED);
  }
  EXPECT_EQ(tracker.counts().unknown_feedback(), 4);
  EXPECT_THAT(tracker.Try(id, R"({"cancel": true, "accepted": true})"),
              IsError(Code::kInvalidArgument, "only the id"));
  EXPECT_EQ(tracker.Say(id, R"({"cancel": true})"), Response::CANCELLED);
  tracker.Wait(kWindow);
  EXPECT_EQ(tracker.model->version(), 0);
  EXPECT_EQ(tracker.counts().cancelled(), 1);
}

TEST(Feedback, FinalClicksWaitForTheSilencesBeforeThem) {
  Tracker tracker;
  for (int i = 1; i <= 1200; ++i) {
    const std::string id = tracker.Track();
    if (i % 10 == 0) {
      EXPECT_EQ(tracker.Say(id, R"({"accepted": true, "final": true})"), Response::QUEUED);
    }
    tracker.Wait(1000);
    EXPECT_NEAR(tracker.positives(), tracker.model->version() / 10.0, 1);
  }
  EXPECT_NEAR(tracker.model->version(), 600, 2);
}

TEST(Feedback, AFewAbandonedDecisionsHoldUpNoOthers) {
  Tracker tracker;
  for (int i = 0; i < 1000; ++i) {
    const std::string id = tracker.Track();
    if (i % 20 == 0) continue;
    EXPECT_EQ(
        tracker.Say(id, i % 3 == 0 ? R"({"accepted": true, "final": true})" : R"({"final": true})"),
        Response::LEARNED);
  }
}

TEST(Feedback, AtTheMemoryCapNewDecisionsGoUntracked) {
  Tracker tracker(R"({"maxDecisionBytes": 5000})");
  const std::string first = tracker.Track();
  for (int i = 0; i < 99; ++i) tracker.Track();
  EXPECT_LE(tracker.counts().memory_bytes(), 5000);
  EXPECT_EQ(tracker.counts().tracked() + tracker.counts().untracked(), 100);
  EXPECT_EQ(tracker.Say(tracker.Track(), R"({"final": true})"), Response::UNTRACKED);
  EXPECT_EQ(tracker.Say(first, R"({"final": true})"), Response::LEARNED);
  EXPECT_NE(tracker.Track(), Decisions::kUntracked);
}

TEST(Feedback, IsNotTakenForDownsampled) {
  Tracker tracker(R"({"negativeSampleRate": 0.1})");
  tracker.Run(3000, /*working=*/true);
  EXPECT_NEAR(Ask(*tracker.model, "{}"), 0.2, 0.05);
}

TEST(Guard, LearnsNoSilenceOfAnOutage) {
  for (const int outage : {200, 3000}) {  // Shorter than the window, and longer.
    Tracker tracker;
    tracker.Run(2000, /*working=*/true);
    EXPECT_EQ(tracker.counts().discarded(), 0);
    tracker.Run(outage, /*working=*/false);
    EXPECT_EQ(tracker.counts().silences_paused(), outage > 600);
    EXPECT_EQ(tracker.model->Report().state == ModelState::kStalled, outage > 600);
    EXPECT_NEAR(Ask(*tracker.model, "{}"), 0.2, 0.05);

    tracker.Run(30, /*working=*/true);
    EXPECT_FALSE(tracker.counts().silences_paused());
    tracker.Run(1000, /*working=*/true);
    EXPECT_NEAR(tracker.counts().discarded(), outage, 30);
    EXPECT_NEAR(Ask(*tracker.model, "{}"), 0.2, 0.05);
  }
}

TEST(Guard, TakesAFinalWithNoAnswerForASilence) {
  Tracker tracker;
  std::mt19937_64 random(1);
  const auto end = [&](bool yes) {
    return tracker.Say(tracker.Track({"a"}),
                       yes ? R"({"clicked": ["a"], "final": true})" : R"({"final": true})");
  };
  for (int i = 0; i < 1000; ++i) end(random() % 2 == 0);
  end(true);
  for (int i = 0; i < 500; ++i) end(false);
  EXPECT_EQ(end(false), Response::DISCARDED);
  EXPECT_TRUE(tracker.counts().silences_paused());
  EXPECT_LT(tracker.model->version(), 1020);
  EXPECT_EQ(tracker.Say(tracker.Track({"a"}), R"({"accepted": false, "final": true})"),
            Response::LEARNED);
  EXPECT_EQ(end(true), Response::LEARNED);
  EXPECT_EQ(end(false), Response::LEARNED);
}

TEST(Guard, DoesNotCountWhatWasNeverShown) {
  Tracker tracker;
  tracker.Run(2000, /*working=*/true);
  for (int i = 0; i < 500; ++i) tracker.Say(tracker.Track(), R"({"cancel": true})");
  tracker.Wait(kWindow);
  EXPECT_FALSE(tracker.counts().silences_paused());
  EXPECT_EQ(tracker.counts().discarded(), 0);
}

TEST(Guard, TakesClicksThatComeInBurstsAndRareOnes) {
  for (const uint64_t one_in : {5, 400}) {
    Tracker tracker;
    std::mt19937_64 random(1);
    std::vector<std::string> clicked;
    for (int i = 1; i <= 20'000; ++i) {
      const std::string id = tracker.Track();
      if (random() % one_in == 0) clicked.push_back(id);
      for (; i % 2500 == 0 && !clicked.empty(); clicked.pop_back()) {
        tracker.Say(clicked.back(), R"({"accepted": true})");
      }
      tracker.Wait(100);
    }
    EXPECT_EQ(tracker.counts().discarded(), 0);
  }
}

RC_GTEST_PROP(Feedback, AccountsForEveryDecisionOnce, (const std::vector<uint16_t>& steps)) {
  const char* const says[] = {R"({"accepted": true})", R"({"accepted": false, "final": true})",
                              R"({"accepted": true, "final": true})", R"({"cancel": true})"};
  Tracker tracker;
  std::vector<std::string> ids = {tracker.Track()};
  for (const uint16_t step : steps) {
    if (step % 8 < 3) ids.push_back(tracker.Track());
    if (step % 8 == 3) tracker.Wait(step * 3L);
    if (step % 8 > 3) tracker.Say(ids[step / 8 % ids.size()], says[step % 4]);
    const v1::DecisionCounts counts = tracker.counts();
    RC_ASSERT(counts.pending() + counts.learned() + counts.cancelled() == ids.size());
    RC_ASSERT(counts.learned() == tracker.model->version());
  }
  tracker.Wait(kWindow);
  RC_ASSERT(tracker.counts().pending() + tracker.counts().memory_bytes() == 0U);
}

}  // namespace
}  // namespace freshet
