// Trials of the diagnosis on a real Model, shared by the tests and the benchmarks.
#pragma once

#include <memory>
#include <optional>

#include "core/learn/model.h"
#include "tests/monitor/streams.h"

namespace freshet {

// A model learning from a stream.
class Lesson {
 public:
  explicit Lesson(SeededStream stream, const v1::ModelConfig& config = {});

  // Calls `after_each`, if any, with the state after every event.
  void Learn(size_t events, const std::function<void(ModelState)>& after_each = {});

  SeededStream& stream() { return stream_; }
  Model& model() { return *model_; }
  ModelState state() const { return model_->Report().state; }

 private:
  SeededStream stream_;
  std::unique_ptr<Model> model_;
  Monitor twin_{1000};  // It sees what the model's monitor sees, and can be asked at every event.
  BatchBuilder builder_;
  Batch batch_;
};

// Makes a stream for which `truth` is the right state at a seeded moment, and returns the state
// then. The strength of its features is from 1 to 2.
ModelState Diagnose(ModelState truth, const Shape& shape, double rate, uint64_t seed);

// How often a steady stream with clear signal enters DRIFT, DIVERGING, STALLED or NO_SIGNAL.
int FalseAlarms(const Shape& shape, double rate, uint64_t seed, size_t events);

// How many events after a settled relationship flips the state is DRIFT, if within `most`.
std::optional<size_t> EventsToNoticeAFlip(const Shape& shape, double rate, uint64_t seed,
                                          size_t most);

}  // namespace freshet
