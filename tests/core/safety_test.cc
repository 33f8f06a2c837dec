// That a model can be left running: wild events, memory caps and retries.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/core/events.h"

namespace freshet {
namespace {

constexpr const char* kSmall = R"({"max_memory_bytes": 1048576})";

// Teaches `count` events quickly. `add` gives one's features and returns its label.
template <typename Add>
void TeachMany(Model& model, size_t count, Add add) {
  Batch batch;
  BatchBuilder builder;
  for (size_t done = 0; done < count;) {
    builder.Start(model.spec(), Purpose::kLearn, batch);
    for (const size_t end = std::min(count, done + 1000); done < end; ++done) {
      builder.EndEvent({.label = add(builder, done), .weight = 1, .id = {}}).IgnoreError();
    }
    ASSERT_OK(model.Learn(batch));
  }
}

TEST(Poison, NoWildEventDoesLastingHarm) {
  for (const char* config : {"{}", R"({"rule": "sgd", "learning_rate": 0.02})"}) {
    for (const size_t position : {0, 1, 3, 500}) {
      Events events = Shop(1).Next(2500);
      for (v1::Event& event : events) (*event.mutable_sparse())["s"] = 1;
      const auto error = [&] {
        const auto model = NewModel(config);
        EXPECT_OK(Teach(*model, events));
        EXPECT_TRUE(std::isfinite(model->Report().lifetime_log_loss));
        return model->Report().rolling_log_loss;
      };
      const double clean = error();
      const v1::Event usual = events[position];
      for (const double wild : {1.7e308, -1e6, 4.9e-324}) {
        for (int place = 0; place < 3; ++place) {
          v1::Event& event = events[position] = usual;
          event.set_label(!usual.label());
          if (place == 0) Feature(event, "price").set_number_value(wild);
          if (place == 1) (*event.mutable_sparse())["s"] = wild;
          if (place == 2) event.set_weight(std::abs(wild));
          EXPECT_LT(error(), clean * 1.02) << config << position << " " << wild << " " << place;
        }
      }
    }
  }
}

RC_GTEST_PROP(Poison, AnswersStayProbabilitiesWhateverIsSent, (bool sgd)) {
  const auto model = NewModel(sgd ? R"({"rule": "sgd", "learning_rate": 1000})" : "{}");
  const auto wild =
      rc::gen::element(0.0, 1.0, -1.0, 4.9e-324, 1e-160, 1e-38, 1e38, -1.7e308, 1.7e308);
  for (int i = 0; i < 40; ++i) {
    v1::Event event;
    event.set_label(*rc::gen::arbitrary<bool>());
    event.set_weight(std::abs(*wild));
    Feature(event, "x").set_number_value(*wild);
    (*event.mutable_sparse())["s"] = *wild;
    const double answer = (*Teach(*model, {&event, 1}))[0];
    RC_ASSERT(answer > 0.0 && answer < 1.0);
  }
  const std::string usual = R"({"features": {"x": 1}, "sparse": {"s": 1}, "label": true})";
  RC_ASSERT(Teach(*model, Events(300, Event(usual))).ok());
  RC_ASSERT(Ask(*model, usual) > 0.6);
}

TEST(Poison, HeavySeparableEventsDoNotSpoilTheMixer) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const auto model = NewModel();
    std::mt19937_64 random(seed);
    Batch batch;
    BatchBuilder builder;
    builder.Start(model->spec(), Purpose::kLearn, batch);
    for (int event = 0; event < 100'000; ++event) {
      double margin = 0;
      for (uint64_t id = random() % 20 * 3, end = id + 3; id < end; ++id) {
        const double size = random() % 1000 != 0 ? 0.01 : 1e3;
        const double x = random() % 2 != 0 ? -size : size;
        builder.AddSparse(std::to_string(id), x);
        margin += x * (id % 2 != 0 ? 1 : -0.7);
      }
      ASSERT_OK(builder.EndEvent({.label = margin > 0, .weight = 1e9, .id = {}}));
    }
    ASSERT_OK(model->Learn(batch));
    EXPECT_GT(Ask(*model, R"({"sparse": {"1": 0.01, "2": -0.01}})"), 0.9) << seed;
  }
}

TEST(Poison, AFeatureMayStartToMoveOrChangeItsRange) {
  for (const double first_unit : {0.0, 1e-4, 1e4}) {
    const auto model = NewModel();
    Shop shop(1);
    shop.price_unit = first_unit;
    ASSERT_OK(Teach(*model, shop.Next(10'000)));
    shop.price_unit = 1;
    // A wider range is noticed at once, a narrower one by the end of the next whole epoch.
    ASSERT_OK(Teach(*model, shop.Next(first_unit < 1 ? 3000 : 40'000)));
    EXPECT_LT(shop.ErrorOf(*model), 0.05) << first_unit;
  }
}

TEST(Poison, AWildValueInAConstantFeatureIsForgotten) {
  const auto model = NewModel();
  std::mt19937_64 random(1);
  TeachMany(*model, 42'000, [&](BatchBuilder& builder, size_t event) {
    const double x = event < 40'000 ? 0 : std::uniform_real_distribution<double>(-1, 1)(random);
    builder.AddNumber(builder.Intern("x"), event == 100 ? 999'999 : x);
    return std::bernoulli_distribution(Sigmoid(6 * x))(random);
  });
  EXPECT_LT(model->Report().rolling_log_loss, 0.35);
}

TEST(Drift, StillFollowsAChangeAfterTenMillionEvents) {
#ifdef FRESHET_SANITIZED
  constexpr size_t kEvents = 100'000;
#else
  constexpr size_t kEvents = 10'000'000;
#endif
  const auto model = NewModel();
  std::mt19937_64 random(1);
  bool liked = true;
  const auto add = [&](BatchBuilder& builder, size_t) {
    const bool red = random() % 2 == 0;
    builder.AddCategory(builder.Intern("red"), red ? "true" : "false");
    return random() % 10 < (red == liked ? 8 : 2);
  };
  TeachMany(*model, kEvents, add);
  EXPECT_NEAR(Ask(*model, R"({"features": {"red": true}})"), 0.8, 0.03);
  liked = false;
  TeachMany(*model, 3000, add);
  EXPECT_NEAR(Ask(*model, R"({"features": {"red": true}})"), 0.2, 0.07);
}

TEST(MemoryCap, OneOffIdsDoNotPushOutFrequentFeatures) {
  const auto loss_with = [](const char* config, Model::Summary& summary) {
    const auto model = NewModel(config);
    std::mt19937_64 random(1);
    TeachMany(*model, 100'000, [&](BatchBuilder& builder, size_t event) {
      const size_t item = random() % 2000;
      builder.AddCategory(builder.Intern("item"), std::to_string(item));
      builder.AddCategory(builder.Intern("visit"), std::to_string(event));
      return random() % 10 < (item % 2 == 0 ? 9 : 1);
    });
    summary = model->Summarise();
    return model->Report().rolling_log_loss;
  };
  Model::Summary capped, uncapped;
  EXPECT_NEAR(loss_with(kSmall, capped) / loss_with("{}", uncapped), 1, 0.01);
  EXPECT_LE(capped.memory_bytes, 1 << 20);
  EXPECT_EQ(uncapped.evictions, 0);
  EXPECT_GE(capped.evictions + capped.features, uncapped.features);
}

TEST(MemoryCap, NewFeaturesReplaceThoseNoLongerUsed) {
  const auto model = NewModel(kSmall);
  for (const std::string season : {"spring", "autumn"}) {
    TeachMany(*model, 100'000, [&](BatchBuilder& builder, size_t event) {
      builder.AddCategory(builder.Intern("item"), season + std::to_string(event % 7000));
      return event % 2 == 0;
    });
    EXPECT_LT(model->Report().rolling_log_loss, 0.1) << season;
  }
}

TEST(MemoryCap, EverChangingNamesStayBounded) {
  const auto model = NewModel(kSmall);
  TeachMany(*model, 20'000, [&](BatchBuilder& builder, size_t event) {
    builder.AddNumber(builder.Intern("cart." + std::to_string(event)), 1);
    builder.AddNumber(builder.Intern("kg"), static_cast<double>(event % 7));
    return event % 7 > 3;
  });
  EXPECT_LE(model->Summarise().memory_bytes, 1 << 20);
  EXPECT_LT(model->Report().rolling_log_loss, 0.1);
}

// As when a later release fits fewer features under the same cap.
TEST(MemoryCap, ASavedModelThatIsOverItOpensWhole) {
  const auto with_cap = [](int cap) {
    return NewModel(fmt::format(R"({{"max_memory_bytes": {}, "id_window": 10}})", cap));
  };
  const auto ids_from = [](size_t first) {
    return [first](BatchBuilder& builder, size_t event) {
      builder.AddSparse(std::to_string(first + event), 1);
      return event % 2 == 0;
    };
  };
  const auto settings_of = [](const Model& model) {
    return Written([&](StateWriter& out) { model.BeginCopy(out); });
  };
  const auto saved = with_cap(2'000'000);
  TeachMany(*saved, 30'000, ids_from(0));
  Written([&](StateWriter& out) { saved->WriteChanges(out); });
  const std::string state = StateOf(*saved).substr(settings_of(*saved).size());
  ASSERT_OK_AND_ASSIGN(const auto model, Restore(settings_of(*with_cap(1'100'000)) + state));
  EXPECT_TRUE(StateOf(*model).ends_with(state));

  ASSERT_OK(model->Update(FromJson<v1::ModelConfig>(R"({"negative_sample_rate": 0.5})"), {}));
  TeachMany(*model, 30'000, ids_from(30'000));
  EXPECT_EQ(model->Summarise().features, saved->Summarise().features);
}

TEST(MemoryCap, ModelsShareABudgetAndALateOneCanStart) {
  MemoryBudget budget(4 << 20);
  {
    const auto hog = NewModel("{}", &budget);
    TeachMany(*hog, 100'000, [](BatchBuilder& builder, size_t event) {
      builder.AddSparse(std::to_string(event), 1);
      return event % 2 == 0;
    });
    EXPECT_GT(hog->Summarise().evictions, 0);
    const auto late = NewModel("{}", &budget);
    ASSERT_OK(Teach(*late, Shop(1).Next(1000)));
    EXPECT_EQ(late->Summarise().evictions, 0);
    EXPECT_LE(budget.used(), budget.limit());
    EXPECT_GT(budget.used(), budget.limit() * 3 / 4);
  }
  EXPECT_EQ(budget.used(), 0);
}

RC_GTEST_PROP(SlotTable, FindsExactlyTheKeysItHolds, (uint64_t seed)) {
  SlotTable table(8, nullptr);
  table.SetCapacity(1 + seed % 100);
  FairLock readers;
  std::mt19937_64 random(seed);
  std::map<Slot, uint64_t> held;
  for (int i = 0; i < 2000; ++i) {
    const uint64_t key = random() % 300;
    RC_ASSERT(table.Grow(1, readers));
    table.StartEvent();
    const auto owner = std::ranges::find(held, key, &std::pair<const Slot, uint64_t>::second);
    const Slot slot = table.Find(key);
    RC_ASSERT(slot == (owner == held.end() ? kNoSlot : owner->first));
    if (slot != kNoSlot) {
      table.Use({&slot, 1});
    } else if (const Slot given = table.Admit(key); given != kNoSlot) {
      held[given] = key;
    }
  }
}

TEST(SlotTable, ChangesHoldTheStateOfAnEventsNewValuesOnce) {
  const auto model = NewModel();
  const std::string empty = StateOf(*model);
  TeachMany(*model, 100, [](BatchBuilder& builder, size_t event) {
    for (int i = 0; i < 50; ++i) builder.AddSparse(fmt::format("{}/{}", event, i), 1);
    return event % 3 == 0;
  });
  const std::string changes = Written([&](StateWriter& out) { model->WriteChanges(out); });
  EXPECT_LT(changes.size(), StateOf(*model).size() / 3);
  EXPECT_EQ(StateOf(*Restored(empty + changes)), StateOf(*model));
}

TEST(Ids, AreDuplicatesWithinTheWindowOnly) {
  const auto model = NewModel(R"({"id_window": 3})");
  const auto duplicates = [&](const std::string& ids) {
    Events events;
    for (const char id : ids)
      events.push_back(Event(fmt::format(R"({{"label": true, "event_id": "{}"}})", id)));
    return model->Learn(*Build(*model, events, Purpose::kLearn))->duplicates;
  };
  EXPECT_EQ(duplicates("abac"), 1);
  EXPECT_EQ(duplicates("cba"), 3);
  EXPECT_EQ(duplicates("da"), 0);
  EXPECT_EQ(model->version(), 5);
}

}  // namespace
}  // namespace freshet
