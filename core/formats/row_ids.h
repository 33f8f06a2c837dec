// Recognising a column that only names its rows. Such a column teaches nothing, fills the model
// with values that never come again, and gives the label away if the rows were once sorted by it.
#pragma once

#include <span>
#include <string_view>

namespace freshet {

// `cells` are the column's sampled values, in order. `whole_file` says that there are no others.
bool IsRowId(std::string_view name, std::span<const std::string_view> cells, bool whole_file);

}  // namespace freshet
