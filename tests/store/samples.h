// Made-up events, and models as bytes, for the tests and fuzzers of storage.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "core/store/model_file.h"

namespace freshet {

inline constexpr std::array kRuleNames = {"adaptive", "sgd",    "minibatch", "asgd",
                                          "2sgd",     "sgd-qn", "ftrl"};

// For a step that prepares a test and cannot fail.
inline void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// From Protobuf's text form.
v1::ModelConfig Config(const std::string& text);
v1::ModelConfig RuleConfig(std::string_view rule, std::string_view more = "");

// A run of one endless stream, in which "colour": "crimson" is mostly a yes and "emerald" a no.
struct Events {
  uint64_t first = 0;
  size_t count = 1;
  size_t one_offs = 0;  // How many features each event has that no other does.
  bool ids = true;
  std::string batch_id = {};
};
Batch MakeBatch(const Model& model, const Events& events);

std::vector<double> Predictions(const Model& model, const Events& events = {.count = 8});

// As a model file. The model must not be learning.
std::string Encode(const Model& model);
absl::StatusOr<std::unique_ptr<Model>> Decode(std::string_view file);

}  // namespace freshet
