// Quick versions of the benchmark's trials, on a real Model, and what the advice says.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/monitor/trials.h"

namespace freshet {

void PrintTo(ModelState state, std::ostream* out) { *out << StateName(state); }

namespace {

using enum ModelState;
using testing::HasSubstr;
using testing::Not;

const Shape& kTable = kShapes[0];
const Shape& kOneFlag = kShapes[2];

v1::ModelConfig Sgd(double learning_rate) {
  v1::ModelConfig config;
  config.set_rule("sgd");
  config.set_learning_rate(learning_rate);
  return config;
}

class EachState : public testing::TestWithParam<ModelState> {};

TEST_P(EachState, IsRecognised) {
  for (const size_t shape : {0, 4, 6}) {
    EXPECT_EQ(Diagnose(GetParam(), kShapes[shape], 0.3, shape), GetParam()) << kShapes[shape].name;
  }
}

INSTANTIATE_TEST_SUITE_P(, EachState,
                         testing::Values(kWarmingUp, kImproving, kConverged, kNoSignal, kDiverging,
                                         kDrift, kStalled),
                         testing::PrintToStringParamName());

TEST(Diagnosis, SteadyStreamsRaiseNoAlarm) {
  EXPECT_EQ(FalseAlarms(kTable, 0.3, 1, 50'000), 0);
  EXPECT_EQ(FalseAlarms(kOneFlag, 0.005, 1, 200'000), 0);
}

TEST(Diagnosis, EachFlipIsFlaggedAndThenLearned) {
  Lesson lesson({kTable, 1, 0.3, 1.5});
  for (int flips = 0; flips < 3; ++flips) {
    lesson.Learn(6050);
    EXPECT_THAT(lesson.state(), testing::AnyOf(kImproving, kConverged));
    lesson.stream().Flip();
    lesson.Learn(300);
    EXPECT_EQ(lesson.state(), kDrift);
    EXPECT_THAT(lesson.model().Report().advice,
                HasSubstr("Something changed shortly before event"));
  }
}

TEST(Diagnosis, AModelTooSlowToFollowIsNotToldToSlowDown) {
  Lesson lesson({kTable, 1, 0.3, 2}, Sgd(0.05));
  lesson.Learn(5000);
  ASSERT_TRUE(lesson.model().Update(Sgd(1e-5), {}).ok());
  lesson.stream().Flip();
  lesson.Learn(20'000);
  EXPECT_EQ(lesson.state(), kDrift);
  EXPECT_THAT(lesson.model().Report().advice, HasSubstr("a higher learning rate"));
}

TEST(Diagnosis, FollowingTheAdviceEndsDivergence) {
  Lesson lesson({kTable, 1, 0.3, 1.5}, Sgd(3));
  lesson.Learn(5000);
  EXPECT_EQ(lesson.state(), kDiverging);
  EXPECT_THAT(lesson.model().Report().advice, HasSubstr("Lower the learning rate"));
  ASSERT_TRUE(lesson.model().Update(Sgd(0.05), {}).ok());
  lesson.Learn(6000);
  EXPECT_NE(lesson.state(), kDiverging);
  lesson.Learn(14'000);
  EXPECT_THAT(lesson.state(), testing::AnyOf(kImproving, kConverged));
}

TEST(Diagnosis, ARuleWithoutALearningRateIsNotToldToLowerIt) {
  Monitor monitor(1000);
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) monitor.Record(i % 2 == 0 ? 0.01 : 0.99, random() % 2 == 0, 1);
  EXPECT_EQ(monitor.state(), kDiverging);
  EXPECT_THAT(monitor.Report().advice, Not(HasSubstr("learning rate")));
}

TEST(Diagnosis, AStallIsNamedAndEnds) {
  Monitor monitor(1000);
  const auto record = [&](int events, bool positives) {
    for (int i = 0; i < events; ++i) monitor.Record(i % 2 ? 0.9 : 0.1, positives && i % 2, 1);
  };
  record(3000, false);
  EXPECT_THAT(monitor.Report().advice, HasSubstr("Every recent event was a no"));
  record(20'000, true);
  EXPECT_EQ(monitor.Report({.labels_stopped = true}).state, kStalled);
  EXPECT_THAT(monitor.Report({.labels_stopped = true}).advice, HasSubstr("stopped arriving"));
  EXPECT_THAT(monitor.Report({.positives_stopped = true}).advice, HasSubstr("sends Feedback"));
  EXPECT_NE(monitor.Report().state, kStalled);
  record(1500, false);
  EXPECT_EQ(monitor.state(), kStalled);
  EXPECT_THAT(monitor.Report().advice, HasSubstr("No yes has arrived"));
  record(5000, true);
  EXPECT_THAT(monitor.state(), testing::AnyOf(kImproving, kConverged));
}

}  // namespace
}  // namespace freshet
