#include "bench/vw_pricing.h"

#include <sys/stat.h>

#include <fstream>
#include <future>

#include "bench/measure.h"
#include "core/base/status.h"
#include "tests/support/temp_dir.h"

namespace freshet::bench {
namespace {

using Customer = sim::Shipping::Customer;

constexpr int kPricesTried = 200;

double PriceInput(const VwPricing& pricing, const Customer& customer, double price) {
  return pricing.engineered ? std::log(price / customer.cost) : price;
}

std::string Line(const VwPricing& pricing, const Customer& customer, double price) {
  return fmt::format("|f o={} d={} distance:{} weight:{} |t {} |p price:{}\n", customer.origin,
                     customer.destination, customer.distance, customer.weight, customer.tier,
                     PriceInput(pricing, customer, price));
}

// VW's margin is a straight line in the price's input, so two predictions give all of it.
double BestPrice(const VwPricing& pricing, const Customer& customer, double low_margin,
                 double high_margin) {
  const double low = PriceInput(pricing, customer, customer.cost);
  const double high = PriceInput(pricing, customer, sim::Shipping::kMostMarkup * customer.cost);
  std::pair<double, double> best;
  for (int i = 1; i <= kPricesTried; ++i) {
    const double price =
        customer.cost * std::pow(sim::Shipping::kMostMarkup, 1.0 * i / kPricesTried);
    const double along = (PriceInput(pricing, customer, price) - low) / (high - low);
    const double chance = 1 / (1 + std::exp(-std::lerp(low_margin, high_margin, along)));
    best = std::max(best, {chance * (price - customer.cost), price});
  }
  return best.second;
}

}  // namespace

absl::StatusOr<double> ProfitLost(const Vw& vw, const VwPricing& pricing, sim::Shipping& site,
                                  int customers) {
  if (!vw.available()) return kUnmeasured;
  const TempDir folder;
  const std::string in = folder.Path("in");
  const std::string out = folder.Path("out");
  if (mkfifo(in.c_str(), 0600) != 0 || mkfifo(out.c_str(), 0600) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make pipes for VW");
  }
  std::vector<std::string> arguments = {"-d", in, "-p", out, "-q", "tp"};
  arguments.insert(arguments.end(), pricing.flags.begin(), pricing.flags.end());
  // Opening a pipe both ways does not wait for the other end, which may never come.
  std::fstream to_vw(in);
  std::fstream keeper(out);
  std::ifstream from_vw(out);
  auto run = std::async(std::launch::async, [&] {
    absl::Status status = TimeProgram(vw.Command(arguments)).status();
    keeper.close();
    return status;
  });

  sim::Dice dice(customers);
  double got = 0;
  double best = 0;
  for (int i = 0; i < customers && from_vw; ++i) {
    const Customer customer = site.Next();
    const double highest = sim::Shipping::kMostMarkup * customer.cost;
    to_vw << Line(pricing, customer, customer.cost) << Line(pricing, customer, highest)
          << std::flush;
    double margins[3] = {};
    for (int line = i == 0 ? 1 : 0; line < 3; ++line) from_vw >> margins[line];
    const double price = dice.Uniform() < pricing.share_random
                             ? customer.cost * std::pow(sim::Shipping::kMostMarkup, dice.Uniform())
                             : BestPrice(pricing, customer, margins[1], margins[2]);
    to_vw << (site.Accepts(customer, price) ? "1 " : "-1 ") << Line(pricing, customer, price);
    got += site.ExpectedProfit(customer, price);
    best += site.ExpectedProfit(customer, site.BestPrice(customer));
  }
  to_vw.close();
  RETURN_IF_ERROR(run.get());
  return 1 - got / best;
}

}  // namespace freshet::bench
