// Tracked decisions, and the models that make them, through restarts and failures.

#include <gtest/gtest.h>

#include "core/features/decode.h"
#include "tests/store/tracking.h"
#include "tests/support/status_matchers.h"

namespace freshet {
namespace {

using Response = v1::FeedbackResponse;

// A number that is easy to find in a file, as long as its decision is there.
constexpr double kTelltale = 1234.56789012345;

bool AnyFileHolds(const TestStore& store, std::string_view bytes) {
  return std::ranges::any_of(store.files->Contents(), [&](const auto& file) {
    return file.second.find(bytes) != std::string::npos;
  });
}

TEST(StoredDecisions, SurviveAKillWithTheirFeedbackAndTheirTimeLeft) {
  for (const bool snapshot : {false, true}) {
    TestStore store;
    const std::string clicked = Must(Track(store));
    const std::string awaited = Must(Track(store));
    Must(Track(store));
    store.Wait(100);
    if (snapshot) ASSERT_OK(store.live()->Save());
    EXPECT_EQ(Must(Accept(store, clicked, /*final=*/false)), Response::RECORDED);

    store.now += kDay;
    store.Restart();
    EXPECT_EQ(store.model()->decision_counts().pending(), 3);
    EXPECT_EQ(Must(Accept(store, awaited, /*final=*/true)), Response::LEARNED);
    store.Wait(499);
    EXPECT_EQ(store.model()->version(), 1);
    store.Wait(1);
    store.Restart();
    EXPECT_EQ(store.model()->version(), 3);
    EXPECT_NEAR(store.model()->Report().positive_rate, 2.0 / 3, 1e-6);
    EXPECT_EQ(Must(Accept(store, clicked, /*final=*/true)), Response::LATE);
  }
}

TEST(StoredDecisions, LeaveTheDiskOnceLearnedAndAreInNoModelFile) {
  TestStore store;
  ASSERT_OK(store.live()->Update(Config("keep_names: false"), {}));
  for (int i = 0; i < 5; ++i) Must(Accept(store, Must(Track(store, i * 999)), /*final=*/true));
  const std::string id = Must(Track(store, kTelltale));
  const std::string_view telltale(reinterpret_cast<const char*>(&kTelltale), sizeof kTelltale);
  EXPECT_EQ(Must(store.Export()).find(telltale), std::string::npos);
  EXPECT_TRUE(AnyFileHolds(store, telltale));
  for (const char* text : {"colour", "crimson", "kilograms"})
    EXPECT_FALSE(AnyFileHolds(store, text));

  Must(Accept(store, id, /*final=*/true));
  store.Wait(601);
  EXPECT_FALSE(AnyFileHolds(store, telltale));
}

TEST(StoredDecisions, AreForgottenByARollback) {
  TestStore store;
  const std::string id = Must(Track(store));
  ASSERT_OK(store.live()->Save());
  Must(Accept(store, id, /*final=*/true));
  ASSERT_OK(store.RollbackTo(0));
  store.Restart();
  store.Wait(kHour);
  EXPECT_EQ(store.model()->version(), 0);
  Must(Track(store));
  EXPECT_EQ(Must(Accept(store, id, /*final=*/true)), Response::STATUS_UNSPECIFIED);
}

TEST(StoredDecisions, SurviveAPowerCutAtEveryStepOfASnapshot) {
  TestStore store(Durability::kSync);
  const std::string id = Must(Track(store));
  ASSERT_OK(store.live()->Save());
  Must(Track(store));
  std::vector<std::unique_ptr<MemoryFileSystem>> left;
  store.files->SetHook([&](const std::string&) {
    left.push_back(store.files->AfterPowerCut(0.5, left.size()));
    return absl::OkStatus();
  });
  ASSERT_OK(store.live()->Save());
  store.files->SetHook(nullptr);
  ASSERT_GT(left.size(), 10);
  for (auto& files : left) {
    TestStore after(std::move(files));
    EXPECT_EQ(after.model()->decision_counts().pending(), 2);
    EXPECT_EQ(Must(Accept(after, id, /*final=*/true)), Response::LEARNED);
  }
}

TEST(StoredDecisions, ADamagedFileIsNamed) {
  TestStore store;
  Must(Track(store));
  ASSERT_OK(store.live()->Save());
  const std::string path = store.Paths(".decisions").back();
  store.files->Put(path, store.files->Contents().at(path).substr(0, 100));
  store.Restart();
  EXPECT_THAT(store.live()->Current(), IsError(absl::StatusCode::kDataLoss, path));
}

TEST(StoredDecisions, RestartsChangeNoBitOfAPricingOrRankingModel) {
  for (const char* query : {static_cast<const char*>(nullptr), "crimson"}) {
    TestStore steady;
    TestStore restarted;
    for (TestStore* store : {&steady, &restarted}) {
      if (query == nullptr) ASSERT_OK(store->live()->Update(Config("price_feature: 'price'"), {}));
      for (int i = 1; i < 400; ++i) {
        v1::FeedbackRequest feedback;
        feedback.set_decision_id(Must(Track(*store, i % 23, query)));
        feedback.set_final(true);
        if (i % 3 == 0) query == nullptr ? feedback.set_accepted(true) : feedback.add_clicked("b");
        if (store == &restarted && i % 100 == 0) ASSERT_OK(store->live()->Save());
        if (store == &restarted && i % 37 == 0) store->Restart();
        ASSERT_OK(Decide(
            *store, [&](Model& model, int64_t now) { return model.Hear(feedback, now).status(); }));
      }
    }
    EXPECT_GE(steady.model()->version(), 399);
    EXPECT_EQ(restarted.state(), steady.state());
  }
}

TEST(Labels, HaveStoppedWhenOnlyPredictionsGoOn) {
  TestStore store;
  const auto state = [&] { return Must(store.live()->Report()).state; };
  ASSERT_OK(store.Learn({0, 2000}));
  store.Wait(1);
  store.Wait(kDay);
  EXPECT_NE(state(), ModelState::kStalled) << "nobody is asking";
  for (int i = 0; i < 100; ++i) store.live()->CountAnswer();
  store.Wait(1);
  EXPECT_EQ(state(), ModelState::kStalled);
  ASSERT_OK(store.Learn({2000, 1}));
  EXPECT_NE(state(), ModelState::kStalled);
}

}  // namespace
}  // namespace freshet
