// That each rule with a step size, for all its laziness, takes the steps of its textbook form.

#include "core/learn/rules.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "core/learn/steps/steps.h"
#include "tests/core/events.h"

namespace freshet {
namespace {

using Dense = std::vector<double>;
constexpr size_t kWidth = 5;

double Dot(const Dense& a, const Dense& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// A rule with no intercept, and the states of its weights.
class Learner {
 public:
  Learner(std::unique_ptr<Rule> (*make)(const StepOptions&), StepOptions options) {
    options.intercept = false;
    rule_ = make(options);
  }

  double Step(const Dense& x, bool label) {
    std::vector<Term> terms;
    for (size_t j = 0; j < x.size(); ++j) {
      if (x[j] != 0) terms.push_back({states_[j].bytes, static_cast<float>(x[j])});
    }
    const double margin = rule_->Margin(terms);
    EXPECT_EQ(rule_->Step(terms, {label, 1, 0}), margin);
    return margin;
  }

  double weight(size_t j) {
    const Term term = {states_[j].bytes, 1};
    return rule_->Margin({&term, 1});
  }

  Rule& rule() { return *rule_; }

 private:
  struct alignas(64) State {
    std::byte bytes[64];
  };

  std::unique_ptr<Rule> rule_;
  State states_[kWidth] = {};
};

// Column j is in one event of 4^j, so the last ones sleep through whole epochs of decay.
std::pair<Dense, bool> Draw(std::mt19937_64& random) {
  Dense x(kWidth);
  for (size_t j = 0; j < kWidth; ++j) {
    if (random() % (1 << 2 * j) == 0) x[j] = static_cast<double>(random() % 8) / 4 - 0.875;
  }
  return {x, random() % 3 == 0};
}

RC_GTEST_PROP(Rules, MinibatchEqualsItsDenseFormAndSgdIsABatchOfOne, (uint64_t seed)) {
  const uint32_t size = 1 + seed % 4;
  const StepOptions options = {.rate = 0.5, .l2 = 0.4, .batch_size = size};
  Learner learner(seed % 8 == 0 ? MakeSgdRule : MakeMinibatchRule, options);
  std::mt19937_64 random(seed);
  Dense w(kWidth);
  Dense sum(kWidth);
  for (uint32_t t = 1; t <= 600; ++t) {
    const auto [x, label] = Draw(random);
    RC_ASSERT(std::abs(learner.Step(x, label) - Dot(w, x)) < 1e-10);
    const double slope = LossSlope(Dot(w, x), label);
    for (size_t j = 0; j < kWidth; ++j) {
      sum[j] += slope * x[j];
      if (t % size == 0) w[j] = 0.8 * w[j] - 0.5 * std::exchange(sum[j], 0) / size;
    }
  }
}

RC_GTEST_PROP(Rules, AsgdAnswersWithTheWeightedMeanOfItsIterates, (uint64_t seed)) {
  Learner learner(MakeAveragedRule, {.rate = 0.9, .l2 = 1});
  std::mt19937_64 random(seed);
  Dense w(kWidth);
  Dense mean(kWidth);
  double counts = 0;
  for (int t = 0; t < 8000; ++t) {  // Two epochs end.
    const auto [x, label] = Draw(random);
    if (std::abs(learner.Step(x, label) - Dot(mean, x)) > 1e-9) RC_FAIL(std::to_string(t));
    const double rate = 0.9 / std::pow(1 + 0.9 * t, 0.75);
    const double slope = LossSlope(Dot(w, x), label);
    const double count = (t + 1.0) * (t + 1.0);
    counts += count;
    for (size_t j = 0; j < kWidth; ++j) {
      w[j] = (1 - rate) * w[j] - rate * slope * x[j];
      mean[j] += (w[j] - mean[j]) * count / counts;
    }
  }
}

RC_GTEST_PROP(Rules, FtrlWithoutPenaltiesIsAdagrad, (uint64_t seed)) {
  Learner learner(MakeFtrlRule, {.rate = 0.3});
  std::mt19937_64 random(seed);
  Dense w(kWidth);
  Dense squares(kWidth);
  for (int t = 0; t < 200; ++t) {
    const auto [x, label] = Draw(random);
    RC_ASSERT(std::abs(learner.Step(x, label) - Dot(w, x)) < 1e-10);
    const double slope = LossSlope(Dot(w, x), label);
    for (size_t j = 0; j < kWidth; ++j) {
      squares[j] += slope * x[j] * slope * x[j];
      w[j] -= 0.3 * slope * x[j] / (1 + std::sqrt(squares[j]));
    }
  }
}

TEST(Rules, FtrlsL1LeavesNoiseAtExactlyZero) {
  Learner learner(MakeFtrlRule, {.rate = 0.1, .l1 = 60});
  std::mt19937_64 random(1);
  const auto sign = [&] { return random() % 2 == 0 ? 1.0 : -1.0; };
  for (int t = 0; t < 2000; ++t) {
    const Dense x = {sign(), sign(), sign()};
    learner.Step(x, (x[0] > 0) == (random() % 10 > 0));
  }
  EXPECT_GT(learner.weight(0), 1);
  EXPECT_EQ(learner.weight(1), 0);
  EXPECT_EQ(learner.weight(2), 0);
}

TEST(Rules, SgdQnDecaysAnIdleWeightAsSgdDoesAndSlowsABusyOne) {
  Learner learner(MakeQuasiNewtonRule, {.rate = 0.1, .l2 = 0.01});
  learner.Step({0, 1}, true);
  const double start = learner.weight(1);
  for (int t = 0; t < 999; ++t) learner.Step({1}, t % 2 == 0);
  EXPECT_NEAR(learner.weight(1), start * (10 + 0.01) / (10 + 0.01 * 1000), 1e-12);

  const double before[] = {learner.weight(0), learner.weight(1)};
  learner.Step({1, 1}, true);
  EXPECT_LT(learner.weight(0) - before[0], (learner.weight(1) - before[1]) / 3);
}

TEST(Rules, SecondOrderUntanglesCorrelatedFeaturesAndSeldomChangesItsMatrix) {
  Learner second(MakeSecondOrderRule, {.rate = 100});
  Learner first(MakeSgdRule, {.rate = 0.05});
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  constexpr int kEvents = 40'000;
  for (int t = 0; t < kEvents; ++t) {
    const double common = normal(random);
    const Dense x = {common, common + normal(random) / 50};
    const bool label = std::bernoulli_distribution(Sigmoid(30 * (x[1] - x[0])))(random);
    second.Step(x, label);
    first.Step(x, label);
  }
  EXPECT_NEAR(second.weight(1), 30, 2);
  EXPECT_LT(first.weight(1), 10);
  EXPECT_LT(second.rule().bulk_state().revision, kEvents / 100);
  EXPECT_EQ(second.rule().bulk_state().used, 3 * sizeof(double));
}

TEST(Rules, SecondOrderGoesOnLearningPastItsDenseWeights) {
  Learner learner(MakeSecondOrderRule, {.rate = 1, .dense_weights = 2});
  for (int t = 0; t < 8000; ++t) {
    Dense x(4);
    x[t % 4] = 1;
    learner.Step(x, t / 4 % 4 > 0);
  }
  for (size_t j = 0; j < 4; ++j) EXPECT_NEAR(learner.weight(j), std::log(3), 0.05) << j;
}

class StepRules : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Model> Make(const std::string& more = "") {
    return NewModel(fmt::format(R"({{"rule": "{}"{}}})", GetParam(), more));
  }
};
INSTANTIATE_TEST_SUITE_P(All, StepRules,
                         testing::Values("minibatch", "asgd", "2sgd", "sgd-qn", "ftrl"));

TEST_P(StepRules, LearnFromTheirDefaultsAndKeepItThroughNewSettings) {
  const auto model = Make();
  Shop shop(1);
  ASSERT_OK(Teach(*model, shop.Next(8000)));
  EXPECT_LT(shop.ErrorOf(*model), 0.06);

  const v1::Event probe = shop.Next();
  const double before = Ask(*model, probe);
  ASSERT_OK(
      model->Update(FromJson<v1::ModelConfig>(R"({"learning_rate": 0.01, "l2": 0.001})"), {}));
  EXPECT_NEAR(Ask(*model, probe), before, 1e-4);
}

TEST_P(StepRules, StayFiniteWhateverIsSent) {
  constexpr double kWild[] = {0, 1, -1, 4.9e-324, 1e-38, 1e5, 1e38, -1.7e308};
  std::mt19937_64 random(1);
  const auto wild = [&] { return kWild[random() % std::size(kWild)]; };
  for (const char* settings : {"", R"(, "learning_rate": 1e6, "l2": 9.9e-7)"}) {
    const auto model = Make(settings);
    Events events(2000);
    for (v1::Event& event : events) {
      event.set_label(random() % 2 == 0);
      event.set_weight(std::abs(wild()));
      Feature(event, "x").set_number_value(wild());
      for (const char* name : {"a", "b", "c"}) (*event.mutable_sparse())[name] = wild();
    }
    ASSERT_OK(Teach(*model, events));
    model->Prepare([](Encoder& encoder, Rule& rule) {
      for (Slot slot = 0; slot < encoder.weights().size(); ++slot) {
        const Term term = {encoder.weights().state(slot), 1};
        EXPECT_TRUE(std::isfinite(rule.Margin({&term, 1})));
      }
    });
  }
}

TEST(Rules, RefuseEachOthersSettings) {
  const auto resolve = [](const char* json) {
    auto config = FromJson<v1::ModelConfig>(json);
    return ResolveRule(config);
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(resolve(R"({"l1": 1})"), IsError(kInvalid, "choose rule \"ftrl\""));
  EXPECT_THAT(resolve(R"({"rule": "sgd", "batch_size": 4})"), IsError(kInvalid, "\"minibatch\""));
  EXPECT_THAT(resolve(R"({"rule": "asgd", "c1": 1, "c2": 9})"), IsError(kInvalid, "c1 and c2"));
  EXPECT_THAT(resolve(R"({"rule": "minibatch", "batch_size": 0})"), IsError(kInvalid, "is 0"));
  EXPECT_THAT(resolve(R"({"rule": "sgd-qn", "l2": 0})"), IsError(kInvalid, "config.l2 is 0"));
  EXPECT_THAT(resolve(R"({"rule": "ftrl", "l1": -1})"), IsError(kInvalid, "config.l1 is -1"));

  const auto model = NewModel(R"({"rule": "ftrl", "l1": 1})");
  EXPECT_OK(model->Update(FromJson<v1::ModelConfig>(R"({"rule": "minibatch"})"), {}));
  EXPECT_OK(model->Update(FromJson<v1::ModelConfig>(R"({"rule": "adaptive"})"), {}));
}

}  // namespace
}  // namespace freshet
