#pragma once

#include <span>
#include <string>
#include <vector>

#include "freshet/v1/decisions.pb.h"
#include "sim/dice.h"

namespace freshet::sim {

// A shop that shows 10 of its 100 phones for each search, whose shoppers' clicks are known.
//
// A result is clicked if it is looked at, which is less likely further down, and appeals. Appeal
// depends on the phone's rating and a quality that only its id reveals; on the query's words in its
// title and description; and on the kind of shopper, who has a taste in brands and prices.
class PhoneShop {
 public:
  static constexpr int kPhones = 100, kShown = 10;

  struct Phone {
    std::string id, title, description;
    int brand, colour;
    double price, rating, screen, battery, storage;
    bool five_g;
    double quality;  // Hidden from a learner.
  };

  struct Search {
    int shopper;  // Their kind.
    bool mobile;  // It makes no difference.
    std::vector<std::string> words;
    std::vector<double> appeal;  // Of each phone, hidden from a learner.
    double luck[kShown];         // A result is clicked if this is below its chance.
  };

  explicit PhoneShop(uint64_t seed);

  const std::vector<Phone>& phones() const { return phones_; }

  // Changes what later shoppers like: their tastes in brands, and which phones are good.
  void Shift();

  // The searches depend only on the seed and on Shift.
  Search Next();

  // The context, the query, `top_k` and all the phones as columns. Each has 10 features.
  v1::RankRequest Request(const Search& search) const;

  // The same search as a log would have it: only these phones, in this order, as rows.
  void AddRows(std::span<const int> shown,
               google::protobuf::RepeatedPtrField<v1::Event>& rows) const;

  // The indexes of the phones in a response.
  static std::vector<int> Shown(const v1::RankResponse& response);

  // `place` is from 0.
  static double Chance(const Search& search, int phone, int place);
  static bool Clicks(const Search& search, int phone, int place) {
    return search.luck[place] < Chance(search, phone, place);
  }
  static double ExpectedClicks(const Search& search, std::span<const int> shown);

  // The phones with the highest scores, in order. With a search's appeal, it is the oracle's page.
  static std::vector<int> Top(std::span<const double> scores);

 private:
  static constexpr int kBrands = 6, kShoppers = 4;

  Dice dice_;
  std::vector<Phone> phones_;
  double taste_[kShoppers][kBrands] = {};
  v1::RankRequest catalogue_;
};

}  // namespace freshet::sim
