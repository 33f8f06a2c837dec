// Every lane of the adaptive rule starts at the fitted weights. Those that assume a steady world
// are as sure of them as the data warrants; those that assume drift are as free to move as ever.
//
// The first lane has no variance at all. It keeps the fit for good, and at first it alone answers;
// the mixer gives the others a say as they do better.

#include "core/fit/warm_start.h"

#include "core/learn/adaptive_state.h"
#include "core/learn/config.h"

namespace freshet::fit {
namespace {

using adaptive::kLanes;

// The mixer's variance along the sum of its weights, which sets how bold the answers are.
constexpr double kSumVariance = 0.01;

adaptive::Weight Fitted(double mean, double precision, std::span<const float, kLanes> priors) {
  adaptive::Weight weight{};
  std::ranges::fill(weight.mean, static_cast<float>(mean));
  for (size_t lane = 1; lane < kLanes; ++lane) {
    const double settled = std::min<double>(priors[lane], 1 / precision);
    weight.variance[lane] = adaptive::kDrift[lane] > 0 ? priors[lane] : static_cast<float>(settled);
  }
  return weight;
}

void StartMixer(adaptive::Shared& shared) {
  for (size_t i = 0; i < kLanes; ++i) {
    shared.mix[i] = i == 0 ? 1 : 0;
    for (size_t j = 0; j < kLanes; ++j) {
      shared.covariance[i][j] = adaptive::kMixerPrior * ((i == j ? 1 : 0) - 1.0 / kLanes) +
                                kSumVariance / (kLanes * kLanes);
    }
  }
}

// `features`, with a memory cap that has room for twice what the data needs.
absl::StatusOr<v1::ModelConfig> WithRoom(const v1::ModelConfig& features, const Dataset& data) {
  constexpr size_t kCapPerByteOfFields = 64;
  ASSIGN_OR_RETURN(v1::ModelConfig config, ResolveConfig(features));
  const double needed =
      std::max(SlotTable::BytesPerSlot(sizeof(adaptive::Weight)) * data.keys.size(),
               static_cast<double>(kCapPerByteOfFields * data.fields.size()));
  config.set_max_memory_bytes(
      std::max(config.max_memory_bytes(), static_cast<uint64_t>(2 * needed)));
  return config;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> WarmStart(const v1::ModelConfig& features,
                                                 const Dataset& data, const Problem& problem,
                                                 std::span<const double> weights,
                                                 std::span<const double> curvatures) {
  ASSIGN_OR_RETURN(const v1::ModelConfig config, WithRoom(features, data));
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Model::Create(config));
  const auto precision = [&](size_t j) { return curvatures[j] + problem.weight * problem.l2; };
  model->Prepare([&](Encoder& encoder, Rule& rule) {
    auto& shared = *reinterpret_cast<adaptive::Shared*>(rule.shared_state().data());
    StartMixer(shared);
    // Without an intercept, the fit holds it at zero as firmly as all its rows could.
    std::array<float, kLanes> priors;
    priors.fill(adaptive::kInterceptPrior);
    shared.intercept = data.intercept ? Fitted(weights[0], precision(0), priors)
                                      : Fitted(0, problem.weight / 4, priors);
    RestoreSlots(data.fields, encoder.fields());
    for (size_t j = data.intercept ? 1 : 0; j < weights.size(); ++j) {
      const adaptive::Weight weight = Fitted(weights[j], precision(j), adaptive::kPrior);
      std::memcpy(StateFor(data.keys[j], encoder.weights()), &weight, sizeof weight);
    }
  });
  return model;
}

}  // namespace freshet::fit
