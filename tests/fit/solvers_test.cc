// The solvers' mathematics, on problems small enough to check by other means.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "core/base/loss.h"
#include "core/fit/sampler.h"
#include "core/fit/share.h"
#include "core/fit/studies.h"
#include "core/fit/warm_start.h"
#include "tests/support/memory_source.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet::fit {
namespace {

// Random rows of uneven weight. Half of their non-zeros are 1.
struct Sample {
  Sample(size_t count, size_t columns, uint64_t seed, double l2 = 0.01)
      : problem(Rows(count, columns, seed), columns, l2) {}

  std::vector<Row> Rows(size_t count, size_t columns, uint64_t seed) {
    Random random(seed);
    for (size_t i = 0; i < count; ++i) {
      std::vector<Entry> entries;
      for (uint32_t j = 0; j < columns; ++j) {
        const auto x = static_cast<float>(random.Next() % 2 == 0 ? 1 : 4 * random.Uniform() - 2);
        if (random.Next() % 3 > 0) entries.push_back({j, x});
      }
      matrix.Append(entries);
    }
    std::vector<Row> rows(count);
    for (size_t i = 0; i < count; ++i) rows[i] = {matrix[i], 0.5 + random.Uniform(), i % 3 == 0};
    return rows;
  }

  SparseMatrix matrix;
  Problem problem;
};

RC_GTEST_PROP(Gradient, MatchesFiniteDifferencesOnAnyNumberOfShards, (uint64_t seed)) {
  const Sample sample(70, 4, seed);
  const Problem& problem = sample.problem;
  Team team(1 + seed % 3, 1e9);
  std::vector<double> w = {0.5, -1, 2, 0};
  std::vector<double> gradient(4);
  const auto objective = [&] { return problem.Loss(w) + problem.Penalty(w); };
  RC_ASSERT(std::abs(Gradient(problem, team).At(w, gradient) - objective()) < 1e-13);
  for (size_t j = 0; j < w.size(); ++j) {
    w[j] -= 1e-5;
    const double below = objective();
    w[j] += 2e-5;
    RC_ASSERT(std::abs((objective() - below) / 2e-5 - gradient[j]) < 1e-8);
    w[j] -= 1e-5;
  }
}

TEST(Sampler, GivesTheNormsOfAWorkedExample) {
  SparseMatrix matrix;
  for (const std::vector<Entry>& item : std::vector<std::vector<Entry>>{
           {{0, 1}, {1, 2}}, {{1, 1}}, {{0, 3}, {2, 1}}, {{1, 1}, {2, 1}}}) {
    matrix.Append(item);
  }
  const Line lines[] = {matrix[0], matrix[1], matrix[2], matrix[3]};
  const Sampler nice({.entries = lines, .lines = 3, .stiffness = 1}, Sampling::kNice, 2, {}, 1);
  EXPECT_THAT(std::vector(nice.norms().begin(), nice.norms().end()),
              testing::Pointwise(testing::DoubleEq(), {8.0, 5.0 / 3, 40.0 / 3, 3.0}));
}

TEST(Sampler, DrawsByItsChancesAndItsNormsBoundAStep) {
  const Sample sample(9, 5, 1);
  std::vector<Line> lines(9);
  std::ranges::transform(sample.problem.rows, lines.begin(), &Row::x);
  const std::vector<double> given = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  for (const Sampling sampling : {Sampling::kUniform, Sampling::kImportance, Sampling::kNice,
                                  Sampling::kImportanceNice, Sampling::kGiven}) {
    SCOPED_TRACE(static_cast<int>(sampling));
    Sampler sampler({.entries = lines, .lines = 5, .stiffness = 1}, sampling, 3, given, 1);
    std::vector<double> counts(9);
    double steps = 0;
    double squares = 0;
    for (int pass = 0; pass < 3000; ++pass) {
      const std::span<const uint32_t> drawn = sampler.Draw();
      for (size_t first = 0; first < drawn.size(); first += sampler.batch_size(), ++steps) {
        double sum[5] = {};
        for (const uint32_t k : drawn.subspan(first, sampler.batch_size())) {
          lines[k].AddTo(sum, 1);
          ++counts[k];
        }
        squares += std::inner_product(sum, sum + 5, sum, 0.0);
      }
    }
    double bound = 0;
    for (size_t k = 0; k < 9; ++k) {
      EXPECT_NEAR(counts[k] / steps, sampler.probabilities()[k], 0.01);
      bound += sampler.probabilities()[k] * sampler.norms()[k];
    }
    EXPECT_LT(squares / steps, bound * 1.01);
    if (sampling == Sampling::kGiven) EXPECT_DOUBLE_EQ(sampler.probabilities()[8], 0.2);
  }
}

TEST(Solve, EveryMethodNearsTheMinimumAndItsBoundOnTheGapHolds) {
  for (const auto& [rows, columns] : {std::pair(60, 6), std::pair(8, 30)}) {
    const Sample sample(rows, columns, 7, 0.05);
    ASSERT_OK_AND_ASSIGN(const Solution best,
                         Solve(sample.problem, {.solver = "lbfgs", .tolerance = 1e-14}));
    const std::vector<SolveOptions> methods = Alternatives(sample.problem, {});
    EXPECT_EQ(methods.size(), 16);
    for (const SolveOptions& method : methods) {
      SCOPED_TRACE(method.solver + " " + method.sampling);
      std::vector<Checkpoint> seen;
      const auto see = [&](const Checkpoint& now, std::span<const double>) { seen.push_back(now); };
      ASSERT_OK_AND_ASSIGN(const Solution solution, Solve(sample.problem, method, {see, true}));
      EXPECT_TRUE(solution.converged);
      const double objective =
          sample.problem.Loss(solution.weights) + sample.problem.Penalty(solution.weights);
      EXPECT_NEAR(objective, solution.end.objective, 1e-12);
      EXPECT_NEAR(objective / best.end.objective, 1, solution.gap_is_bound ? 1e-6 : 1e-3);
      if (!solution.gap_is_bound) continue;
      for (const Checkpoint& now : seen) {
        EXPECT_LE(now.objective - best.end.objective, now.gap + 1e-13);
      }
    }
  }
}

TEST(Solve, RepeatsForASeedAndThreadsChangeOnlyRounding) {
  const Sample sample(500, 500, 1);
  for (SolveOptions method : Alternatives(sample.problem, {.batch_size = 500, .passes = 3})) {
    if (method.solver == "2sgd") continue;  // It is slow at this width.
    SCOPED_TRACE(method.solver + " " + method.sampling);
    const std::vector<double> alone = Solve(sample.problem, method)->weights;
    method.threads = 3;
    const std::vector<double> together = Solve(sample.problem, method)->weights;
    EXPECT_EQ(Solve(sample.problem, method)->weights, together);
    EXPECT_THAT(together, testing::Pointwise(testing::DoubleNear(1e-12), alone));
  }
}

TEST(Solve, AutoFollowsTheShapeOfTheData) {
  const auto choice = [](size_t rows, size_t columns, double l2) {
    return ResolveAuto(Sample(rows, columns, 1, l2).problem, {}).first.solver;
  };
  EXPECT_EQ(choice(3000, 10, 1e-2), "dfsdca");
  EXPECT_EQ(choice(10, 3000, 1), "nsync");
  EXPECT_EQ(choice(3000, 10, 1e-9), "lbfgs");
}

// Feeds a file's events to `use`, in batches of `size`.
template <typename Use>
void ForBatches(EventReader& reader, const std::shared_ptr<const FeatureSpec>& spec, size_t size,
                Use use) {
  BatchBuilder builder;
  Batch batch;
  do {
    builder.Start(spec, Purpose::kLearn, batch);
    ASSERT_OK(reader.Read(size, builder));
    use(batch);
  } while (batch.size() > 0);
}

TEST(WarmStart, AnswersAsTheFitDoesHoweverTheRowsWereBatched) {
  std::string text = "label,city,kg\n1,Rome,\n";
  Random random(1);
  for (int i = 0; i < 400; ++i) {
    text += fmt::format("{},c{},{}\n", random.Next() % 2, i % 7, std::pow(1.02, i));
  }
  const auto open = [&] { return *EventReader::Open(MemorySource(text), "rows", {}); };
  std::vector<double> first_answers;
  for (const size_t batch_size : {1, 150}) {
    ASSERT_OK_AND_ASSIGN(const auto builder, DatasetBuilder::Create({}, true, Group::Alone()));
    ForBatches(*open(), builder->spec(), batch_size,
               [&](Batch& batch) { EXPECT_OK(builder->Add(batch)); });
    ASSERT_OK_AND_ASSIGN(const Dataset data, builder->Finish());
    const Problem problem(data.Rows(), data.keys.size(), 0);
    ASSERT_OK_AND_ASSIGN(const Fit fit, FitAndTest(problem, {.threads = 2}, 0.1));
    const std::vector<double>& w = fit.solution.weights;
    ASSERT_OK_AND_ASSIGN(const auto model, WarmStart({}, data, problem, w, problem.Curvatures(w)));

    std::vector<double> answers(problem.rows.size());
    ForBatches(*open(), model->spec(), 1000,
               [&](Batch& batch) { EXPECT_OK(model->Predict(batch, answers)); });
    for (size_t i = 0; i < answers.size(); ++i) {
      EXPECT_NEAR(answers[i], Sigmoid(problem.rows[i].x.Dot(w.data())), 1e-6);
    }
    if (first_answers.empty()) first_answers = answers;
    EXPECT_EQ(answers, first_answers);
  }
}

TEST(Share, PartsInOrderAreTheFile) {
  const TempDir folder;
  for (const int rows : {3, 1000, 6000}) {  // The last is large enough to be cut by bytes.
    std::string text = "label,number,filler\r\n";
    for (int i = 0; i < rows; ++i) text += fmt::format("1,{}.5,{:x<500}\r\n", i, "");
    text.resize(text.size() - 2);
    const std::string path = folder.Write("rows.csv", text);
    int next = 0;
    for (int rank = 0; rank < 4; ++rank) {
      ASSERT_OK_AND_ASSIGN(const auto reader, OpenShare(path, {}, rank, 4));
      const int first = next;
      ForBatches(*reader, std::make_shared<FeatureSpec>(), 100, [&](const Batch& batch) {
        for (const Batch::Event& event : batch.events) {
          EXPECT_EQ(batch.NumbersOf(event)[0].value, next++ + 0.5);
        }
      });
      EXPECT_NEAR(next - first, rows / 4.0, rows / 8.0 + 1);
    }
    EXPECT_EQ(next, rows);
  }
}

}  // namespace
}  // namespace freshet::fit
