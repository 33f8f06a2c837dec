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
  RETURN_IF_ERROR(ToMap(click.words, *message.mutable_sparse()));
  return ToStruct(ToFeatures(stream, click), *message.mutable_features());
}

template <typename Request>
absl::StatusOr<std::vector<std::string>> SingleRequests(const Traffic& traffic) {
  ClickStream stream(traffic.shape);
  std::vector<std::string> requests(traffic.events);
  for (size_t i = 0; i < requests.size(); ++i) {
    Request request;
    request.set_model(traffic.models[i % traffic.models.size()]);
    RETURN_IF_ERROR(FillNext(stream, request));
    requests[i] = request.SerializeAsString();
  }
  return requests;
}

}  // namespace

absl::StatusOr<Calls> PredictCalls(const Traffic& traffic) {
  ASSIGN_OR_RETURN(auto requests, SingleRequests<v1::PredictRequest>(traffic));
  return Calls{"Predict", std::move(requests)};
}

absl::StatusOr<Calls> ObserveCalls(const Traffic& traffic) {
  ASSIGN_OR_RETURN(auto requests, SingleRequests<v1::ObserveRequest>(traffic));
  return Calls{"Observe", std::move(requests), /*add_ids=*/true};
}

absl::StatusOr<std::vector<std::string>> BatchRequests(bool columns, size_t batch_events,
                                                       size_t batches) {
  ClickStream stream(kTenFeatures);
  if (columns) return PackBatches(stream, batches * batch_events, batch_events);
  std::vector<std::string> requests(batches);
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
