// That predictions go on, and are right, while a model learns.

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "core/base/fair_lock.h"
#include "tests/core/events.h"

namespace freshet {
namespace {

TEST(FairLock, NoReaderSeesHalfAChangeAndNobodyStarves) {
  constexpr int kReaders = 4, kReadings = 2000;
  FairLock lock;
  uint64_t first = 0, second = 0;
  std::atomic<int> finished = 0, torn = 0;
  std::vector<std::jthread> readers;
  readers.reserve(kReaders);
  for (int reader = 0; reader < kReaders; ++reader) {
    readers.emplace_back([&, reader] {
      uint64_t seen = 0;
      for (int changes = 0; changes < kReadings;) {
        const FairLock::Reading reading(lock, /*glance=*/reader > 0);
        torn += first != second ? 1 : 0;
        changes += std::exchange(seen, first) != first ? 1 : 0;
      }
      ++finished;
    });
  }
  while (finished < kReaders) {
    const std::lock_guard writing(lock);
    for (int i = 0; i < 3; ++i) {
      lock.Pause();
      ++first;
      if (first % 1000 == 0) std::this_thread::yield();
      ++second;
    }
  }
  EXPECT_EQ(torn, 0);
}

TEST(FairLock, AGlanceGoesInAtAPause) {
  FairLock lock;
  const std::lock_guard writing(lock);
  bool glanced = false;
  const std::jthread reader([&] {
    const FairLock::Reading reading(lock, /*glance=*/true);
    glanced = true;
  });
  while (!glanced) lock.Pause();
}

TEST(FairLock, AGlancePassesAWriterThatWaitsForASlowReader) {
  FairLock lock;
  std::atomic<bool> written = false;
  std::latch started(1);
  std::jthread writer;
  const FairLock::Reading slow(lock, /*glance=*/false);
  writer = std::jthread([&] {
    started.count_down();
    const std::lock_guard writing(lock);
    written = true;
  });
  started.wait();
  for (int i = 0; i < 1000; ++i) {
    std::this_thread::yield();
    const FairLock::Reading reading(lock, /*glance=*/true);
    ASSERT_FALSE(written);
  }
}

TEST(Threads, APredictionDuringABatchIsExactlyThatOfItsVersion) {
  const Events events = Shop(1).Next(3000);
  const auto twin = NewModel();
  std::vector<double> expected = {Ask(*twin, events[0])};
  for (const v1::Event& event : events) {
    ASSERT_OK(Teach(*twin, {&event, 1}));
    expected.push_back(Ask(*twin, events[0]));
  }

  const Batch batch = *Build(*twin, events, Purpose::kLearn);
  const Batch question = *Build(*twin, std::span(events).first(1), Purpose::kPredict);
  for (int midway = 0; midway < 100;) {
    const auto model = NewModel();
    const std::jthread learner([&] { EXPECT_OK(model->Learn(batch)); });
    for (uint64_t version = 0; version < events.size(); std::this_thread::yield()) {
      double answer = 0;
      version = *model->Predict(question, {&answer, 1});
      ASSERT_EQ(answer, expected[version]) << version;
      midway += version % events.size() != 0 ? 1 : 0;
    }
  }
}

}  // namespace
}  // namespace freshet
