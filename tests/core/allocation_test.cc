// A program of its own, since it replaces operator new to count calls.

#include <cstdlib>

#include "core/features/batch_builder.h"
#include "core/learn/model.h"
#include "tests/support/status_matchers.h"

namespace {
size_t allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }

namespace freshet {
namespace {

TEST(Allocation, NoneOnceFeaturesAreKnown) {
  const auto model = *Model::Create({});
  Batch batch;
  BatchBuilder builder;
  std::vector<double> probabilities(500);
  const auto round = [&] {
    builder.Start(model->spec(), Purpose::kLearn, batch);
    for (int i = 0; i < 500; ++i) {
      builder.AddNumber(builder.Intern("kg"), i % 10);
      builder.AddCategory(builder.Intern("city"), std::to_string(i));
      builder.AddSparse(std::to_string(i % 7), 0.5);
      builder.AddCategory(builder.Intern("side"), i % 4 < 2 ? "left" : "right");
      builder.EndEvent({.label = (i % 4 < 2) == (i % 10 < 5)}).IgnoreError();
    }
    return model->Learn(batch, probabilities).ok() && model->Predict(batch, probabilities).ok();
  };
  for (int i = 0; i < 10; ++i) ASSERT_TRUE(round());
  const uint64_t memory = model->Summarise().memory_bytes;

  const size_t before = allocations;
  for (int i = 0; i < 50; ++i) round();
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0);
  EXPECT_EQ(model->version(), 60 * 500);
  EXPECT_EQ(model->Summarise().memory_bytes, memory);
}

}  // namespace
}  // namespace freshet
