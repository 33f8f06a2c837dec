// How good quotes and rankings are, over gRPC with default settings.
#include <atomic>

#include "bench/cases.h"
#include "bench/measure.h"
#include "bench/target.h"
#include "bench/vw_pricing.h"
#include "core/base/status.h"
#include "server/server.h"
#include "sim/trials.h"

namespace freshet::bench {
namespace {

using sim::PhoneShop;
using sim::Shipping;

int Count(const Settings& settings, double count) {
  return static_cast<int>(settings.Scaled(count));
}

// The means of what `run` measures, over seeds from 1 to the number of repetitions.
absl::StatusOr<std::vector<double>> OverSeeds(
    const Settings& settings, const std::function<absl::StatusOr<std::vector<double>>(int)>& run) {
  std::vector<double> means;
  for (int seed = 1; seed <= settings.repetitions; ++seed) {
    ASSIGN_OR_RETURN(const std::vector<double> figures, run(seed));
    means.resize(figures.size());
    for (size_t i = 0; i < figures.size(); ++i) means[i] += figures[i] / settings.repetitions;
  }
  return means;
}

Row Percentages(const std::string& name, const std::vector<double>& shares) {
  Row row = {name};
  for (const double share : shares) row.push_back(Cell(100 * share, 1));
  return row;
}

absl::StatusOr<Target> StartPricing() {
  ASSIGN_OR_RETURN(Target target, Target::Start());
  RETURN_IF_ERROR(target.client().UpdateModel(sim::PricingConfig()).status());
  return target;
}

absl::StatusOr<std::vector<double>> PricingLosses(const Settings& settings, Shipping::Shape shape,
                                                  double shift, int seed) {
  ASSIGN_OR_RETURN(const Target target, StartPricing());
  Shipping site(seed, shape);
  ASSIGN_OR_RETURN(const auto first, Sell(target.client(), site, Count(settings, 20'000)));
  site.Shift(shift);
  ASSIGN_OR_RETURN(auto after, Sell(target.client(), site, Count(settings, 4000)));
  ASSIGN_OR_RETURN(const auto last, Sell(target.client(), site, Count(settings, 1000)));
  after.Add(last);
  return std::vector{1 - first.share(), 1 - after.share(), 1 - last.share(),
                     1 - first.fixed / first.oracle};
}

}  // namespace

absl::Status PricingCase(const Settings& settings) {
  const std::tuple<const char*, Shipping::Shape, double> trials[] = {
      {"Logistic in log price, +20%", Shipping::Shape::kLogistic, 1.2},
      {"Logistic in log price, -20%", Shipping::Shape::kLogistic, 0.8},
      {"Linear in price, -20%", Shipping::Shape::kLinear, 0.8},
      {"Exponential in price, -20%", Shipping::Shape::kExponential, 0.8},
      {"85% never buy, -20%", Shipping::Shape::kFewBuyers, 0.8}};
  std::vector<Row> rows = {{"Demand, and its shift", "First 20,000", "Next 5,000",
                            "Their last 1,000", "Twice the cost, first 20,000"}};
  for (const auto& [name, shape, shift] : trials) {
    ASSIGN_OR_RETURN(const auto losses,
                     OverSeeds(settings, [&, shape = shape, shift = shift](int seed) {
                       return PricingLosses(settings, shape, shift, seed);
                     }));
    rows.push_back(Percentages(name, losses));
  }
  PrintTable("Profit lost against the oracle, %", rows);
  return absl::OkStatus();
}

absl::Status VwPricingCase(const Settings& settings) {
  const std::vector<std::string> all_flags[] = {
      {"-l", "0.5"}, {"-l", "2"}, {"-l", "8"}, {"--coin"}};
  std::vector<Row> rows = {{"Inputs and flags", "1% random", "3% random", "10% random"}};
  for (const bool engineered : {false, true}) {
    for (const std::vector<std::string>& flags : all_flags) {
      const auto run = [&](int seed) -> absl::StatusOr<std::vector<double>> {
        std::vector<double> losses;
        for (const double random : {0.01, 0.03, 0.1}) {
          Shipping site(seed);
          ASSIGN_OR_RETURN(
              losses.emplace_back(),
              ProfitLost(settings.vw, {engineered, flags, random}, site, Count(settings, 20'000)));
        }
        return losses;
      };
      ASSIGN_OR_RETURN(const auto losses, OverSeeds(settings, run));
      rows.push_back(Percentages(
          fmt::format("{}, {}", engineered ? "Engineered" : "Raw", fmt::join(flags, " ")), losses));
    }
  }
  PrintTable("Profit that VW loses over the first 20,000 quotes, %", rows);
  return absl::OkStatus();
}

absl::Status RankingCase(const Settings& settings) {
  const int thousand = Count(settings, 1000);
  const auto live = [&](int seed) -> absl::StatusOr<std::vector<double>> {
    ASSIGN_OR_RETURN(const Target target, Target::Start());
    PhoneShop shop(seed);
    ASSIGN_OR_RETURN(const auto first, Search(target.client(), shop, 5 * thousand));
    ASSIGN_OR_RETURN(const auto frozen, Search(target.client(), shop, thousand, /*track=*/false));
    ASSIGN_OR_RETURN(const auto next, Search(target.client(), shop, thousand));
    return std::vector{first.share(), frozen.share(), next.share(), next.fixed / next.oracle};
  };
  ASSIGN_OR_RETURN(const auto shares, OverSeeds(settings, live));
  PrintTable("Share of the oracle's clicks, %",
             {{"", "First 5,000", "Then untracked", "Next 1,000, tracked", "By rating"},
              Percentages("Phone shop", shares)});

  std::vector<Row> rows = {{"Taught", "Pairs in true order", "Share of the oracle's clicks"}};
  for (const bool ranked : {true, false}) {
    const auto logged = [&](int seed) -> absl::StatusOr<std::vector<double>> {
      ASSIGN_OR_RETURN(const Target target, Target::Start());
      PhoneShop shop(seed);
      RETURN_IF_ERROR(TeachBiasedLog(target.client(), shop, 20 * thousand, ranked));
      ASSIGN_OR_RETURN(const double pairs, PairsInOrder(target.client(), shop, thousand));
      ASSIGN_OR_RETURN(const auto clicks, Search(target.client(), shop, thousand, /*track=*/false));
      return std::vector{pairs, clicks.share()};
    };
    ASSIGN_OR_RETURN(const auto figures, OverSeeds(settings, logged));
    rows.push_back(Percentages(ranked ? "As pages" : "As plain events", figures));
  }
  PrintTable("After 20,000 logged pages with the worst phones first, %", rows);
  return absl::OkStatus();
}

absl::Status DelayCase(const Settings& settings) {
  std::vector<Row> rows = {{"Clicks", "Minutes 20-25", "25-30", "30-35 (doubled)", "35-40", "40-45",
                            "45-50", "Worst error"}};
  for (const bool final : {false, true}) {
    const auto run = [&](int seed) -> absl::StatusOr<std::vector<double>> {
      const TempDir folder;
      std::atomic<int64_t> now = 0;
      ServerOptions options;
      options.listen = "127.0.0.1:0";
      options.http = "off";
      options.models.data_dir = folder.Path("data");
      options.models.steady_milliseconds = [&now] { return now.load(); };
      ASSIGN_OR_RETURN(const auto server, Server::Start(options));
      ClientOptions address;
      address.address = server->address();
      auto figures = sim::Calibrations(Client::Create(address).value(),
                                       {static_cast<uint64_t>(seed), Count(settings, 10), final,
                                        [&now](int seconds) { now += seconds * 1000L; }});
      RETURN_IF_ERROR(server->Stop());
      RETURN_IF_ERROR(figures.status());
      const auto [least, most] = std::ranges::minmax(*figures);
      figures->push_back(std::max(most - 1, 1 - least));
      return figures;
    };
    ASSIGN_OR_RETURN(const auto figures, OverSeeds(settings, run));
    rows.push_back(Percentages(final ? "Final" : "Not final", figures));
  }
  PrintTable("Predicted over true clicks, with silences unreported, %", rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
