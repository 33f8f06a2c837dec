#include "core/features/numeric.h"

namespace freshet {
namespace {

// Each far-out value adds kSurpriseStep and each usual one takes 1 away, so the limit is reached
// only while more than a quarter are far out.
constexpr int32_t kSurpriseStep = 3;
constexpr int32_t kSurpriseLimit = 48;

// How many values the past counts for after the feature has changed its range.
constexpr double kWeightOfPast = 8;

constexpr double kLongestEpoch = 1 << 24;

// An epoch with this many times less variance than the ones before shows them to be spoilt.
constexpr double kSpoilt = 99.7;

// So does a constant one, if it is too long to be a gap between rare values.
constexpr double kLongConstant = 1024;

// Levels are laid out afresh once the spread has changed by this factor.
constexpr double kRegrain = 7.93;

}  // namespace

NumericStats::Moments NumericStats::Moments::With(const Moments& other) const {
  if (count == 0) return other;
  const double share = other.count / (count + other.count);
  const double offset = other.mean - mean;
  return {count + other.count, mean + offset * share,
          squares + other.squares + offset * offset * count * share};
}

void NumericStats::AddUnusual(double value, float z) {
  if (inverse_spread_ != 0) {
    surprise_ = std::min(surprise_, kSurpriseLimit) + kSurpriseStep;
    if (surprise_ < kSurpriseLimit) {
      return Count(centre_ + std::copysign(kReach, z) / inverse_spread_);
    }
  } else if (z == 0) {
    return Count(value);
  }

  // A constant has started to move, or the values have left their range: start again.
  Moments past = earlier_.With(epoch_);
  const double count = std::min(past.count, kWeightOfPast);
  past = {count, past.mean, past.Variance() * count};
  earlier_ = past.With({1, value, 0});
  epoch_ = {};
  surprise_ = 0;
  Refresh();
}

void NumericStats::Refresh() {
  if (epoch_.count >= std::clamp(earlier_.count, 4.0, kLongestEpoch)) {
    const bool spoilt = (epoch_.squares > 0 || epoch_.count >= kLongConstant) &&
                        epoch_.Variance() * kSpoilt < earlier_.Variance();
    earlier_ = spoilt ? epoch_ : earlier_.With(epoch_);
    epoch_ = {};
  }
  const Moments all = earlier_.With(epoch_);
  centre_ = all.mean;
  inverse_spread_ = all.Variance() > 0 ? 1 / std::sqrt(all.Variance()) : 0;
  if (grain_ * kRegrain < inverse_spread_ || grain_ > kRegrain * inverse_spread_) {
    origin_ = centre_;
    grain_ = inverse_spread_;
  }
  until_refresh_ = all.count < 4096 ? static_cast<int32_t>(std::max(all.count, 0.0) / 16) : 256;
}

}  // namespace freshet
