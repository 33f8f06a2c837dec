// Tracked decisions on a TestStore's default model.
#pragma once

#include "tests/store/test_store.h"

namespace freshet {

// One event, or with a `query` a page of two.
absl::StatusOr<std::string> Track(TestStore& store, double number = 1, const char* query = nullptr);

// Says yes; to a page, by clicking its first result.
absl::StatusOr<Decisions::Status> Accept(TestStore& store, const std::string& id, bool final,
                                         bool page = false);

absl::Status Decide(TestStore& store, const std::function<absl::Status(Model&, int64_t)>& step);

}  // namespace freshet
