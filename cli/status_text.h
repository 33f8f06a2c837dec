// A model's convergence as text for a terminal 80 columns wide.
#pragma once

#include <string>
#include <string_view>

#include "freshet/v1/freshet.pb.h"

namespace freshet::cli {

// A paragraph, broken into lines.
std::string Wrapped(std::string_view text);

// Draws `curve` if it has any points, and otherwise `history`. To fit in `lines`, it leaves out
// the reliability table, flattens the curve, and then drops lines from the end.
std::string StatusText(const v1::Model& model, const v1::Convergence& convergence,
                       size_t lines = SIZE_MAX);

}  // namespace freshet::cli
