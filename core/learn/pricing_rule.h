#pragma once

#include <bitset>

#include "core/decide/demand.h"
#include "core/learn/joint_belief.h"
#include "core/learn/rule.h"

namespace freshet {

// The rule of a pricing model: each feature adds to the level and to the slope of a Demand. The
// last of an event's terms is the log of its price. pricing_rule.cc gives the method.
class PricingRule final : public Rule {
 public:
  PricingRule() = default;
  PricingRule(const PricingRule&) = delete;
  PricingRule& operator=(const PricingRule&) = delete;

  std::span<const std::byte> fresh_state() const override;
  std::span<std::byte> shared_state() override;
  Bulk bulk_state() override;
  bool IsSound() const override { return belief_.IsSound() && belief_.size() % 2 == 0; }

  double Margin(std::span<const Term> terms) const override;
  double Step(std::span<const Term> terms, const Example& example) override;

  // It takes no folded terms. The shares are those at the event's price, whose own share is what
  // it adds for a customer with no features, against the first price that the model learned.
  Estimate Score(std::span<const Term> terms, std::span<const Term> folded) const override;
  void Apportion(std::span<const Term> terms, std::span<double> shares) const override;

  Demand DemandOf(std::span<const Term> terms) const;

 private:
  static constexpr size_t kPlaces = JointBelief::kMaxWeights / 2;

  // Where a feature's level and slope are, in a pair of weights.
  enum Part { kLevel = 0, kSlope = 1 };

  // A feature's slot. While it has a place in the joint belief, the rest is a recent copy of that.
  struct Weight {
    float mean[2], variance[2];
    uint32_t last_seen;
    uint32_t streak;  // Of sightings close together. 0 until it is first learned.
    uint32_t place;   // 0 for none: that place is the intercept's.
    uint32_t tenancy;
  };

  struct Place {
    uint32_t tenancy;  // Counts the features that have had it.
    uint32_t last_seen;
    float least_level_prior;   // For a feature that came with a surprise.
    float prior_precision[2];  // As now in the belief.
  };

  // The inputs of the features that have a place.
  struct Inputs;

  uint32_t PlaceOf(const Weight& weight) const;
  float MeanOf(const Weight& weight, Part part) const;
  float VarianceOf(const Weight& weight, Part part) const;
  Demand MeanDemand(std::span<const Term> terms) const;

  void Start(double log_price);
  void Meet(std::span<const Term> features, double margin);
  void FindPlace(Weight& weight);
  bool NoticesChange(double margin, const Example& example);
  void Tidy(bool changed);
  void RefreshPrior();
  void RefreshSlopePrior();
  double Refit(uint32_t index, double centre, double usual_variance, double freedom);
  void AddDrift(size_t place, Part part, float variance);

  struct Often {
    JointBelief::Small belief;
    double pivot, experience, sales;
    double evidence[2];  // Of a rise in acceptance, and of a fall.
    uint64_t events;
    uint64_t tidied_at;
    std::bitset<kPlaces> seen;  // Since then.
  } often_{};

  static_assert(sizeof(Often) == 1104, "Saved as it is: see docs/storage.md");

  struct Seldom {
    Place places[kPlaces];
    uint32_t next_refreshed;
    float prior_scale[2];             // Of each part, learned from all the features.
    float squares[2], determined[2];  // Sums towards the next scales.
    JointBelief::Large belief;
  } seldom_{};

  JointBelief belief_{often_.belief, seldom_.belief};
};

}  // namespace freshet
