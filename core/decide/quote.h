#pragma once

#include <absl/status/status.h>

#include <random>

#include "core/decide/demand.h"
#include "freshet/v1/decisions.pb.h"

namespace freshet {

// Sets the price, probability, profit and curve of `response`, as decisions.proto describes them.
// INVALID_ARGUMENT if the request allows no price.
absl::Status ChoosePrice(Demand demand, const v1::QuoteRequest& request, std::mt19937_64& random,
                         v1::QuoteResponse& response);

}  // namespace freshet
