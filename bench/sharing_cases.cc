// Models used by several threads, with no network to hide what they cost each other.
#include <atomic>
#include <thread>

#include "bench/small_calls.h"
#include "bench/table.h"
#include "core/base/status.h"
#include "core/features/decode.h"
#include "core/learn/model.h"

namespace freshet::bench {
namespace {

using Work = std::function<void(size_t number)>;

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
std::jthread Repeating(const Work& work) {
  return std::jthread([work](const std::stop_token& stop) {
    for (size_t number = 0; !stop.stop_requested(); ++number) work(number);
  });
}

// Has each thread repeat a piece of `work` of this many events, and measures the rate of them all.
Job Together(const Settings& settings, const std::vector<Work>& work, size_t events) {
  return [&settings, work, events]() -> absl::StatusOr<Figures> {
    std::atomic<size_t> pieces = 0;
    std::vector<std::jthread> threads;
    threads.reserve(work.size());
    const Stopwatch watch;
    for (const Work& piece : work) {
      threads.emplace_back([&] {
        size_t number = 0;
        while (watch.seconds() < settings.TrialSeconds() / 2) piece(number++);
        pieces += number;
      });
    }
    threads.clear();
    return Figures{{"rate", static_cast<double>(pieces * events) / watch.seconds()}};
  };
}

}  // namespace

absl::Status SharingCase(const Settings& settings) {
  constexpr double kRate = 20'000;
  constexpr size_t kEvents = 1000;
  ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, Model::Create({}));
  ASSIGN_OR_RETURN(const auto lessons, Decoded(*model, kEvents, settings.Scaled(100)));
  ASSIGN_OR_RETURN(const auto questions, Decoded(*model, 1, settings.Scaled(1000)));
  for (const Batch& lesson : lessons) RETURN_IF_ERROR(model->Learn(lesson).status());
  const auto learn = [&](Model& learner) -> Work {
    return [&](size_t number) { learner.Learn(lessons[number % lessons.size()]).IgnoreError(); };
  };
  const auto predict = [&](size_t number) {
    double probability = 0;
    model->Predict(questions[number % questions.size()], {&probability, 1}).IgnoreError();
  };

  const auto latency_beside = [&](const Work& other) -> Job {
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
  const auto teach_new = [&](size_t count) -> Job {
    return [&, count]() -> absl::StatusOr<Figures> {
      std::vector<std::unique_ptr<Model>> models(count);
      std::vector<Work> work;
      for (std::unique_ptr<Model>& fresh : models) {
        ASSIGN_OR_RETURN(fresh, Model::Create({}));
        work.push_back(learn(*fresh));
      }
      return Together(settings, work, kEvents)();
    };
  };

  Table table;
  const size_t alone =
      table.Add({"Peer: Predict", "in process", "nothing else running", latency_beside(nullptr)});
  table.Add({"Predict", "in process", "beside a learner", latency_beside(learn(*model)), alone});
  const size_t one =
      table.Add({"Peer: Predict", "in process", "1 thread", Together(settings, {predict}, 1)});
  table.Add({"Predict", "in process", "2 threads", Together(settings, {predict, predict}, 1), one});
  const size_t lone = table.Add({"Peer: Learn", "in process", "1 model", teach_new(1)});
  table.Add({"Learn", "in process", "2 models at once", teach_new(2), lone});
  const Job beside_predictions = [&] {
    const std::jthread beside = Repeating(predict);
    return Together(settings, {learn(*model)}, kEvents)();
  };
  const size_t unasked = table.Add({"Peer: Learn", "in process", "nothing else running",
                                    Together(settings, {learn(*model)}, kEvents)});
  table.Add(
      {"Learn", "in process", "beside predictions at full speed", beside_predictions, unasked});
  return table.Print(settings, "sharing: ten features an event, already decoded");
}

}  // namespace freshet::bench
