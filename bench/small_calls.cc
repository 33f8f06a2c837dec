#include "bench/small_calls.h"

#include "client/to_struct.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

// `Message` is a request or an event.
template <typename Message>
absl::Status FillNext(ClickStream& stream, Message& message) {
  const Click& click = stream.Next();
  if constexpr (requires { message.set_label(true); }) message.set_label(click.label);
  return ToStruct(ToFeatures(stream, click), *message.mutable_features());
}

template <typename Request>
absl::StatusOr<std::vector<std::string>> SingleRequests() {
  ClickStream stream(kTenFeatures);
  std::vector<std::string> requests(kDistinctEvents);
  for (std::string& bytes : requests) {
    Request request;
    RETURN_IF_ERROR(FillNext(stream, request));
    bytes = request.SerializeAsString();
  }
  return requests;
}

}  // namespace

absl::StatusOr<Calls> PredictCalls() {
  ASSIGN_OR_RETURN(auto requests, SingleRequests<v1::PredictRequest>());
  return Calls{"Predict", std::move(requests)};
}

absl::StatusOr<Calls> ObserveCalls() {
  ASSIGN_OR_RETURN(auto requests, SingleRequests<v1::ObserveRequest>());
  return Calls{"Observe", std::move(requests), /*add_ids=*/true};
}

absl::StatusOr<std::vector<std::string>> BatchRequests(bool columns, size_t batch_events) {
  ClickStream stream(kTenFeatures);
  if (columns) return PackBatches(stream, kDistinctEvents, batch_events);
  std::vector<std::string> requests(kDistinctEvents / batch_events);
  for (std::string& bytes : requests) {
    v1::ObserveBatchRequest request;
    for (size_t i = 0; i < batch_events; ++i) {
      RETURN_IF_ERROR(FillNext(stream, *request.add_events()));
    }
    bytes = request.SerializeAsString();
  }
  return requests;
}

absl::Status TeachTenFeatures(const Client& client) {
  ClickStream stream(kTenFeatures);
  return Teach(client, stream, kDistinctEvents);
}

absl::StatusOr<Target> StartTaught() {
  ASSIGN_OR_RETURN(Target target, Target::Start());
  RETURN_IF_ERROR(TeachTenFeatures(target.client()));
  return target;
}

}  // namespace freshet::bench
