// Exploring has two parts. The price is the best for a demand drawn from the model's belief, so it
// varies most for the customers that are least known. That alone hardly tests the slope, which
// shows only when like customers see unlike prices; so the price is also moved by a small random
// share, which shrinks with experience.

#include "core/decide/quote.h"

#include <cmath>
#include <vector>

#include "core/base/loss.h"
#include "core/base/status.h"
#include "core/features/numeric.h"

namespace freshet {
namespace {

constexpr int kMaxPoints = 1000;
constexpr double kMaxPrice = 1e15, kMinPrice = 1e-12;

// With no lower bound, prices start at this share of the upper one.
constexpr double kLowestShare = 1e-6;

// The share of the belief's deviation that is drawn from.
constexpr double kBoldness = 0.35;

// The random move's deviation in log-odds: at first, and how much experience starts to shrink it.
constexpr double kFirstMove = 0.25, kSettlingEvents = 1000;

// Where nearly all refuse, a model learns too little to find out that its prices are far too high.
// So a share of quotes then leap to any lower price: many while it has seen few sales, or while it
// thinks that price hardly matters, as a log in which dear things sold well can teach it.
constexpr double kHopelessMargin = -3.5, kDoubtfulMargin = -1.5, kDoubtfulSlope = -1.5;
constexpr double kFirstShareOfLeaps = 0.4, kSettlingSales = 15, kShareOfLeapsInDrought = 0.15;

// The prices that a request allows.
struct Range {
  double low, high, step;
  std::vector<double> listed;  // In order; empty for any price from low to high.
};

absl::Status CheckPrice(std::string_view name, double price, double least) {
  if (price >= least && price <= kMaxPrice) return absl::OkStatus();
  return InvalidArgument("`{}` is {}; it must be from {} to {}", name, price, least, kMaxPrice);
}

// 0.3, where 3 * 0.1 is 0.30000000000000004.
double Multiple(double count, double step) {
  return std::strtod(fmt::format("{:.15g}", count * step).c_str(), nullptr);
}

absl::StatusOr<Range> RangeOf(const v1::QuoteRequest& request) {
  const bool listed = !request.prices().empty();
  if (!listed && request.max_price() == 0) {
    return InvalidArgument("`max_price` is missing; set it and `min_price`, or list `prices`");
  }
  Range range{request.min_price(),
              request.max_price() == 0 ? kMaxPrice : request.max_price(),
              request.price_step(),
              {}};
  RETURN_IF_ERROR(CheckPrice("min_price", range.low, 0));
  RETURN_IF_ERROR(CheckPrice("max_price", range.high, std::max(range.low, kMinPrice)));
  RETURN_IF_ERROR(CheckPrice("cost", request.cost(), 0));
  if (request.prices_size() > kMaxPoints || request.curve_points() > kMaxPoints) {
    return InvalidArgument("`prices` or `curve_points` is past the limit of {}; ask for fewer",
                           kMaxPoints);
  }
  if (listed) {
    if (range.step != 0) return InvalidArgument("set `prices` or `price_step`, not both");
    for (const double price : request.prices()) {
      RETURN_IF_ERROR(CheckPrice("prices", price, kMinPrice));
      if (price >= range.low && price <= range.high) range.listed.push_back(price);
    }
    if (range.listed.empty()) {
      return InvalidArgument(
          "none of `prices` is from {} to {}; widen the bounds or leave them out", range.low,
          range.high);
    }
    std::ranges::sort(range.listed);
    range.low = range.listed.front();
    range.high = range.listed.back();
    return range;
  }

  if (range.low == 0) range.low = range.high * kLowestShare;
  if (range.step == 0) return range;
  RETURN_IF_ERROR(CheckPrice("price_step", range.step, range.high * 1e-12));
  double low = Multiple(std::round(range.low / range.step), range.step);
  double high = Multiple(std::round(range.high / range.step), range.step);
  if (low < range.low) low = Multiple(std::round(low / range.step) + 1, range.step);
  if (high > range.high) high = Multiple(std::round(high / range.step) - 1, range.step);
  if (low > high) {
    return InvalidArgument("no multiple of `price_step` {} is from {} to {}; widen the bounds",
                           range.step, request.min_price(), range.high);
  }
  return Range{low, high, range.step, {}};
}

// The expected profit at each price. It has one peak.
struct Profit {
  double At(double log_price) const {
    return Sigmoid(demand.MarginAt(log_price)) * (std::exp(log_price) - cost);
  }

  bool RisesAt(double log_price) const {
    const double steepness = -std::min(demand.slope, Demand::kFlattestSlope);
    return steepness * Sigmoid(-demand.MarginAt(log_price)) * (1 - cost / std::exp(log_price)) < 1;
  }

  // The log of the best price in the range, whether or not it is allowed.
  double Peak(const Range& range) const {
    double low = std::log(range.low);
    double high = std::log(range.high);
    if (RisesAt(high)) return high;
    while (high - low > 1e-7) {
      const double middle = (low + high) / 2;
      (RisesAt(middle) ? low : high) = middle;
    }
    return low;
  }

  Demand demand;
  double cost;
};

// Of the allowed prices on either side of the peak moved by `move`, the one that is better when it
// is moved back.
double Choose(const Profit& profit, const Range& range, double peak, double move) {
  const double wanted = peak + move;
  if (wanted >= std::log(range.high)) return range.high;
  if (wanted <= std::log(range.low)) return range.low;
  double below = std::clamp(std::exp(wanted), range.low, range.high);
  double above = below;
  if (range.step != 0) {
    const double count = std::floor(below / range.step);
    below = std::max(range.low, Multiple(count, range.step));
    above = std::min(range.high, Multiple(count + 1, range.step));
  } else if (!range.listed.empty()) {
    const auto next = std::ranges::lower_bound(range.listed, below);
    above = *next;
    below = next == range.listed.begin() ? above : next[-1];
  }
  return profit.At(std::log(above) - move) > profit.At(std::log(below) - move) ? above : below;
}

double Explore(const Demand& demand, double cost, const Range& range, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  Profit drawn{demand, cost};
  const double slope_change = kBoldness * std::sqrt(demand.slope_variance) * normal(random);
  const double level_per_slope = demand.covariance / std::max(demand.slope_variance, 1e-12);
  const double rest = std::max(0.0, demand.level_variance - level_per_slope * demand.covariance);
  drawn.demand.slope += slope_change;
  drawn.demand.level +=
      level_per_slope * slope_change + kBoldness * std::sqrt(rest) * normal(random);
  const double peak = drawn.Peak(range);

  const double youth = 1 / std::sqrt(1 + demand.experience / kSettlingEvents);
  double move = kFirstMove * std::sqrt(youth) * normal(random) / std::max(1.0, -demand.slope);
  double leaps = demand.in_drought ? kShareOfLeapsInDrought : 0;
  if (demand.slope > kDoubtfulSlope && demand.MarginAt(peak) < kDoubtfulMargin) {
    leaps += kFirstShareOfLeaps * youth;
  } else if (demand.MarginAt(peak) < kHopelessMargin) {
    leaps += kFirstShareOfLeaps / (1 + demand.sales / kSettlingSales);
  }
  std::uniform_real_distribution<double> uniform;
  if (uniform(random) < leaps) {
    move = uniform(random) * std::min(0.0, std::log(std::max(range.low, cost)) - peak);
  }
  return Choose(drawn, range, peak, move);
}

void AddPoint(const Demand& demand, double price, double cost, v1::QuoteResponse& response) {
  const double margin = demand.MarginAt(LogPrice(price));
  const double reach = kDeviationsFor95 * std::sqrt(demand.VarianceAt(LogPrice(price)));
  v1::CurvePoint& point = *response.add_curve();
  point.set_price(price);
  point.set_probability(Probability(margin));
  point.set_probability_low(Probability(margin - reach));
  point.set_probability_high(Probability(margin + reach));
  point.set_expected_profit(point.probability() * (price - cost));
}

}  // namespace

absl::Status ChoosePrice(Demand demand, const v1::QuoteRequest& request, std::mt19937_64& random,
                         v1::QuoteResponse& response) {
  ASSIGN_OR_RETURN(const Range range, RangeOf(request));
  const double cost = request.cost();
  if (!demand.has_pivot) {
    const double least = std::min(std::max({range.low, cost, range.high / 16}), range.high);
    demand.pivot = (std::log(least) + std::log(range.high)) / 2;
  }
  const bool explore = (!request.has_explore() || request.explore()) && cost < range.high;
  const Profit profit{demand, cost};
  const double price =
      explore ? Explore(demand, cost, range, random) : Choose(profit, range, profit.Peak(range), 0);
  response.set_price(price);
  response.set_probability(Probability(demand.MarginAt(LogPrice(price))));
  response.set_expected_profit(response.probability() * (price - cost));

  const uint32_t points = request.curve_points();
  if (points > 0 && !range.listed.empty()) {
    for (const double listed : range.listed) AddPoint(demand, listed, cost, response);
    return absl::OkStatus();
  }
  for (uint32_t i = 0; i < points; ++i) {
    const double share = points == 1 ? 0.5 : static_cast<double>(i) / (points - 1);
    AddPoint(demand, std::lerp(range.low, range.high, share), cost, response);
  }
  return absl::OkStatus();
}

}  // namespace freshet
