// A model shared by threads, with no network to hide what they cost each other.
#include <thread>

#include "bench/small_calls.h"
#include "bench/table.h"
#include "core/base/status.h"
#include "core/features/decode.h"
#include "core/learn/model.h"

namespace freshet::bench {
namespace {

absl::StatusOr<std::vector<Batch>> Decoded(const Model& model, size_t batch_events, size_t count) {
  ASSIGN_OR_RETURN(const auto requests, BatchRequests(/*columns=*/true, batch_events, count));
  std::vector<Batch> batches(requests.size());
  BatchBuilder builder;
  for (size_t i = 0; i < batches.size(); ++i) {
    v1::ObserveBatchRequest request;
    request.ParseFromString(requests[i]);
    builder.Start(model.spec(), Purpose::kLearn, batches[i]);
    RETURN_IF_ERROR(DecodeColumns(request.columns(), builder));
  }
  return batches;
}

// Does `work(0)`, `work(1)` and so on, on another thread, until it is destroyed.
std::jthread Repeating(const std::function<void(size_t)>& work) {
  return std::jthread([work](const std::stop_token& stop) {
    for (size_t number = 0; !stop.stop_requested(); ++number) work(number);
  });
}

}  // namespace

absl::Status SharingCase(const Settings& settings) {
  constexpr double kRate = 20'000;
  ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, Model::Create({}));
  ASSIGN_OR_RETURN(const auto lessons, Decoded(*model, 1000, settings.Scaled(100)));
  ASSIGN_OR_RETURN(const auto questions, Decoded(*model, 1, settings.Scaled(1000)));
  for (const Batch& lesson : lessons) RETURN_IF_ERROR(model->Learn(lesson).status());
  const auto learn = [&](size_t number) {
    model->Learn(lessons[number % lessons.size()]).IgnoreError();
  };
  const auto predict = [&](size_t number) {
    double probability = 0;
    model->Predict(questions[number % questions.size()], {&probability, 1}).IgnoreError();
  };

  const auto latency_beside = [&](const std::function<void(size_t)>& other) -> Job {
    return [&, other]() -> absl::StatusOr<Figures> {
      const std::jthread beside = other != nullptr ? Repeating(other) : std::jthread();
      std::vector<double> latencies;
      for (const Stopwatch watch; watch.seconds() < settings.TrialSeconds() / 2;) {
        if (watch.seconds() * kRate < static_cast<double>(latencies.size())) continue;
        const Stopwatch one;
        predict(latencies.size());
        latencies.push_back(one.seconds());
      }
      return LatencyFigures(latencies, kRate);
    };
  };
  Table table;
  const size_t alone =
      table.Add({"Peer: Predict", "in process", "nothing else running", latency_beside(nullptr)});
  table.Add({"Predict", "in process", "beside a learner", latency_beside(learn), alone});
  table.Add({"Predict", "in process", "beside more predictions", latency_beside(predict), alone});
  return table.Print(settings, "sharing: ten features, while another thread works at full speed");
}

}  // namespace freshet::bench
