#include "tests/store/tracking.h"

#include <future>

#include "core/base/hash.h"

namespace freshet {

absl::Status Decide(TestStore& store, const std::function<absl::Status(Model&, int64_t)>& step) {
  std::promise<absl::Status> done;
  store.live()->Decide(step, [&](const auto& result) { done.set_value(result.status()); });
  return done.get_future().get();
}

absl::StatusOr<std::string> Track(TestStore& store, double number, const char* query) {
  Batch batch;
  BatchBuilder builder;
  builder.Start(store.model()->spec(), Purpose::kPredict, batch);
  if (query != nullptr) Must(builder.EndPageContext(query));
  const uint32_t indexes[] = {0, 1};
  const uint64_t ids[] = {Hash("a"), Hash("b")};
  for (const char* colour : {"crimson", "emerald"}) {
    builder.AddCategory(builder.Intern("colour"), colour);
    builder.AddNumber(builder.Intern("kilograms"), number);
    builder.AddNumber(builder.Intern("price"), 10 + std::fmod(number, 7));
    Must(builder.EndEvent({}));
  }
  const size_t pair = query != nullptr ? 2 : 0;
  const auto events = std::make_shared<HeldEvents>(
      batch, std::span(indexes, std::max<size_t>(pair, 1)), std::span(ids, pair));
  std::string id;
  RETURN_IF_ERROR(Decide(store, [&](Model& model, int64_t now) {
    id = model.Track(events, now);
    return absl::OkStatus();
  }));
  return id;
}

absl::StatusOr<Decisions::Status> Accept(TestStore& store, const std::string& id, bool final,
                                         bool page) {
  v1::FeedbackRequest feedback;
  feedback.set_decision_id(id);
  page ? feedback.add_clicked("a") : feedback.set_accepted(true);
  feedback.set_final(final);
  absl::StatusOr<Decisions::Status> status;
  RETURN_IF_ERROR(Decide(store, [&](Model& model, int64_t now) {
    status = model.Hear(feedback, now);
    return absl::OkStatus();
  }));
  return status;
}

}  // namespace freshet
