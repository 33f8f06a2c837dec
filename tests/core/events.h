// Events written as JSON or drawn at random, and ways to pass them to a model.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <span>
#include <string>
#include <vector>

#include "core/base/loss.h"
#include "core/features/decode.h"
#include "core/learn/model.h"
#include "tests/support/json_message.h"
#include "tests/support/status_matchers.h"

namespace freshet {

using Events = std::vector<v1::Event>;

inline std::unique_ptr<Model> NewModel(const std::string& config = "{}",
                                       MemoryBudget* budget = nullptr) {
  return Model::Create(FromJson<v1::ModelConfig>(config), budget).value();
}

inline v1::Event Event(const std::string& json) { return FromJson<v1::Event>(json); }

inline google::protobuf::Value& Feature(v1::Event& event, const std::string& name) {
  return (*event.mutable_features()->mutable_fields())[name];
}

inline absl::StatusOr<Batch> Build(const Model& model, std::span<const v1::Event> events,
                                   Purpose purpose, const std::string& context = "{}") {
  Batch batch;
  BatchBuilder builder;
  builder.Start(model.spec(), purpose, batch);
  RETURN_IF_ERROR(DecodeBatch(FromJson<google::protobuf::Struct>(context),
                              {events.begin(), events.end()}, nullptr, builder));
  return batch;
}

// The probabilities given before learning.
inline absl::StatusOr<std::vector<double>> Teach(Model& model, std::span<const v1::Event> events) {
  ASSIGN_OR_RETURN(const Batch batch, Build(model, events, Purpose::kLearn));
  std::vector<double> probabilities(batch.size());
  RETURN_IF_ERROR(model.Learn(batch, probabilities).status());
  return probabilities;
}

inline absl::StatusOr<double> Teach(Model& model, const std::string& json) {
  ASSIGN_OR_RETURN(const std::vector<double> probabilities, Teach(model, Events{Event(json)}));
  return probabilities[0];
}

inline double Ask(const Model& model, const v1::Event& event) {
  double probability = 0;
  EXPECT_OK(model.Predict(Build(model, {&event, 1}, Purpose::kPredict).value(), {&probability, 1}));
  return probability;
}

inline double Ask(const Model& model, const std::string& json) { return Ask(model, Event(json)); }

// `json` is an ExplainRequest.
inline absl::StatusOr<v1::ExplainResponse> Explain(const Model& model, const std::string& json) {
  const auto request = FromJson<v1::ExplainRequest>(json);
  Batch batch;
  BatchBuilder builder;
  builder.Start(model.spec(), Purpose::kPredict, batch);
  RETURN_IF_ERROR(DecodeToExplain(request, builder));
  v1::ExplainResponse response;
  RETURN_IF_ERROR(model.Explain(batch, response));
  return response;
}

inline std::string Written(const std::function<void(StateWriter&)>& write) {
  struct Buffer {
    std::string frame = std::string(kMaxFrameBytes, '\0');
    std::string bytes;
  };
  struct Writer final : Buffer, StateWriter {
    Writer() : StateWriter(frame.data()) {}
    absl::Status Emit(std::string_view payload, bool) override {
      bytes += payload;
      return absl::OkStatus();
    }
  } out;
  write(out);
  EXPECT_OK(out.Finish());
  return out.bytes;
}

// All of a model's state, for comparing.
inline std::string StateOf(const Model& model) {
  return Written([&](StateWriter& out) {
    Model::Copy copy = model.BeginCopy(out);
    while (model.ContinueCopy(copy, out)) {
    }
    model.FinishCopy(copy, out);
  });
}

// From a model's state, and then any changes.
inline absl::StatusOr<std::unique_ptr<Model>> Restore(std::string_view bytes) {
  struct Reader final : StateReader {
    using StateReader::frame_used_up;
    absl::StatusOr<std::string_view> NextFrame() override { return std::exchange(bytes, ""); }
    std::string_view bytes;
  } in;
  in.bytes = bytes;
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Model::Read(in, nullptr));
  while (!in.frame_used_up()) RETURN_IF_ERROR(model->ReadChanges(in));
  model->FinishReading();
  return model;
}

inline std::unique_ptr<Model> Restored(std::string_view bytes) { return Restore(bytes).value(); }

// Customers whose chance of saying yes is known.
class Shop {
 public:
  explicit Shop(uint64_t seed) : random_(seed) {}

  double sign = 1, intercept = -0.5;
  double price_unit = 1, price_zero = 0;

  // The true probability of the last event.
  double truth() const { return truth_; }

  v1::Event Next() {
    v1::Event event;
    const double price = std::normal_distribution<double>(50, 10)(random_);
    const int city = static_cast<int>(random_() % 5);
    const bool member = random_() % 2 == 0;
    Feature(event, "price").set_number_value(price_zero + price * price_unit);
    Feature(event, "city").set_string_value("city" + std::to_string(city));
    Feature(event, "member").set_bool_value(member);
    truth_ =
        Sigmoid(intercept + sign * ((50 - price) / 10 + 0.4 * (city - 2) + (member ? 0.5 : -0.5)));
    event.set_label(std::bernoulli_distribution(truth_)(random_));
    return event;
  }

  Events Next(size_t count) {
    Events events(count);
    for (v1::Event& event : events) event = Next();
    return events;
  }

  // The mean distance between the model's answers and the truth.
  double ErrorOf(const Model& model) {
    constexpr int kTrials = 500;
    double error = 0;
    for (int i = 0; i < kTrials; ++i) {
      const double answer = Ask(model, Next());
      error += std::abs(answer - truth_);
    }
    return error / kTrials;
  }

 private:
  std::mt19937_64 random_;
  double truth_ = 0;
};

}  // namespace freshet
