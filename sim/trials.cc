#include "sim/trials.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/status.h"

namespace freshet::sim {

v1::ModelConfig PricingConfig() {
  v1::ModelConfig config;
  config.set_price_feature("price");
  return config;
}

absl::StatusOr<Takings> Sell(const Client& client, Shipping& site, int customers) {
  Takings takings;
  for (int i = 0; i < customers; ++i) {
    const Shipping::Customer customer = site.Next();
    v1::QuoteRequest request = Shipping::Request(customer);
    request.set_track(true);
    ASSIGN_OR_RETURN(const v1::QuoteResponse quote, client.Send(std::move(request)));
    RETURN_IF_ERROR(
        client.Accepted(quote.decision_id(), site.Accepts(customer, quote.price())).status());
    takings.Add({site.ExpectedProfit(customer, quote.price()),
                 site.ExpectedProfit(customer, site.BestPrice(customer)),
                 site.ExpectedProfit(customer, 2 * customer.cost)});
  }
  return takings;
}

absl::StatusOr<Takings> Search(const Client& client, PhoneShop& shop, int searches, bool track) {
  std::vector<double> ratings;
  for (const PhoneShop::Phone& phone : shop.phones()) ratings.push_back(phone.rating);
  const std::vector<int> best_rated = PhoneShop::Top(ratings);

  Takings takings;
  for (int i = 0; i < searches; ++i) {
    const PhoneShop::Search search = shop.Next();
    v1::RankRequest request = shop.Request(search);
    request.set_track(track);
    ASSIGN_OR_RETURN(const v1::RankResponse page, client.Send(std::move(request)));
    const std::vector<int> shown = PhoneShop::Shown(page);
    takings.Add({PhoneShop::ExpectedClicks(search, shown),
                 PhoneShop::ExpectedClicks(search, PhoneShop::Top(search.appeal)),
                 PhoneShop::ExpectedClicks(search, best_rated)});
    if (!track) continue;
    std::vector<std::string> clicked;
    for (int place = 0; place < page.results_size(); ++place) {
      if (PhoneShop::Clicks(search, shown[place], place))
        clicked.push_back(page.results(place).id());
    }
    RETURN_IF_ERROR(client.Clicked(page.decision_id(), clicked, /*final=*/true).status());
  }
  return takings;
}

absl::Status TeachBiasedLog(const Client& client, PhoneShop& shop, int pages, bool ranked) {
  Dice dice(pages);
  std::vector<int> all(PhoneShop::kPhones);
  std::iota(all.begin(), all.end(), 0);
  for (int page = 0; page < pages; ++page) {
    const PhoneShop::Search search = shop.Next();
    for (int i = 0; i < PhoneShop::kShown; ++i) {
      std::swap(all[i], all[i + dice.Below(PhoneShop::kPhones - i)]);
    }
    const std::span shown(all.data(), PhoneShop::kShown);
    std::ranges::sort(shown, {}, [&](int index) {
      return shop.phones()[index].quality + shop.phones()[index].rating / 2;
    });

    v1::RankRequest asked = shop.Request(search);
    v1::ObserveBatchRequest request;
    request.mutable_context()->Swap(asked.mutable_context());
    request.set_ranked(ranked);
    if (ranked) request.set_query(asked.query());
    shop.AddRows(shown, *request.mutable_events());
    for (int place = 0; place < PhoneShop::kShown; ++place) {
      request.mutable_events(place)->set_label(PhoneShop::Clicks(search, shown[place], place));
    }
    RETURN_IF_ERROR(client.Send(std::move(request)).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<double> PairsInOrder(const Client& client, PhoneShop& shop, int searches) {
  double right = 0;
  double pairs = 0;
  for (int i = 0; i < searches; ++i) {
    const PhoneShop::Search search = shop.Next();
    v1::RankRequest request = shop.Request(search);
    request.clear_top_k();
    ASSIGN_OR_RETURN(const v1::RankResponse page, client.Send(std::move(request)));
    const std::vector<int> order = PhoneShop::Shown(page);
    for (size_t later = 1; later < order.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        right += search.appeal[order[earlier]] > search.appeal[order[later]] ? 1 : 0;
        ++pairs;
      }
    }
  }
  return right / pairs;
}

absl::StatusOr<std::vector<double>> Calibrations(const Client& client, const DelayedClicks& trial) {
  constexpr int kWindow = 600, kSpan = 300, kSlowestClick = 20;
  Shipping site(trial.seed);
  Dice dice(trial.seed);
  std::multimap<int, std::string> clicks;  // By when they are reported.
  std::vector<double> calibrations;
  double predicted = 0;
  double expected = 0;
  for (int second = 1; second <= 5 * kWindow; ++second) {
    for (int i = 0; i < trial.per_second * (second > 3 * kWindow ? 2 : 1); ++i) {
      const Shipping::Customer customer = site.Next();
      const double markup = 1.5 + 2 * dice.Uniform();
      ASSIGN_OR_RETURN(const v1::PredictResponse answer,
                       client.PredictAndTrack({{"origin", customer.origin},
                                               {"destination", customer.destination},
                                               {"tier", customer.tier},
                                               {"markup", markup}}));
      predicted += answer.probability();
      expected += site.Chance(customer, markup * customer.cost);
      if (site.Accepts(customer, markup * customer.cost)) {
        clicks.emplace(second + dice.Below(kSlowestClick), answer.decision_id());
      }
    }
    for (; !clicks.empty() && clicks.begin()->first <= second; clicks.erase(clicks.begin())) {
      RETURN_IF_ERROR(client.Accepted(clicks.begin()->second, true, trial.final).status());
    }
    trial.wait(1);
    if (second % kSpan != 0) continue;
    if (second > 2 * kWindow) calibrations.push_back(predicted / expected);
    predicted = expected = 0;
  }
  return calibrations;
}

}  // namespace freshet::sim
