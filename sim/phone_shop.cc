#include "sim/phone_shop.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace freshet::sim {
namespace {

using Phone = PhoneShop::Phone;

constexpr const char* kBrandNames[] = {"Aster", "Borealis", "Cobalt", "Dune", "Ember", "Fjord"};
constexpr const char* kLines[] = {"Mini", "Lite", "Pro", "Max", "Ultra"};
constexpr const char* kColours[] = {"Black", "White", "Blue", "Green"};
constexpr const char* kVirtues[] = {"Waterproof", "Rugged", "Foldable", "Gaming",
                                    "Camera",     "Slim",   "Stylus",   "Wireless"};

struct Shopper {
  const char* kind;
  double price_taste;  // The log-odds for each doubling of the price.
};
constexpr Shopper kShopperKinds[] = {
    {"student", -0.7}, {"family", -0.3}, {"business", 0.2}, {"enthusiast", 0.5}};

template <typename T, size_t kCount>
T Pick(const T (&items)[kCount], Dice& dice) {
  return items[dice.Below(kCount)];
}

// Passes each feature to `add(name, number or string)`.
template <typename Add>
void ForEachFeature(const Phone& phone, Add add) {
  add("title", phone.title);
  add("description", phone.description);
  add("brand", std::string(kBrandNames[phone.brand]));
  add("colour", std::string(kColours[phone.colour]));
  add("network", std::string(phone.five_g ? "5G" : "4G"));
  add("price", phone.price);
  add("rating", phone.rating);
  add("screen", phone.screen);
  add("battery", phone.battery);
  add("storage", phone.storage);
}

void Append(const std::string& value, v1::Column& column) {
  column.mutable_packed()->mutable_data()->append(value);
  column.mutable_packed()->add_lengths(value.size());
}
void Append(double value, v1::Column& column) { column.add_numbers(value); }

void Set(const std::string& value, google::protobuf::Value& cell) { cell.set_string_value(value); }
void Set(double value, google::protobuf::Value& cell) { cell.set_number_value(value); }

double Matches(const std::vector<std::string>& words, const std::string& text) {
  const auto found = [&](const std::string& word) { return text.find(word) != std::string::npos; };
  return static_cast<double>(std::ranges::count_if(words, found));
}

}  // namespace

PhoneShop::PhoneShop(uint64_t seed) : dice_(seed), phones_(kPhones) {
  for (int i = 0; i < kPhones; ++i) {
    Phone& phone = phones_[i];
    phone.id = fmt::format("phone-{}", i);
    phone.brand = dice_.Below(kBrands);
    phone.colour = dice_.Below(std::size(kColours));
    const char* line = Pick(kLines, dice_);
    phone.title = fmt::format("{} {} {}", kBrandNames[phone.brand], line, 10 + dice_.Below(8));
    const char* virtue = Pick(kVirtues, dice_);
    phone.description = fmt::format("{}, {} phone", virtue, Pick(kVirtues, dice_));
    phone.price = std::round(450 * std::exp(0.55 * dice_.Normal()));
    phone.rating = std::round(30 + 20 * dice_.Uniform()) / 10;
    phone.screen = std::round(54 + 15 * dice_.Uniform()) / 10;
    phone.battery = 3000 + 100 * dice_.Below(25);
    phone.storage = 64 << dice_.Below(4);
    phone.five_g = dice_.Uniform() < 0.7;

    catalogue_.add_ids(phone.id);
    int next = 0;
    ForEachFeature(phone, [&](const char* name, const auto& value) {
      v1::Columns& columns = *catalogue_.mutable_columns();
      if (i == 0) columns.add_features()->set_name(name);
      Append(value, *columns.mutable_features(next++));
    });
  }
  catalogue_.set_top_k(kShown);
  Shift();
}

void PhoneShop::Shift() {
  for (Phone& phone : phones_) phone.quality = 0.4 * dice_.Normal();
  for (auto& tastes : taste_) {
    for (double& taste : tastes) taste = 0.5 * dice_.Normal();
  }
}

PhoneShop::Search PhoneShop::Next() {
  Search search{dice_.Below(kShoppers), dice_.Uniform() < 0.5, {}, {}, {}};
  if (dice_.Uniform() < 0.4) search.words.emplace_back(Pick(kBrandNames, dice_));
  if (dice_.Uniform() < 0.4) search.words.emplace_back(Pick(kLines, dice_));
  if (dice_.Uniform() < 0.5) search.words.emplace_back(Pick(kVirtues, dice_));
  for (const Phone& phone : phones_) {
    const double margin =
        -2.8 + phone.quality + 0.5 * (phone.rating - 4) + 1.3 * Matches(search.words, phone.title) +
        0.8 * Matches(search.words, phone.description) + taste_[search.shopper][phone.brand] +
        kShopperKinds[search.shopper].price_taste * std::log2(phone.price / 450);
    search.appeal.push_back(1 / (1 + std::exp(-margin)));
  }
  for (double& luck : search.luck) luck = dice_.Uniform();
  return search;
}

v1::RankRequest PhoneShop::Request(const Search& search) const {
  v1::RankRequest request = catalogue_;
  auto& context = *request.mutable_context()->mutable_fields();
  context["shopper"].set_string_value(kShopperKinds[search.shopper].kind);
  context["device"].set_string_value(search.mobile ? "mobile" : "desktop");
  std::string query = fmt::to_string(fmt::join(search.words, " "));
  for (char& letter : query) letter = static_cast<char>(std::tolower(letter));
  request.set_query(query);
  return request;
}

void PhoneShop::AddRows(std::span<const int> shown,
                        google::protobuf::RepeatedPtrField<v1::Event>& rows) const {
  for (const int index : shown) {
    auto& features = *rows.Add()->mutable_features()->mutable_fields();
    features["id"].set_string_value(phones_[index].id);
    ForEachFeature(phones_[index],
                   [&](const char* name, const auto& value) { Set(value, features[name]); });
  }
}

std::vector<int> PhoneShop::Shown(const v1::RankResponse& response) {
  std::vector<int> shown;
  for (const v1::RankResult& result : response.results()) {
    shown.push_back(std::stoi(result.id().substr(result.id().find('-') + 1)));
  }
  return shown;
}

double PhoneShop::Chance(const Search& search, int phone, int place) {
  return search.appeal[phone] / std::pow(place + 1, 0.7);
}

double PhoneShop::ExpectedClicks(const Search& search, std::span<const int> shown) {
  double clicks = 0;
  int place = 0;
  for (const int phone : shown) clicks += Chance(search, phone, place++);
  return clicks;
}

std::vector<int> PhoneShop::Top(std::span<const double> scores) {
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int phone) { return scores[phone]; });
  order.resize(kShown);
  return order;
}

}  // namespace freshet::sim
