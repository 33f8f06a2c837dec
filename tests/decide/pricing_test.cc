#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/decide/quote.h"
#include "sim/shipping.h"
#include "tests/core/events.h"

namespace freshet {
namespace {

using Code = absl::StatusCode;

// A pricing model, called without a server.
class Seller {
 public:
  absl::StatusOr<v1::QuoteResponse> Quote(const v1::QuoteRequest& request) {
    builder_.Start(model->spec(), Purpose::kQuote, batch_);
    RETURN_IF_ERROR(DecodeEvent(request.features(), {}, {}, builder_));
    Demand demand;
    RETURN_IF_ERROR(model->DemandOf(batch_, demand).status());
    v1::QuoteResponse response;
    RETURN_IF_ERROR(ChoosePrice(demand, request, random_, response));
    return response;
  }

  double Price(const v1::QuoteRequest& request) { return Quote(request).value().price(); }

  // Holds the latest quote.
  std::string Track(double price, int64_t now) {
    const uint32_t only[] = {0};
    batch_.events.front().log_price = LogPrice(price);
    return model->Track(std::make_shared<HeldEvents>(batch_, only, std::span<uint64_t>()), now);
  }

  void Learn(const v1::QuoteRequest& request, double price, bool accepted) {
    builder_.Start(model->spec(), Purpose::kLearn, batch_);
    builder_.AddNumber(builder_.Intern("price"), price);
    ASSERT_OK(DecodeEvent(request.features(), {}, {.label = accepted}, builder_));
    ASSERT_OK(model->Learn(batch_));
  }

  // Quotes for customers whose log-odds are -sharpness · log(price / median), and returns the
  // price.
  double Serve(const v1::QuoteRequest& request, double median, double sharpness) {
    const double price = Price(request);
    Learn(request, price, dice.Uniform() < 1 / (1 + std::pow(price / median, sharpness)));
    return price;
  }

  const std::unique_ptr<Model> model = NewModel(R"({"priceFeature": "price"})");
  sim::Dice dice{1};

 private:
  std::mt19937_64 random_{1};
  BatchBuilder builder_;
  Batch batch_;
};

v1::QuoteRequest QuoteFor(const std::string& json) { return FromJson<v1::QuoteRequest>(json); }

double Between(double low, double high) {
  return std::lerp(low, high, *rc::gen::resize(100, rc::gen::inRange(0, 1001)) / 1000.0);
}

RC_GTEST_PROP(Quote, IsTheBestAllowedPrice, (bool explore, uint8_t form)) {
  const Demand demand{
      Between(-4, 4), Between(-9, 1), Between(0, 5), 0.5, 0.5, 0.1, 0, 0, false, true};
  v1::QuoteRequest request;
  request.set_min_price(Between(0, 50));
  request.set_max_price(request.min_price() + Between(1, 200));
  request.set_cost(Between(0, 100));
  request.set_explore(explore);
  std::vector<double> allowed;
  for (int cents = 10; cents < 26'000; cents += 10) {
    const double price = cents / 100.0;
    if (form % 3 == 2 && cents % 50 == 0) request.add_prices(price);
    if (form % 3 == 2 && cents % 50 != 0) continue;
    if (price >= request.min_price() && price <= request.max_price()) allowed.push_back(price);
  }
  if (form % 3 == 1) request.set_price_step(0.1);

  std::mt19937_64 random(form);
  v1::QuoteResponse quote;
  RC_ASSERT(ChoosePrice(demand, request, random, quote).ok());
  RC_ASSERT(quote.price() >= request.min_price() && quote.price() <= request.max_price());
  RC_ASSERT(form % 3 == 0 || std::ranges::count(allowed, quote.price()) == 1);
  const auto profit = [&](double price) {
    return Sigmoid(demand.MarginAt(std::log(price))) * (price - request.cost());
  };
  RC_ASSERT(std::abs(quote.expected_profit() - profit(quote.price())) < 1e-3);
  for (const double price : allowed)
    RC_ASSERT(explore || profit(price) <= profit(quote.price()) + 1e-6);
}

TEST(Quote, RefusesRequestsThatAllowNoPrice) {
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "`max_price` is missing"},
      {R"({"minPrice": 5, "maxPrice": 4})", "`max_price` is 4"},
      {R"({"minPrice": -1, "maxPrice": 4})", "`min_price` is -1"},
      {R"({"maxPrice": "NaN"})", "`max_price` is nan"},
      {R"({"maxPrice": 4, "cost": "Infinity"})", "`cost` is inf"},
      {R"({"minPrice": 1.1, "maxPrice": 1.4, "priceStep": 0.5})", "no multiple"},
      {R"({"maxPrice": 4, "prices": [5, 6]})", "none of `prices`"},
      {R"({"prices": [0, 6]})", "`prices` is 0"},
      {R"({"prices": [6], "priceStep": 1})", "not both"},
      {R"({"maxPrice": 4, "curvePoints": 1001})", "limit of 1000"}};
  for (const auto& [json, message] : cases) {
    EXPECT_THAT(Seller().Quote(QuoteFor(json)), IsError(Code::kInvalidArgument, message));
  }
}

TEST(Pricing, NeedsAPriceAboveZero) {
  const Seller seller;
  for (const char* features : {"{}", R"({"price": 0})", R"({"price": "cheap"})"}) {
    EXPECT_THAT(Teach(*seller.model, fmt::format(R"({{"features": {}, "label": true}})", features)),
                IsError(Code::kInvalidArgument, "\"price\""));
  }
  ASSERT_OK(Teach(*seller.model, R"({"features": {"price": 3}, "label": true})"));
  EXPECT_THAT(seller.model->Update({}, {"price_feature"}),
              IsError(Code::kFailedPrecondition, "price_feature cannot change"));
  EXPECT_OK(seller.model->Update(FromJson<v1::ModelConfig>(R"({"window": 50})"), {}));
}

TEST(Pricing, NeverLetsAcceptanceRiseWithPrice) {
  Seller seller;
  v1::QuoteRequest request =
      QuoteFor(R"({"features": {"a": "b"}, "maxPrice": 100, "curvePoints": 50})");
  for (int i = 0; i < 3000; ++i) seller.Learn(request, 1 + i % 100, i % 100 > 50);
  const v1::QuoteResponse quote = seller.Quote(request).value();
  for (int i = 1; i < 50; ++i) {
    const v1::CurvePoint& point = quote.curve(i);
    EXPECT_LT(point.probability(), quote.curve(i - 1).probability());
    EXPECT_LT(point.probability_low(), point.probability());
    EXPECT_GT(point.probability_high(), point.probability());
  }
  EXPECT_EQ(quote.curve(49).probability(),
            Ask(*seller.model, R"({"features": {"a": "b", "price": 100}})"));
}

TEST(Pricing, LearnsEachSegmentsSensitivity) {
  Seller seller;
  v1::QuoteRequest requests[2];
  for (const int i : {0, 1}) {
    requests[i] = QuoteFor(
        fmt::format(R"({{"features": {{"keen": {}}}, "cost": 10, "maxPrice": 100}})", i == 0));
  }
  for (int i = 0; i < 12'000; ++i) seller.Serve(requests[i % 2], 25, i % 2 == 0 ? 2 : 8);
  for (v1::QuoteRequest& request : requests) request.set_explore(false);
  // Half of either would pay 25. These are the true optima, and the first peak is broad.
  EXPECT_NEAR(seller.Price(requests[0]), 36.9, 10);
  EXPECT_NEAR(seller.Price(requests[1]), 21.3, 1.5);
}

TEST(Pricing, CopesWithPricesOfVeryDifferentSizes) {
  for (const bool by_name : {true, false}) {
    Seller seller;
    double error = 0;
    for (int i = 0; i < 6000; ++i) {
      const int product = seller.dice.Below(10);
      const double list = 3 * std::pow(2, product);
      const std::string value = by_name ? fmt::format("\"p{}\"", product) : fmt::to_string(list);
      const double price = seller.Serve(
          QuoteFor(fmt::format(
              R"({{"features": {{"x": {}}}, "cost": {}, "minPrice": {}, "maxPrice": {}}})", value,
              list / 2, list / 2, list * 4)),
          list, 5);
      if (i >= 5000) error += std::abs(std::log(price / list / 0.955)) / 1000;
    }
    EXPECT_LT(error, 0.1) << by_name;
  }
}

TEST(Pricing, ExploresLessAsItGrowsSureAndAgainAfterAChange) {
  Seller seller;
  v1::QuoteRequest request = QuoteFor(R"({"cost": 10, "minPrice": 10, "maxPrice": 100})");
  const auto spread_after = [&](int customers, double median) {
    for (int i = 0; i < customers; ++i) seller.Serve(request, median, 4);
    double sum = 0;
    for (int i = 0; i < 1000; ++i)
      sum += std::abs(std::log(seller.Price(request) / seller.Price(request)));
    return sum;
  };
  const double young = spread_after(100, 25);
  const double settled = spread_after(20'000, 25);
  EXPECT_LT(settled, 0.7 * young);
  EXPECT_GT(spread_after(300, 35), 1.2 * settled);
  request.set_explore(false);
  EXPECT_EQ(seller.Price(request), seller.Price(request));
}

TEST(Pricing, FindsAThinMarginAndAFarLowerPrice) {
  Seller thin;
  Seller wild;
  v1::QuoteRequest near_cost = QuoteFor(R"({"cost": 950, "minPrice": 950, "maxPrice": 1200})");
  v1::QuoteRequest no_bound = QuoteFor(R"({"cost": 5, "maxPrice": 1e6})");
  for (int i = 0; i < 4000; ++i) {
    thin.Serve(near_cost, 1000, 60);
    wild.Serve(no_bound, 20, 4);
  }
  near_cost.set_explore(false);
  no_bound.set_explore(false);
  EXPECT_NEAR(thin.Price(near_cost), 992, 10);
  EXPECT_NEAR(wild.Price(no_bound), 17.2, 2);
}

TEST(Pricing, RecoversFromAFallThatStopsAllSalesWhenOnlySalesAreReported) {
  Seller seller;
  const v1::QuoteRequest request = QuoteFor(R"({"cost": 10, "minPrice": 10, "maxPrice": 100})");
  int late_sales = 0;
  for (int second = 0; second < 12'000; ++second) {
    const double price = seller.Price(request);
    v1::FeedbackRequest sale;
    sale.set_decision_id(seller.Track(price, second * 1000L));
    const double median = second < 5000 ? 45 : 20;
    if (seller.dice.Uniform() > 1 / (1 + std::pow(price / median, second < 5000 ? 5 : 20)))
      continue;
    sale.set_accepted(true);
    ASSERT_OK(seller.model->Hear(sale, second * 1000L));
    late_sales += second >= 11'000 ? 1 : 0;
  }
  EXPECT_GT(late_sales, 400);
}

TEST(Pricing, IsNotSpoiltByIdsOrWildEvents) {
  Seller seller;
  sim::Shipping site(3);
  double got = 0;
  double best = 0;
  for (int i = 0; i < 14'000; ++i) {
    const sim::Shipping::Customer customer = site.Next();
    v1::QuoteRequest request = sim::Shipping::Request(customer);
    auto& features = *request.mutable_features()->mutable_fields();
    features["customer"].set_string_value(std::to_string(i / 10));
    const double price = seller.Price(request);
    seller.Learn(request, price, site.Accepts(customer, price));
    if (i % 3000 == 1) {
      features["weight"].set_number_value(1e100);
      seller.Learn(request, i % 2000 == 1 ? 1e12 : 1e-9, i % 2000 == 1);
    }
    if (i < 10'000) continue;
    got += site.ExpectedProfit(customer, price);
    best += site.ExpectedProfit(customer, site.BestPrice(customer));
  }
  EXPECT_GT(got / best, 0.94);
}

}  // namespace
}  // namespace freshet
