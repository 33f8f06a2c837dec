// State with a right checksum and wrong numbers, as an imported file may have.

#include "tests/core/events.h"

namespace freshet {
namespace {

// Wherever `state` holds `real`, puts `forged`. Each such state must be refused, or give a model
// that can still be saved and restored after it learns.
template <typename T>
void ExpectRefusedOrSound(const std::string& state, T real, T forged) {
  const std::string_view pattern(reinterpret_cast<const char*>(&real), sizeof real);
  ASSERT_NE(state.find(pattern), std::string::npos);
  for (size_t at = state.find(pattern); at != std::string::npos; at = state.find(pattern, at + 1)) {
    std::string changed = state;
    std::memcpy(&changed[at], &forged, sizeof forged);
    const auto model = Restore(changed);
    if (absl::IsDataLoss(model.status())) continue;
    ASSERT_OK(model) << at;
    ASSERT_OK(Teach(**model, R"({"label": true, "event_id": "next"})"));
    const std::string record = Written([&](StateWriter& out) { (*model)->WriteChanges(out); });
    EXPECT_OK(Restore(changed + record)) << at;
    EXPECT_OK(Restore(StateOf(**model))) << at;
  }
}

TEST(ForgedState, IsRefusedUnlessTheModelCanBeSavedAgain) {
  const auto model = NewModel();
  for (const std::string id : {"a", "b", "c"}) {
    ASSERT_OK(Teach(*model, R"({"label": true, "weight": 1.75, "event_id": ")" + id + "\"}"));
  }
  const std::string state = StateOf(*model);
  ExpectRefusedOrSound(state, 1.75, -1.75);
  ExpectRefusedOrSound(state, uint64_t{3}, ~uint64_t{0});
}

}  // namespace
}  // namespace freshet
