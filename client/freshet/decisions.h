// What Client::Quote and Client::Rank take. decisions.proto describes each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "freshet/features.h"

namespace freshet {
inline namespace client {

struct QuoteOptions {
  double min_price = 0, max_price = 0, cost = 0;
  bool track = false;
  bool explore = true;
  double price_step = 0;
  std::vector<double> prices = {};
  uint32_t curve_points = 0;
};

struct Candidate {
  std::string id;
  Features features = {};
};

struct RankOptions {
  Features context = {};
  std::string query = {};
  uint32_t top_k = 0;
  bool track = false;
  std::optional<bool> explore = {};
};

}  // namespace client
}  // namespace freshet
