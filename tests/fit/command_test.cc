// `freshet fit` and `freshet curve` as a user runs them, judged by LIBLINEAR where it can.

#include <unistd.h>

#include <random>

#include "core/base/loss.h"
#include "tests/cli/cli_fixture.h"
#include "tests/fit/reference.h"

namespace freshet {
namespace {

using reference::Examples;
using testing::HasSubstr;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

auto JsonOf(const CommandResult& result) {
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return Json(result.out);
}

auto RunJson(const Words& words) { return JsonOf(RunFreshet(words + Words{"--json"})); }

// Raw numbers, one with a response that bends, and a category.
std::string Orders(int rows, uint64_t seed, int cities = 6, int filler = 0) {
  std::mt19937_64 random(seed);
  std::string text = "label,cents,age,city,note\n";
  for (int i = 0; i < rows; ++i) {
    const int cents = static_cast<int>(random() % 90'000);
    const int age = static_cast<int>(18 + random() % 60);
    const int city = static_cast<int>(random() % cities);
    const double margin = 2 - cents / 3e4 - std::abs(age - 45) / 15.0 + city % 3 * 1.5 - 1;
    const bool label = static_cast<double>(random() % 1000) < 1000 * Sigmoid(margin);
    text += fmt::format("{:d},{},{},c{},{}\n", label, cents, age, city, std::string(filler, 'x'));
  }
  return text;
}

std::vector<double> Numbers(const std::string& lines) {
  std::istringstream stream(lines);
  return {std::istream_iterator<double>(stream), {}};
}

class Fit : public testing::Test {
 protected:
  // How far the written weights are above LIBLINEAR's objective, as a share of it.
  double Excess(const Examples& rows, double l2, bool intercept, const Words& flags) {
    const std::string input = folder_.Write("rows.svm", reference::LibsvmText(rows));
    const std::string model = folder_.Path("model");
    const reference::Liblinear liblinear = {.intercept = intercept};
    EXPECT_EQ(RunProgram(liblinear.Command(input, rows.size(), l2, model)).exit_code, 0);
    const double least = reference::Objective(rows, reference::ReadLiblinearWeights(model), l2);

    const std::string weights = folder_.Path("weights");
    auto result = RunJson(Words{"fit", input, "--l2", fmt::to_string(l2), "--weights", weights} +
                          flags + (intercept ? Words{} : Words{"--no-intercept"}));
    const double reached = reference::Objective(rows, reference::ReadFreshetWeights(weights), l2);
    EXPECT_TRUE(result["converged"].bool_value());
    EXPECT_NEAR(result["objective"].number_value(), reached, 1e-7);
    EXPECT_GT(result["held_out_loss"].number_value(), 0);
    return std::abs(reached / least - 1);
  }

  TempDir folder_;
};

struct Method {
  std::string solver, sampling;
  double accuracy;
};

class EachMethod : public Fit, public testing::WithParamInterface<Method> {
 protected:
  static Words Flags() {
    const Words solver = {"--solver", GetParam().solver};
    return GetParam().sampling.empty() ? solver : solver + Words{"--sampling", GetParam().sampling};
  }
};

INSTANTIATE_TEST_SUITE_P(
    Fit, EachMethod, testing::ValuesIn([] {
      std::vector<Method> methods = {{"dfsdca", "adaptive", 1e-6}};
      for (const char* solver : {"sgd", "minibatch", "asgd", "2sgd", "sgd-qn"}) {
        methods.push_back({solver, "", 1e-3});
      }
      for (const char* solver : {"gd", "lbfgs", "auto"}) methods.push_back({solver, "", 1e-6});
      for (const char* sampling : {"uniform", "importance", "nice", "importance-nice"}) {
        for (const char* solver : {"nsync", "dfsdca"}) methods.push_back({solver, sampling, 1e-6});
      }
      return methods;
    }()),
    [](const auto& info) {
      std::string name = info.param.solver + "_" + info.param.sampling;
      std::ranges::replace(name, '-', '_');
      return name;
    });

void PrintTo(const Method& method, std::ostream* out) { *out << method.accuracy; }

TEST_P(EachMethod, ReachesLiblinearsObjective) {
  EXPECT_LT(Excess(reference::Generate({800, 200, 12, /*like_text=*/true}), 1e-4, true, Flags()),
            GetParam().accuracy);
  EXPECT_LT(
      Excess(reference::Generate({500, 20, 20, false, /*norm_spread=*/1}), 1e-3, false, Flags()),
      GetParam().accuracy);
}

TEST_P(EachMethod, FitsRawNumbersAndCategoriesFromDefaults) {
  const Words fit = {"fit", folder_.Write("orders.csv", Orders(500, 1))};
  const double least = RunJson(fit + Words{"--tolerance", "1e-10"})["objective"].number_value();
  auto result = RunJson(fit + Flags());
  EXPECT_TRUE(result["converged"].bool_value());
  EXPECT_NEAR(result["objective"].number_value() / least, 1, GetParam().accuracy);
  EXPECT_LT(result["held_out_loss"].number_value(), result["baseline_loss"].number_value());
}

TEST_F(Fit, TakesTheUsersOwnProbabilities) {
  const Examples rows = reference::Generate({300, 10, 10});
  std::string by_row;
  for (size_t i = 0; i < rows.size(); ++i) by_row += fmt::format("{}\n", 1 + i % 5);
  std::string by_name = "(intercept)\t0.5\n";
  for (int j = 1; j <= 10; ++j) by_name += fmt::format("{}\t{}\n", j, j / 10.0);
  for (const auto& [solver, text] : {std::pair("dfsdca", by_row), std::pair("nsync", by_name)}) {
    const Words flags = {"--solver", solver, "--probabilities", folder_.Write("chances", text)};
    EXPECT_LT(Excess(rows, 1e-3, true, flags), 1e-6) << solver;
  }
}

TEST_F(Fit, CopesWithValuesOfVeryDifferentSizes) {
  Examples rows = reference::Generate({400, 6, 6});
  for (reference::Example& row : rows) {
    for (auto& [index, x] : row.values)
      x = static_cast<float>((x + 0.5) * std::pow(10, index - 2.0));
  }
  EXPECT_LT(Excess(rows, 1e-4, true, {}), 1e-6);
}

TEST_F(Fit, WeightsCountAsRepeatsAndIdsOnce) {
  const auto objective = [&](const char* text, const Words& flags) {
    const Words fit = {"fit",  folder_.Write("rows.csv", text), "--l2", "0.1", "--tolerance",
                       "1e-12"};
    return RunJson(fit + flags)["objective"].number_value();
  };
  const double repeated = objective("label,a\n1,x\n1,x\n1,x\n0,x\n0,y\n", {});
  EXPECT_NEAR(objective("label,a,n\n1,x,3\n0,x,1\n0,y,1\n1,z,0\n", {"--weight", "n"}), repeated,
              1e-10);
  EXPECT_NEAR(objective("label,a,n\n1,x,a\n1,x,b\n1,x,c\n0,x,d\n0,y,e\n0,y,e\n", {"--id", "n"}),
              repeated, 1e-10);
}

TEST_F(Fit, NamesWeightsAndSaysWhyItChoseAndWhenItStoppedShort) {
  const CommandOptions input = {.input = Orders(300, 1) + "1,5,30,\"a\tb\",\n"};
  const CommandResult result =
      RunFreshet({"fit", "-", "--weights", "-", "--passes", "2", "--categorical", "age"}, input);
  for (const char* name :
       {"(intercept)", "\ncents", "\ncents@+0.414", "\ncity=c3", "\nage=30", "\n\"city=a\\tb\""}) {
    EXPECT_THAT(result.out, HasSubstr(name + std::string("\t")));
  }
  EXPECT_THAT(result.err, HasSubstr("Chose "));
  EXPECT_THAT(result.err, HasSubstr("Did not converge in 2 passes"));
}

TEST_F(Fit, TakesTextAndCrossesAsALiveModelDoes) {
  std::string text = "label,a,b,note\n";
  for (int i = 0; i < 200; ++i) {
    text += fmt::format("{},a{},b{},Two Words\n", (i ^ i >> 1) & 1, i & 1, i >> 1 & 1);
  }
  const std::string rows = folder_.Write("rows.csv", text);
  const std::string model = folder_.Path("model");
  for (const Words& crossing : {Words{"--crosses", "a*b"}, Words{"--context", "a"}}) {
    const CommandResult result = RunFreshet(
        Words{"fit", rows, "--l2", "1e-5", "--text", "note", "--weights", "-", "--out", model} +
        crossing);
    EXPECT_THAT(result.out, HasSubstr("\nnote=words\t"));
    EXPECT_THAT(result.out, HasSubstr("\na=a1*b=b0\t"));
    const auto answers = Numbers(RunFreshet({"predict", rows, "--model-file", model}).out);
    EXPECT_LT(answers.at(0), 0.1);
    EXPECT_GT(answers.at(1), 0.9);
  }
}

TEST_F(Fit, RefusesBadInputAndLeavesOutputsAlone) {
  const std::string rows = folder_.Write("rows.svm", "1 1:1\n0 2:1\n");
  const std::string out = folder_.Write("out", "kept");
  const auto refuses = [&](const std::string& file, const Words& flags, const char* text) {
    EXPECT_THAT(RunFreshet(Words{"fit", file, "--out", out} + flags), Fails(1, text));
  };
  refuses(folder_.Write("empty", ""), {}, "no rows");
  refuses(folder_.Write("yes", "1 1:1\n1 2:1\n"), {}, "every row is a yes");
  refuses(folder_.Write("bad", "1 1:1\n0 2:1\n1 3:x\n"), {"--format", "libsvm"}, "line 3");
  refuses(folder_.Write("wide", Orders(3000, 1, 2000)), {"--solver", "2sgd"}, "at most 1000");
  refuses(rows, {"--solver", "adam"}, "choose one of auto, sgd");
  refuses(rows, {"--solver", "sgd", "--sampling", "nice"}, "takes no --sampling");
  refuses(rows, {"--solver", "nsync", "--sampling", "adaptive"}, "no adaptive sampling");
  refuses(rows, {"--l2", "0"}, "--l2 is 0");
  refuses(rows, {"--l2", "nan"}, "--l2 is nan");
  refuses(rows, {"--passes", "0"}, "at least 1");
  refuses(rows, {"--weights", rows}, "would overwrite");
  refuses(rows, {"--weights", folder_.Path("absent/weights")}, "cannot write");
  const auto given = [&](const char* solver, const char* text) {
    return Words{"--solver", solver, "--probabilities", folder_.Write("chances", text)};
  };
  refuses(rows, given("dfsdca", "1\n0\n"), "line 2: the probability is \"0\"");
  refuses(rows, given("dfsdca", "-1\n1\n"), "above zero");
  refuses(rows, given("dfsdca", "1\n"), "1 probabilities for 2 rows");
  refuses(rows, given("nsync", "1\n1\n"), "feature \"(intercept)\"");
  refuses(rows, given("lbfgs", "1\n1\n"), "needs --solver nsync or dfsdca");
  EXPECT_EQ(ReadFile(out), "kept");
  EXPECT_THAT(RunFreshet({"predict", rows, "--model-file", out}), Fails(1, "model file"));
  EXPECT_THAT(RunFreshet({"curve", rows}), Fails(1, "more rows"));
}

TEST_F(Fit, ComparesSolversInATableAndAPlot) {
  const Words compare = {"fit", folder_.Write("orders.csv", Orders(300, 1)), "--compare"};
  const CommandResult table = RunFreshet(compare + Words{"--plot", folder_.Path("plot.svg")});
  for (const std::string& text : {table.out, ReadFile(folder_.Path("plot.svg"))}) {
    EXPECT_THAT(text, HasSubstr("dfsdca (importance-nice)"));
    EXPECT_THAT(text, testing::Not(HasSubstr("nan")));
  }
  auto result = RunJson(compare + Words{"--solver", "nsync", "--passes", "5"});
  ASSERT_EQ(result["solvers"].list_value().values_size(), 4);
  const auto& first = result["solvers"].list_value().values(0).struct_value().fields();
  EXPECT_EQ(first.at("trace").list_value().values_size(), 5);
}

TEST_F(Fit, CurveTellsWantOfDataFromWantOfFeatures) {
  const auto verdict = [&](int cities) {
    const std::string rows = folder_.Write("orders.csv", Orders(12'000, 1, cities));
    return RunJson({"curve", rows, "--plot", folder_.Path("plot.svg")})["verdict"].string_value();
  };
  EXPECT_EQ(verdict(3000), "more_data");
  EXPECT_EQ(verdict(3), "more_features");
  EXPECT_THAT(ReadFile(folder_.Path("plot.svg")), HasSubstr("Validation"));
}

class WarmStart : public CliFixture {};

TEST_F(WarmStart, IsServedAtOnceAndLearnsOnWithoutForgetting) {
  const TempDir files;
  const std::string model = files.Path("model");
  const std::string history = files.Write("history.csv", Orders(10'000, 1, 60));
  const std::string live = files.Write("live.csv", Orders(1000, 2, 60));
  RunJson({"fit", history, "--out", model});
  Output({"model", "import", "warm", model});
  const std::string fitted = RunFreshet({"predict", live, "--model-file", model}).out;
  EXPECT_EQ(Numbers(fitted).size(), 1000);
  EXPECT_EQ(Output({"predict", live, "--model", "warm"}), fitted);

  const auto loss = [&](const char* name) {
    Output({"observe", live, "--model", name});
    return Json(Output({"status", "--model", name, "--json"}))["rolling_log_loss"].number_value();
  };
  EXPECT_LT(loss("warm"), 0.93 * loss("default"));
  EXPECT_THAT(Numbers(Output({"predict", live, "--model", "warm"})),
              testing::Pointwise(testing::DoubleNear(0.1), Numbers(fitted)));

  std::string change = "label,cents,age,city\n";
  for (int i = 0; i < 500; ++i)
    change += fmt::format("{:d},40000,40,c{}\n", i % 2 == 0, 2 * (i % 2));
  const std::string changed = files.Write("changed.csv", change);
  EXPECT_GT(Numbers(Output({"predict", changed, "--model", "warm"})).at(1), 0.7);
  Output({"observe", changed, "--model", "warm"});
  EXPECT_LT(Numbers(Output({"predict", changed, "--model", "warm"})).at(1), 0.3);
}

#ifdef FRESHET_MPI_PROGRAM
CommandResult RunRanks(int ranks, const Words& words) {
  Words command = {"mpirun", "--oversubscribe", "-n", std::to_string(ranks)};
  if (geteuid() == 0) command.emplace_back("--allow-run-as-root");
  return RunProgram(command + Words{FRESHET_MPI_PROGRAM, "fit"} + words);
}

std::map<std::string, double> WeightsByName(const std::string& path) {
  std::map<std::string, double> weights;
  std::ifstream file(path);
  for (std::string name; std::getline(file >> std::ws, name, '\t');) file >> weights[name];
  return weights;
}

TEST_F(Fit, OneAndFourRanksAgreeToRounding) {
  // The first is large enough to be cut by bytes.
  const std::string table = folder_.Write("orders.csv", Orders(5000, 1, 900, 1000));
  const std::string sparse =
      folder_.Write("rows.svm", reference::LibsvmText(reference::Generate({600, 500, 8, true})));
  for (const auto& [file, solver] : {std::pair(table, "lbfgs"), std::pair(sparse, "gd")}) {
    const auto run = [&, file = file, solver = solver](int ranks) {
      const std::string name = folder_.Path(std::to_string(ranks));
      return JsonOf(RunRanks(ranks, {file, "--solver", solver, "--passes", "20", "--json",
                                     "--weights", name, "--out", name + ".model"}));
    };
    auto one = run(1);
    auto four = run(4);
    for (const char* figure : {"rows", "features", "passes", "objective", "held_out_loss"}) {
      EXPECT_NEAR(four[figure].number_value(), one[figure].number_value(), 1e-11) << figure;
    }
    const std::map<std::string, double> weights = WeightsByName(folder_.Path("4"));
    EXPECT_EQ(weights.size(), one["features"].number_value());
    for (const auto& [name, weight] : WeightsByName(folder_.Path("1"))) {
      EXPECT_NEAR(weights.at(name), weight, 1e-9) << name;
    }
    const auto answers = [&, file = file](const char* model) {
      return Numbers(RunFreshet({"predict", file, "--model-file", folder_.Path(model)}).out);
    };
    EXPECT_THAT(answers("4.model"),
                testing::Pointwise(testing::DoubleNear(1e-6), answers("1.model")));
  }
}

TEST_F(Fit, RanksStopTogetherOnOnesError) {
  const std::string rows = Orders(5000, 1, 6, 1000);
  EXPECT_THAT(RunRanks(3, {folder_.Write("bad.csv", rows + "1,many,30,c1,x\n")}),
              Fails(1, "\"many\""));
  // A cut falls inside this cell, whose lines would pass for rows.
  const std::string cell = "1,5,30,c1,\"" + rows.substr(rows.find('\n'), 50'000) + "\"\n";
  EXPECT_THAT(
      RunRanks(2, {folder_.Write("cut.csv", rows + cell + rows.substr(rows.find('\n') + 1))}),
      Fails(1, "quote"));
  EXPECT_THAT(RunRanks(2, {folder_.Path("bad.csv"), "--solver", "sgd"}),
              Fails(1, "only gd and lbfgs"));
}
#endif

}  // namespace
}  // namespace freshet
