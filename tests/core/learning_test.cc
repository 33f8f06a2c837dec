// That the rules and the metrics compute what they should.

#include <Eigen/Dense>
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck/gtest.h>

#include "tests/core/events.h"

namespace freshet {
namespace {

constexpr auto kBadConfig = absl::StatusCode::kInvalidArgument;

double Logit(double p) { return std::log(p / (1 - p)); }
double LogLoss(double p, bool label) { return -std::log(label ? p : 1 - p); }

TEST(Sgd, MatchesStepsWorkedByHand) {
  const auto model = NewModel(R"({"rule": "sgd", "learning_rate": 0.5})");
  // p = 0.5, so each weight gains 0.5 * 0.5 * x: intercept 0.25, a 0.5.
  EXPECT_EQ(*Teach(*model, R"({"sparse": {"a": 2}, "label": true})"), 0.5);
  // p = σ(0.75) = 0.679179; the step is -0.5 * 2 * p.
  EXPECT_NEAR(*Teach(*model, R"({"sparse": {"a": 1, "b": -1}, "label": false, "weight": 2})"),
              0.679179, 1e-6);
  EXPECT_NEAR(Logit(Ask(*model, "{}")), -0.429179, 1e-6);
  EXPECT_NEAR(Logit(Ask(*model, R"({"sparse": {"a": 1}})")), -0.429179 - 0.179179, 1e-6);
  EXPECT_NEAR(Logit(Ask(*model, R"({"sparse": {"b": 1}})")), 0.25, 1e-6);
}

RC_GTEST_PROP(Sgd, LazyDecayEqualsTheDenseSchedule, (uint64_t seed)) {
  const auto model = NewModel(R"({"rule": "sgd", "c1": 3, "c2": 10, "l2": 0.2})");
  std::mt19937_64 random(seed);
  Eigen::Vector4d w = Eigen::Vector4d::Zero();
  double intercept = 0;
  for (int t = 0; t < 40; ++t) {
    v1::Event event;
    event.set_label(random() % 2 == 0);
    Eigen::Vector4d x;
    for (int i = 0; i < 4; ++i) {
      (*event.mutable_sparse())[std::to_string(i)] = x[i] = static_cast<double>(random() % 3) - 1;
    }
    const double p = Sigmoid(intercept + w.dot(x));
    RC_ASSERT(std::abs((*Teach(*model, {&event, 1}))[0] - p) < 1e-12);
    const double rate = 3.0 / (t + 10);
    const double slope = p - (event.label() ? 1 : 0);
    w = (1 - rate * 0.2) * w - rate * slope * x;
    intercept -= rate * slope;
  }
}

RC_GTEST_PROP(Loss, SlopeMatchesFiniteDifferences, (bool label)) {
  const double margin = *rc::gen::inRange(-1000, 1000) / 100.0;
  const double rise =
      LogLoss(Sigmoid(margin + 1e-4), label) - LogLoss(Sigmoid(margin - 1e-4), label);
  RC_ASSERT(std::abs(rise / 2e-4 - LossSlope(margin, label)) < 1e-6);
}

TEST(Sgd, StepsDownTheLossGradient) {
  const auto model = NewModel(R"({"rule": "sgd", "learning_rate": 0.1})");
  ASSERT_OK(Teach(*model, R"({"sparse": {"a": 1}, "label": true})"));
  const auto weight = [&] {
    return Logit(Ask(*model, R"({"sparse": {"a": 1}})")) - Logit(Ask(*model, "{}"));
  };
  const double intercept = Logit(Ask(*model, "{}"));
  const double before = weight();
  const auto loss = [&](double w) { return LogLoss(Sigmoid(intercept + 3 * w), false); };
  ASSERT_OK(Teach(*model, R"({"sparse": {"a": 3}, "label": false})"));
  EXPECT_NEAR(weight() - before, -0.1 * (loss(before + 1e-5) - loss(before - 1e-5)) / 2e-5, 1e-8);
}

class EachRule : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Rules, EachRule,
                         testing::Values("{}", R"({"rule": "sgd", "c1": 50, "c2": 1000})"),
                         [](const auto& info) { return info.index == 0 ? "adaptive" : "sgd"; });

TEST_P(EachRule, RecoversTrueProbabilities) {
  const auto model = NewModel(GetParam());
  Shop shop(1);
  ASSERT_OK(Teach(*model, shop.Next(20'000)));
  EXPECT_LT(shop.ErrorOf(*model), 0.02);
}

TEST_P(EachRule, WeightsCountAsRepeats) {
  const auto model = NewModel(GetParam());
  std::mt19937_64 random(1);
  Events events(10'000);
  for (v1::Event& event : events) {
    event.set_label(random() % 2 == 0);
    event.set_weight(event.label() ? 3 : 1);
  }
  ASSERT_OK(Teach(*model, events));
  const double answer = Ask(*model, "{}");
  EXPECT_NEAR(answer, 0.75, 0.03);
  ASSERT_OK(Teach(*model, R"({"features": {"a": 1}, "label": false, "weight": 0})"));
  EXPECT_EQ(Ask(*model, "{}"), answer);
}

TEST_P(EachRule, DeclaredDownsamplingCorrectsAnswersAndMetrics) {
  const auto model = NewModel(GetParam());
  ASSERT_OK(model->Update(
      FromJson<v1::ModelConfig>(R"({"negative_sample_rate": 0.1, "window": 10000})"), {}));
  Shop shop(1);
  shop.intercept = -3.5;
  Events kept;
  for (int i = 0; i < 100'000; ++i) {
    if (v1::Event event = shop.Next(); event.label() || i % 10 == 0) kept.push_back(event);
  }
  ASSERT_OK(Teach(*model, kept));
  double predicted = 0;
  double truth = 0;
  for (int i = 0; i < 2000; ++i) {
    predicted += Ask(*model, shop.Next());
    truth += shop.truth();
  }
  EXPECT_NEAR(predicted / truth, 1, 0.1);
  EXPECT_NEAR(model->Report().calibration, 1, 0.05);
  EXPECT_NEAR(model->Report().positive_rate / (truth / 2000), 1, 0.1);
}

TEST(Adaptive, LearnsAResponseThatBends) {
  const auto model = NewModel();
  std::mt19937_64 random(1);
  Events events(3000);
  for (v1::Event& event : events) {
    const double age = std::uniform_real_distribution<double>(0, 90)(random);
    Feature(event, "age").set_number_value(age);
    event.set_label(age > 30 && age < 60);
  }
  ASSERT_OK(Teach(*model, events));
  EXPECT_LT(Ask(*model, R"({"features": {"age": 10}})"), 0.05);
  EXPECT_GT(Ask(*model, R"({"features": {"age": 45}})"), 0.95);
  EXPECT_LT(Ask(*model, R"({"features": {"age": 80}})"), 0.05);
}

TEST(Adaptive, LearnsQuicklyFromVectorsOfUnitLength) {
  constexpr int kWords = 64;
  std::mt19937_64 random(1);
  Events events(1000);
  for (v1::Event& event : events) {
    event.set_label(random() % 10 == 0);
    for (int i = 0; i < kWords; ++i) {
      const bool telling = event.label() && i < 8;
      const uint64_t word = telling ? random() % 100 : 100 + random() % 3000;
      (*event.mutable_sparse())[std::to_string(word)] = 1 / std::sqrt(kWords);
    }
  }
  const auto model = NewModel();
  ASSERT_OK(Teach(*model, events));
  EXPECT_LT(model->Report().lifetime_log_loss, 0.185);
}

TEST(Adaptive, EveryInstructionSetAgrees) {
  const Events events = Shop(1).Next(500);
  const std::vector<double> expected = *Teach(*NewModel(), events);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_THAT(*Teach(*NewModel(), events),
                testing::Pointwise(testing::DoubleNear(1e-4), expected))
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Metrics, CoverTheWindowWithLossesTakenBeforeEachStep) {
  const auto model = NewModel(R"({"window": 100})");
  const Events events = Shop(1).Next(350);
  const std::vector<double> answers = *Teach(*model, events);
  double loss = 0, predicted = 0, observed = 0, lifetime = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    lifetime += LogLoss(answers[i], events[i].label());
    if (i < 250) continue;
    loss += LogLoss(answers[i], events[i].label());
    predicted += answers[i];
    observed += events[i].label() ? 1 : 0;
  }
  const Metrics metrics = model->Report();
  EXPECT_EQ(metrics.events, 350);
  EXPECT_EQ(metrics.window_events, 100);
  EXPECT_NEAR(metrics.rolling_log_loss, loss / 100, 1e-6);
  EXPECT_NEAR(metrics.lifetime_log_loss, lifetime / 350, 1e-6);
  EXPECT_NEAR(metrics.calibration, predicted / observed, 1e-6);
  const double rate = observed / 100;
  EXPECT_NEAR(metrics.baseline_log_loss,
              rate * LogLoss(rate, true) + (1 - rate) * LogLoss(rate, false), 0.02);
  EXPECT_LT(metrics.rolling_log_loss, metrics.baseline_log_loss);
}

RC_GTEST_PROP(Metrics, HistoryIsBoundedAndSpansTheWholeLife, ()) {
  const int events = *rc::gen::resize(100, rc::gen::inRange(1, 20'000));
  const auto answer = [](uint64_t event) { return 1 / (2 + static_cast<double>(event)); };
  Monitor monitor(10);
  for (int i = 0; i < events; ++i) monitor.Record(answer(i), true, 1);
  const Metrics metrics = monitor.Report();
  RC_ASSERT(metrics.history.size() <= History::kMaxSpans);
  uint64_t next = 0;
  for (const Metrics::Point& point : metrics.history) {
    const auto count = static_cast<double>(point.events - next);
    double sum = 0;
    for (; next < point.events; ++next) sum += LogLoss(answer(next), true);
    RC_ASSERT(std::abs(point.log_loss - sum / count) < 1e-5);
  }
  RC_ASSERT(next == static_cast<uint64_t>(events));
}

TEST(Config, RefusalsNameTheSetting) {
  const auto create = [](const char* json) {
    return Model::Create(FromJson<v1::ModelConfig>(json));
  };
  EXPECT_THAT(create(R"({"rule": "adam"})"), IsError(kBadConfig, "one of adaptive, sgd"));
  EXPECT_THAT(create(R"({"window": 0})"), IsError(kBadConfig, "config.window is 0"));
  EXPECT_THAT(create(R"({"learning_rate": 1})"), IsError(kBadConfig, "its own step sizes"));
  EXPECT_THAT(create(R"({"rule": "sgd", "c1": 1})"), IsError(kBadConfig, "both c1 and c2"));
  EXPECT_THAT(create(R"({"rule": "sgd", "l2": 20})"), IsError(kBadConfig, "config.l2"));
  EXPECT_THAT(create(R"({"negative_sample_rate": "NaN"})"), IsError(kBadConfig, "is nan"));
  EXPECT_THAT(create(R"({"max_memory_bytes": 2000000, "id_window": 1000000})"),
              IsError(kBadConfig, "over half"));
}

TEST(Config, UpdateKeepsWhatWasLearnedOrIsRefused) {
  const auto model = NewModel();
  const auto update = [&](const char* json, const std::vector<std::string>& paths = {}) {
    return model->Update(FromJson<v1::ModelConfig>(json), paths);
  };
  ASSERT_OK(update(R"({"rule": "sgd"})"));
  ASSERT_OK(update("{}", {"rule"}));
  ASSERT_OK(update(R"({"rule": "sgd", "learning_rate": 0.1})"));
  Shop shop(1);
  ASSERT_OK(Teach(*model, shop.Next(200)));
  v1::Event wide = Event(R"({"label": true})");
  for (int i = 0; i < 30'000; ++i) (*wide.mutable_sparse())[std::to_string(i)] = 1;
  ASSERT_OK(Teach(*model, {&wide, 1}));
  const v1::Event probe = shop.Next();
  const double answer = Ask(*model, probe);

  constexpr auto kRefused = absl::StatusCode::kFailedPrecondition;
  EXPECT_THAT(update(R"({"rule": "adaptive"})"), IsError(kRefused, "create a new model"));
  EXPECT_THAT(update(R"({"max_memory_bytes": 1048576})"), IsError(kRefused, "do not fit"));
  EXPECT_THAT(update("{}", {"speed"}), IsError(kBadConfig, "\"speed\""));
  ASSERT_OK(update(R"({"c1": 1, "c2": 10, "window": 50})"));
  EXPECT_EQ(model->Report().window_events, 50);
  ASSERT_OK(update("{}", {"window"}));
  EXPECT_EQ(model->Summarise().config.window(), 1000);
  EXPECT_EQ(model->Summarise().config.c2(), 10);
  EXPECT_EQ(Ask(*model, probe), answer);
}

}  // namespace
}  // namespace freshet
