#include "cli/fit/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace freshet::cli {
namespace {

constexpr double kWidth = 400, kHeight = 260;  // Inside the axes.
constexpr double kLeft = 80, kTop = 20, kRight = 20, kBottom = 50;
constexpr double kPanelWidth = kLeft + kWidth + kRight;
constexpr double kPanelHeight = kTop + kHeight + kBottom;
constexpr double kLegendWidth = 210, kLegendRow = 19;

std::string Stroke(size_t line) {
  constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#222"};
  constexpr std::array kDashes = {"none", "7 3", "2 2"};
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="2" stroke-dasharray="{}")",
                     kColours[line % kColours.size()],
                     kDashes[line / kColours.size() % kDashes.size()]);
}

// Covers a panel's values with round ticks.
class Axis {
 public:
  Axis(const Panel& panel, double Panel::Point::*coordinate, bool log) : log_(log) {
    double least = INFINITY;
    double most = -INFINITY;
    for (const auto& line : panel.lines) {
      for (const Panel::Point& point : line) {
        least = std::min(least, Scaled(point.*coordinate));
        most = std::max(most, Scaled(point.*coordinate));
      }
    }
    const double rough = std::max((most - least) / 8, log ? 1 : 1e-5);
    step_ = std::pow(10, std::floor(std::log10(rough)));
    step_ *= rough <= step_ ? 1 : rough <= 2 * step_ ? 2 : rough <= 5 * step_ ? 5 : 10;
    first_ = std::floor(least / step_);
    steps_ = std::max(1, static_cast<int>(std::ceil(most / step_) - first_));
  }

  // From 0 at the first tick to 1 at the last.
  double Place(double value) const { return (Scaled(value) / step_ - first_) / steps_; }

  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    for (int i = 0; i <= steps_; ++i) {
      ticks.push_back(log_ ? std::pow(10, (first_ + i) * step_) : (first_ + i) * step_);
    }
    return ticks;
  }

 private:
  double Scaled(double value) const { return log_ ? std::log10(value) : value; }

  bool log_;
  double step_, first_;
  int steps_;
};

std::string Draw(const Panel& panel) {
  const Axis x(panel, &Panel::Point::x, /*log=*/true);
  const Axis y(panel, &Panel::Point::y, panel.log_y);
  const auto across = [&](double value) { return kWidth * x.Place(value); };
  const auto down = [&](double value) { return kHeight * (1 - y.Place(value)); };
  std::string svg;
  for (const double tick : x.Ticks()) {
    svg += fmt::format(R"(<path d="M{0:.1f} 0V{1}" stroke="#ddd"/>)"
                       R"(<text x="{0:.1f}" y="{2}" text-anchor="middle">{3:g}</text>)",
                       across(tick), kHeight, kHeight + 16, tick);
  }
  for (const double tick : y.Ticks()) {
    svg += fmt::format(R"(<path d="M0 {0:.1f}H{1}" stroke="#ddd"/>)"
                       R"(<text x="-6" y="{0:.1f}" dy="4" text-anchor="end">{2:g}</text>)",
                       down(tick), kWidth, tick);
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", kWidth / 2,
                     kHeight + 36, panel.x_label);
  svg += fmt::format(
      R"svg(<text transform="rotate(-90)" x="{}" y="-60" text-anchor="middle">{}</text>)svg",
      -kHeight / 2, panel.y_label);
  for (size_t i = 0; i < panel.lines.size(); ++i) {
    svg += fmt::format("\n<polyline {} points=\"", Stroke(i));
    for (const Panel::Point& point : panel.lines[i]) {
      svg += fmt::format("{:.1f},{:.1f} ", across(point.x), down(point.y));
    }
    svg += "\"/>";
  }
  return svg;
}

}  // namespace

std::string DrawSvg(std::span<const Panel> panels, const std::vector<std::string>& names) {
  const double legend = kPanelWidth * std::min<size_t>(panels.size(), 2);
  const size_t rows = (panels.size() + 1) / 2;
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" )"
      R"(font-size="12"><rect width="100%" height="100%" fill="white"/>)",
      legend + kLegendWidth, kPanelHeight * rows);
  for (size_t i = 0; i < panels.size(); ++i) {
    const size_t row = i / 2;
    svg += fmt::format("\n<g transform=\"translate({} {})\">{}</g>", kLeft + kPanelWidth * (i % 2),
                       kTop + kPanelHeight * row, Draw(panels[i]));
  }
  for (size_t i = 0; i < names.size(); ++i) {
    svg += fmt::format(R"(<path d="M{0} {1}h28" {2}/><text x="{3}" y="{1}" dy="4">{4}</text>)",
                       legend, kTop + kLegendRow * i, Stroke(i), legend + 34, names[i]);
  }
  return svg + "\n</svg>\n";
}

}  // namespace freshet::cli
