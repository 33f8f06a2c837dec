#include "sim/shipping.h"

#include <algorithm>

namespace freshet::sim {
namespace {

constexpr std::string_view kCityNames[] = {"Berlin", "Dublin", "Lisbon", "Madrid", "Milan",
                                           "Oslo",   "Paris",  "Prague", "Vienna", "Warsaw"};

struct Tier {
  std::string_view name;
  double markup, sharpness;
};
constexpr Tier kTiers[] = {{"standard", 1.5, 6}, {"plus", 1.9, 4.5}, {"business", 2.4, 3.5}};

}  // namespace

Shipping::Shipping(uint64_t seed, Shape shape) : dice_(seed), shape_(shape) {
  for (City& city : cities_) {
    city = {2500 * dice_.Uniform(), 2500 * dice_.Uniform(), 0.1 * dice_.Normal(),
            0.1 * dice_.Normal()};
  }
}

Shipping::Customer Shipping::Next() {
  const int from = dice_.Below(std::size(kCityNames));
  const int to = dice_.Below(std::size(kCityNames));
  const double share = dice_.Uniform();
  const Tier& tier = kTiers[share < 0.6 ? 0 : share < 0.9 ? 1 : 2];
  const City& origin = cities_[from];
  const City& destination = cities_[to];
  const double distance = std::round(
      std::hypot(origin.x - destination.x, origin.y - destination.y) + 20 + 80 * dice_.Uniform());
  const double weight = std::ceil(10 * std::exp(1 + 0.9 * dice_.Normal())) / 10;
  const double cost = 4 + 0.004 * distance + 0.9 * std::pow(weight, 0.85) * (1 + distance / 2000);
  const double markup = tier.markup * std::exp(origin.as_origin + destination.as_destination);
  return {kCityNames[from],
          kCityNames[to],
          tier.name,
          distance,
          weight,
          cost,
          cost * markup * willingness_,
          tier.sharpness,
          dice_.Uniform()};
}

v1::QuoteRequest Shipping::Request(const Customer& customer) {
  v1::QuoteRequest request;
  auto& features = *request.mutable_features()->mutable_fields();
  features["origin"].set_string_value(std::string(customer.origin));
  features["destination"].set_string_value(std::string(customer.destination));
  features["tier"].set_string_value(std::string(customer.tier));
  features["distance"].set_number_value(customer.distance);
  features["weight"].set_number_value(customer.weight);
  request.set_cost(customer.cost);
  request.set_min_price(customer.cost);
  request.set_max_price(kMostMarkup * customer.cost);
  return request;
}

double Shipping::Chance(const Customer& customer, double price) const {
  const double ratio = price / customer.median_price;
  if (shape_ == Shape::kLinear) return std::max(0.0, 1 - ratio / 2);
  if (shape_ == Shape::kExponential) return std::min(1.0, std::exp(-1.5 * (ratio - 1)) / 2);
  return (shape_ == Shape::kFewBuyers ? 0.15 : 1) / (1 + std::pow(ratio, customer.sharpness));
}

double Shipping::BestPrice(const Customer& customer) const {
  double low = customer.cost;
  double high = kMostMarkup * customer.cost;
  while (high - low > 1e-3 * customer.cost) {  // Profit has one peak.
    const double lower = std::lerp(low, high, 0.45);
    const double upper = std::lerp(low, high, 0.55);
    if (ExpectedProfit(customer, lower) >= ExpectedProfit(customer, upper)) {
      high = upper;
    } else {
      low = lower;
    }
  }
  return (low + high) / 2;
}

}  // namespace freshet::sim
