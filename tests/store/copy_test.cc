// A model that takes another's records while it answers, as in a cluster.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <atomic>
#include <map>
#include <thread>

#include "core/store/file_journal.h"
#include "core/store/pieced_file.h"
#include "tests/store/property.h"
#include "tests/support/status_matchers.h"

namespace freshet {
namespace {

void PassChanges(Model& learner, Model& copy) {
  PiecedFile record(5000);
  FrameWriter out(record, {0, 0}, 0);
  learner.WriteChanges(out);
  Must(out.Finish());
  Must(ReplayJournal(record, 0, copy));
}

TEST(Copy, CanTakeOverAtAnyRecordAndNobodyCanTell) {
  const auto property = [] {
    const auto anywhere = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
    const v1::ModelConfig config = RuleConfig(kRuleNames[anywhere(kRuleNames.size())],
                                              "max_memory_bytes: 1048576 id_window: 30");
    const size_t one_offs = anywhere(2) * 50;  // So many are evicted.
    const auto alone = Must(Model::Create(config));
    auto learner = Must(Model::Create(config));
    auto copy = Must(Decode(Encode(*learner)));
    uint64_t next = 0;
    for (int i = 0; i < 8; ++i) {
      const Events events = {next - std::min<uint64_t>(next, 3), 4U + anywhere(250), one_offs};
      next = events.first + events.count;
      const v1::ModelConfig changes = Config(fmt::format("window: {}", 10 + anywhere(300)));
      if (anywhere(4) == 0) RC_ASSERT(learner->Update(changes, {}) == alone->Update(changes, {}));
      for (Model* model : {alone.get(), learner.get()}) {
        Must(model->Learn(MakeBatch(*model, events)));
      }
      PassChanges(*learner, *copy);
      RC_ASSERT(Predictions(*copy, events) == Predictions(*alone, events));
      if (anywhere(2) == 0) learner.swap(copy);
    }
    RC_ASSERT(Fingerprint(*copy) == Fingerprint(*alone));
    RC_ASSERT(Fingerprint(*learner) == Fingerprint(*alone));
  };
  CheckProperty(property, 30);
}

TEST(Copy, AnswersOnlyWithWholeVersions) {
  const auto learner = Must(Model::Create({}));
  const auto copy = Must(Decode(Encode(*learner)));
  const Batch question = MakeBatch(*copy, {});
  std::map<uint64_t, double> expected = {{0, Predictions(*learner, {})[0]}};
  std::vector<std::pair<uint64_t, double>> answers;
  std::atomic<bool> done = false;
  std::thread reader([&] {
    do {
      double probability = 0;
      const uint64_t version = Must(copy->Predict(question, {&probability, 1}));
      answers.emplace_back(version, probability);
    } while (!done);
  });
  for (uint64_t first = 0; first < 6000; first += 100) {
    Must(learner->Learn(MakeBatch(*learner, {first, 100, 10})));
    expected[learner->version()] = Predictions(*learner, {})[0];
    PassChanges(*learner, *copy);
  }
  done = true;
  reader.join();
  for (const auto& [version, probability] : answers) ASSERT_EQ(probability, expected.at(version));
}

}  // namespace
}  // namespace freshet
