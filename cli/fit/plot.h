// Line charts as SVG.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace freshet::cli {

// Its x axis is logarithmic. It has at least one point, and those on such an axis are above zero.
struct Panel {
  struct Point {
    double x, y;
  };

  std::string x_label, y_label;
  bool log_y = false;
  std::vector<std::vector<Point>> lines = {};
};

// Draws the panels two abreast, with one legend: `names` has an entry for each line of a panel.
// Labels and names are not escaped.
std::string DrawSvg(std::span<const Panel> panels, const std::vector<std::string>& names);

}  // namespace freshet::cli
