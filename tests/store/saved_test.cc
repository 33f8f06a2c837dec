// The files of every released format still open.

#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>

#include "tests/store/tracking.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {
namespace {

// Models that decide, each in a data folder of its own with a shadow and two decisions pending.
struct Job {
  const char *name, *settings, *query;
};
constexpr Job kJobs[] = {
    {"pricing", "price_feature: 'price' window: 20 id_window: 20 segment_feature: 'colour'",
     nullptr},
    {"ranking", "window: 20 id_window: 20", "crimson phone"}};

double Answer(TestStore& store) {
  Batch batch;
  BatchBuilder builder;
  builder.Start(store.model()->spec(), Purpose::kPredict, batch);
  builder.AddCategory(builder.Intern("colour"), "crimson");
  builder.AddNumber(builder.Intern("price"), 12);
  Must(builder.EndEvent({}));
  double probability = 0;
  Must(store.model()->Predict(batch, {&probability, 1}));
  return probability;
}

void CopyOut(const TestStore& store, const std::filesystem::path& folder) {
  for (const auto& [path, bytes] : store.files->Contents()) {
    const std::filesystem::path target = folder.string() + path;
    std::filesystem::create_directories(target.parent_path());
    std::ofstream(target, std::ios::binary) << bytes;
  }
}

std::unique_ptr<MemoryFileSystem> CopyIn(const std::string& folder) {
  auto files = std::make_unique<MemoryFileSystem>();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string path = entry.path();
    if (entry.is_regular_file()) files->Put(path.substr(folder.size()), ReadFile(path));
  }
  return files;
}

void ExpectDecidingModelsToOpen(const std::string& folder) {
  for (const Job& job : kJobs) {
    TestStore store(CopyIn(folder + "/" + job.name));
    std::string ids[2];
    uint64_t version = 0;
    double answer = 0;
    std::ifstream(folder + "/" + job.name + "/state.txt") >> ids[0] >> ids[1] >> version >> answer;
    EXPECT_EQ(store.model()->version(), version);
    EXPECT_NEAR(Answer(store), answer, 1e-5);
    EXPECT_EQ(store.model("trial")->version(), version);
    EXPECT_GT(store.model("trial")->Compare().events, 0);
    for (const std::string& id : ids) {
      EXPECT_EQ(Must(Accept(store, id, /*final=*/true, job.query != nullptr)),
                v1::FeedbackResponse::LEARNED);
    }
  }
}

// Events whose label rests on a pair of categories, on a category with a range of a number, and on
// a number's exact value.
Batch Interacting(const Model& model, uint64_t count) {
  Batch batch;
  BatchBuilder builder;
  builder.Start(model.spec(), Purpose::kLearn, batch);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t random = HashOfNumber(i, 0);
    const bool left = (random & 1) != 0, right = (random & 2) != 0;
    const uint64_t size = (random >> 8) % 1000, code = (random >> 24) % 20;
    builder.AddCategory(builder.Intern("left"), left ? "a" : "b");
    builder.AddCategory(builder.Intern("right"), right ? "a" : "b");
    builder.AddNumber(builder.Intern("size"), static_cast<double>(size));
    builder.AddNumber(builder.Intern("code"), static_cast<double>(code));
    const bool middling = size > 350 && size < 650;
    const int votes = int{left != right} + int{left == middling} + int{code % 2 == 0};
    Must(builder.EndEvent({.label = votes >= 2, .weight = 1, .id = ""}));
  }
  return batch;
}

std::vector<double> AnswersTo(const Model& model, const Batch& batch) {
  std::vector<double> probabilities(batch.size());
  Must(model.Predict(batch, probabilities));
  return probabilities;
}

void ExpectFoundCrossesToOpen(const std::string& folder) {
  const auto model = Must(Decode(ReadFile(folder + "/crosses.model")));
  std::ifstream text(folder + "/crosses.txt");
  const std::vector<double> expected(std::istream_iterator<double>(text), {});
  const Batch batch = Interacting(*model, 100);
  const std::vector<double> answers = AnswersTo(*model, batch);
  EXPECT_THAT(answers, ::testing::Pointwise(::testing::DoubleNear(1e-5), expected));
  size_t right = 0;
  for (size_t i = 0; i < batch.size(); ++i) right += (answers[i] > 0.5) == batch.events[i].label;
  EXPECT_GE(right, 90) << "no single feature says that much";
}

// One event with a value of every kind whose key is made in its own way.
Batch EveryKindOfKey(const Model& model) {
  Batch batch;
  BatchBuilder builder;
  builder.Start(model.spec(), Purpose::kLearn, batch);
  builder.KeepNames();
  for (const size_t size : {1, 4, 9, 15, 16, 17, 300}) {
    builder.AddSparse(std::string(size, 's'), 1);
    builder.AddCategory(builder.Intern("tags"), std::string(size, 'c'));
  }
  builder.AddSparse("cafe\u0301", 1);
  builder.AddCategory(builder.Intern("title"), "Crimson phones");
  builder.AddCategory(builder.Intern("user.city"), "Oslo");
  builder.AddNumber(builder.Intern("code"), 12);
  Must(builder.EndEvent({.label = true, .weight = 1, .id = ""}));
  return batch;
}

// Its journal holds slots whose state repeats.
void WriteKeys(const std::filesystem::path& folder) {
  TestStore store;
  Must(store.live()->Update(Config("text: 'title' categorical: 'code' crosses: 'user.city*code'"),
                            {}));
  const Batch batch = EveryKindOfKey(*store.model());
  Must(store.LearnBatch(batch));
  store.files->Put("/answer.txt", fmt::format("{}\n", AnswersTo(*store.model(), batch)[0]));
  CopyOut(store, folder);
}

void ExpectKeysToMatch(const std::string& folder) {
  TestStore store(CopyIn(folder));
  const Batch batch = EveryKindOfKey(*store.model());
  EXPECT_NEAR(AnswersTo(*store.model(), batch)[0], std::stod(ReadFile(folder + "/answer.txt")),
              1e-5);
  v1::ExplainResponse explanation;
  Must(store.model()->Explain(batch, explanation));
  for (const v1::Share& share : explanation.shares()) EXPECT_FALSE(share.unknown());
}

// saved/N holds files of format N: for each rule a model file and, in a data folder, a snapshot
// with a journal; and what they predicted. FRESHET_WRITE_SAVED_FILES=1 writes the present format's.
void WriteSavedFiles(const std::filesystem::path& folder) {
  TestStore store;
  for (const std::string rule : kRuleNames) {
    Must(store.registry().Create(rule, RuleConfig(rule, "window: 20 id_window: 20")));
    Must(store.Learn({0, 60}, rule));
    Must(store.live(rule)->Save());
    Must(store.Learn({60, 40}, rule));
    store.files->Put("/" + rule + ".model", Encode(*store.model(rule)));
    store.files->Put("/" + rule + ".txt",
                     fmt::format("{}\n", fmt::join(Predictions(*store.model(rule)), "\n")));
  }
  const auto crossing = Must(Model::Create(Config("window: 20")));
  Must(crossing->Learn(Interacting(*crossing, 20'000)));
  store.files->Put("/crosses.model", Encode(*crossing));
  store.files->Put(
      "/crosses.txt",
      fmt::format("{}\n", fmt::join(AnswersTo(*crossing, Interacting(*crossing, 100)), "\n")));
  std::filesystem::remove_all(folder);
  CopyOut(store, folder);
  WriteKeys(folder / "keys");

  for (const Job& job : kJobs) {
    TestStore deciding;
    Must(deciding.live()->Update(Config(job.settings), {}));
    Must(deciding.registry().Create("trial", Config("shadow_of: 'default'")));
    Must(deciding.live()->Flush());
    for (int i = 0; i < 30; ++i) {
      Must(Accept(deciding, Must(Track(deciding, i, job.query)), /*final=*/true,
                  job.query != nullptr));
    }
    const std::string in_file = Must(Track(deciding, 1, job.query));
    Must(deciding.live()->Save());
    const std::string in_journal = Must(Track(deciding, 2, job.query));
    Must(deciding.registry().Find("trial"))->Flush().IgnoreError();
    deciding.files->Put("/state.txt", fmt::format("{} {} {} {}\n", in_file, in_journal,
                                                  deciding.model()->version(), Answer(deciding)));
    CopyOut(deciding, folder / job.name);
  }
}

TEST(Files, OfEveryFormatStillOpen) {
  const auto folder_of = [](uint32_t format) {
    return fmt::format("{}/{}", FRESHET_SAVED_FILES, format);
  };
  if (std::getenv("FRESHET_WRITE_SAVED_FILES") != nullptr) {
    WriteSavedFiles(folder_of(kFormatVersion));
  }
  for (uint32_t format = 1; format <= kFormatVersion; ++format) {
    const std::string folder = folder_of(format);
    ExpectDecidingModelsToOpen(folder);
    ExpectFoundCrossesToOpen(folder);
    ExpectKeysToMatch(folder + "/keys");
    TestStore store(CopyIn(folder));
    for (const char* rule : kRuleNames) {
      std::ifstream text(fmt::format("{}/{}.txt", folder, rule));
      const std::vector<double> expected(std::istream_iterator<double>(text), {});
      ASSERT_OK(store.Import(ReadFile(fmt::format("{}/{}.model", folder, rule))));
      for (const char* name : {rule, "default"}) {
        ASSERT_OK_AND_ASSIGN(const auto model, store.live(name)->Current());
        EXPECT_EQ(model->version(), 100);
        const std::vector<double> predictions = Predictions(*model);
        EXPECT_THAT(predictions, ::testing::Pointwise(::testing::DoubleNear(1e-5), expected));
        EXPECT_GT(predictions[0], predictions[1] + 0.2) << "crimson beats emerald";
        EXPECT_EQ(Must(store.Learn({99, 2}, name)).duplicates, 1);
      }
    }
  }
}

}  // namespace
}  // namespace freshet
