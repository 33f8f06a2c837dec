#include "cli/demo_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/json.h"

namespace freshet::cli {
namespace {

// The model's share of the oracle's takings, with a mark at the fixed policy's.
std::string Bar(const sim::Takings& takings) {
  constexpr double kWidth = 20;
  const auto columns = [&](double taken) {
    return static_cast<size_t>(
        std::clamp(std::round(kWidth * taken / takings.oracle), 1.0, kWidth));
  };
  std::string bar =
      fmt::format("{:.<{}}", std::string(columns(takings.model), '#'), columns(takings.oracle));
  bar[columns(takings.fixed) - 1] = '|';
  return bar;
}

std::string Members(const sim::Takings& takings) {
  return fmt::format(R"("freshet": {}, "fixed": {}, "oracle": {})", takings.model, takings.fixed,
                     takings.oracle);
}

}  // namespace

absl::Status DemoReport::Begin(std::string_view dashboard, std::string_view server,
                               std::string_view model) {
  return Say(
      fmt::format("{}\n\n"
                  "  Dashboard  {}\n"
                  "  Terminal   freshet status --watch --server {} --model {}\n\n"
                  "Expected {} per customer. The fixed policy {}.\n"
                  "The oracle knows each customer's true chances, so nothing can beat it.\n\n"
                  "customers  Freshet    fixed   oracle  share of the oracle's      state\n"
                  "{:38}# Freshet, | fixed\n",
                  story_.setting, dashboard, server, model, story_.measure, story_.fixed_policy,
                  ""),
      fmt::format(R"("event": "start", "dashboard": {}, "server": {}, "model": {}, "measure": {})",
                  ToJson(dashboard), ToJson(server), ToJson(model), ToJson(story_.measure)));
}

void DemoReport::Add(const sim::Takings& takings) {
  total_.Add(takings);
  span_.Add(takings);
  ++customers_;
  ++span_customers_;
  progress_.Show(fmt::format("{:>9} of {}", Grouped(customers_), Grouped(planned_)));
}

absl::Status DemoReport::EndSpan(std::string_view state) {
  const auto count = static_cast<double>(std::exchange(span_customers_, 0));
  const sim::Takings mean = {span_.model / count, span_.oracle / count, span_.fixed / count};
  span_ = {};
  return Say(fmt::format("{:>9}{:9.3f}{:9.3f}{:9.3f}  {} {:3.0f}%  {}\n", Grouped(customers_),
                         mean.model, mean.fixed, mean.oracle, Bar(mean), 100 * mean.share(), state),
             fmt::format(R"("event": "span", "customers": {}, {}, "state": {})", customers_,
                         Members(mean), ToJson(state)));
}

absl::Status DemoReport::Change() {
  return Say(fmt::format("\n{} Nobody tells the model.\n\n", story_.change),
             fmt::format(R"("event": "change", "customers": {})", customers_));
}

absl::Status DemoReport::End(bool stays) {
  std::string text = "\n";
  if (customers_ > 0) {
    text += fmt::format(
        "Over {} customers, Freshet took {:.1f}% of the oracle's {}.\n"
        "The fixed policy took {:.1f}%.\n",
        Grouped(customers_), 100 * total_.share(), story_.measure,
        100 * total_.fixed / total_.oracle);
  }
  if (stays) {
    text += "The dashboard stays up until Ctrl-C.\n";
  } else if (customers_ == planned_) {
    text += "Next time, --stay keeps the dashboard up.\n";
  }
  return Say(text, fmt::format(R"("event": "end", "customers": {}, {}, "finished": {})", customers_,
                               Members(total_), customers_ == planned_));
}

absl::Status DemoReport::Say(const std::string& text, const std::string& json_members) {
  progress_.Clear();
  return Print(json_ ? "{" + json_members + "}\n" : text);
}

}  // namespace freshet::cli
