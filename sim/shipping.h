#pragma once

#include <array>
#include <string_view>

#include "freshet/v1/decisions.pb.h"
#include "sim/dice.h"

namespace freshet::sim {

// A site that quotes for parcels between ten cities, whose customers' demand is known.
//
// What half of like customers would pay is a multiple of the parcel's cost, which is not linear in
// distance and weight. The multiple depends on the two cities and on the customer's tier, and the
// tier also sets how sharply acceptance falls with price.
class Shipping {
 public:
  // How acceptance falls.
  enum class Shape {
    kLogistic,     // In the log of the price, as a pricing model assumes.
    kLinear,       // From 1 at no price to 0 at twice the median.
    kExponential,  // By a fixed share for each unit of price.
    kFewBuyers,    // Logistic, but 85% would not buy at any price.
  };

  struct Customer {
    std::string_view origin, destination, tier;
    double distance, weight;  // In km and kg.
    double cost;

    // Hidden from a learner.
    double median_price, sharpness;
    double luck;  // They accept if this is below the chance.
  };

  explicit Shipping(uint64_t seed, Shape shape = Shape::kLogistic);

  // Multiplies what later customers will pay.
  void Shift(double factor) { willingness_ *= factor; }

  // The customers depend only on the seed and on Shift.
  Customer Next();

  // The raw features and the cost, and bounds of one to five times the cost.
  static v1::QuoteRequest Request(const Customer& customer);

  double Chance(const Customer& customer, double price) const;
  bool Accepts(const Customer& customer, double price) const {
    return customer.luck < Chance(customer, price);
  }
  double ExpectedProfit(const Customer& customer, double price) const {
    return Chance(customer, price) * (price - customer.cost);
  }

  // The oracle's price, within the bounds.
  double BestPrice(const Customer& customer) const;

  static constexpr double kMostMarkup = 5;

 private:
  struct City {
    double x, y, as_origin, as_destination;
  };

  Dice dice_;
  const Shape shape_;
  std::array<City, 10> cities_{};
  double willingness_ = 1;
};

}  // namespace freshet::sim
