// Numbers as spreadsheets format them: 1,234.50, 1.234,50 €, ($12) or 7.5%.
#pragma once

#include <optional>
#include <string_view>

namespace freshet {

struct Amount {
  double value = 0;           // Finite, and exactly what its plain spelling gives. 7.5% is 0.075.
  std::string_view currency;  // Empty for none. It does not point into the text.
};

// What `text` means if its decimal mark is `decimal_mark`, a point or a comma.
std::optional<Amount> ParseAmount(std::string_view text, char decimal_mark);

}  // namespace freshet
