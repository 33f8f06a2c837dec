// Random data, saved in random ways, must give the events of the clean file or name the doubt.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "tests/formats/transcript.h"

namespace freshet {
namespace {

using Words = std::vector<std::string>;

int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }
bool Toss() { return Below(2) == 1; }
std::string OneOf(const Words& choices) { return *rc::gen::elementOf(choices); }

struct Order {
  bool yes = Toss();
  int cents = Below(2) == 0 ? Below(1000) : Below(300'000'000);
  int items = Below(4) == 0 ? -1 : Below(3000);  // Missing if negative.
  absl::Time placed = absl::FromUnixSeconds(1'700'000'000 + Below(40'000'000));
  std::string city = OneOf({"Oslo", "Zürich", "Washington, DC", "a;b"});
};

std::vector<Order> Orders() {
  std::vector<Order> orders(1 + Below(30));
  orders[0].items = Below(3000);  // A column with no values has no type.
  return orders;
}

// Written without any of the readers' code.
std::string EventsOf(const std::vector<Order>& orders) {
  std::string text;
  for (const Order& order : orders) {
    text += fmt::format("netPrice#{} ", order.cents / 100.0);
    if (order.items >= 0) text += fmt::format("Items#{} ", order.items);
    text += absl::FormatTime("placed.year#%Y placed.month=%b placed.weekday=%a ", order.placed,
                             absl::UTCTimeZone());
    if (const int64_t second = absl::ToUnixSeconds(order.placed) % 86400; second > 0) {
      text += fmt::format("placed.hour={} ", second / 3600);
    }
    text += fmt::format("city={} -> {}\n", order.city, order.yes ? "yes" : "no");
  }
  return text;
}

// One person's habits.
struct Style {
  std::string Number(int whole, const std::string& fraction) const {
    const std::string grouped = fmt::format("{}", fmt::group_digits(whole));
    return absl::StrReplaceAll(grouped, {{",", group}}) + fraction;
  }

  Words Cells(const Order& order) const {
    const std::string fraction = fmt::format("{}{:02}", comma ? ',' : '.', order.cents % 100);
    return {labels[order.yes],
            fmt::format(fmt::runtime(money), Number(order.cents / 100, fraction)),
            order.items < 0 ? missing : Number(order.items, ""),
            absl::FormatTime(date, order.placed, absl::UTCTimeZone()), order.city};
  }

  Words Names() const {
    Words names = {"label", "netPrice", "Items", "placed", "city"};
    for (std::string& name : names) {
      if (letters == "upper") absl::AsciiStrToUpper(&name);
      if (letters == "lower") absl::AsciiStrToLower(&name);
    }
    return names;
  }

  bool comma = Toss();
  std::string group = OneOf({"", comma ? "." : ",", "\u00a0", "'"});
  std::string money = OneOf({"{}", "${}", "{} €"});
  std::string missing = OneOf({"", "NA", "n/a", "NULL", "NaN", "-", "#N/A"});
  std::string letters = OneOf({"kept", "upper", "lower"});
  Words labels = absl::StrSplit(
      OneOf({"0 1", "-1 +1", comma ? "0,0 1,0" : "0.0 1.0", "No Yes", "FALSE TRUE"}), ' ');
  std::string date = OneOf({"%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S",
                            "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%a, %e %B %Y %H:%M:%S"});
};

std::string Saved(const Words& lines, const std::string& empty_row = "") {
  const std::string end = OneOf({"\n", "\r\n"});
  std::string text = OneOf({"", "\xef\xbb\xbf"});
  for (const std::string& line : lines) {
    if (Below(10) == 0) text.append(empty_row).append(end);
    text.append(line).append(end);
  }
  if (Toss()) text.resize(text.size() - end.size());
  return text;
}

// The only doubt that these files can leave is the order of day and month, which the option ends.
void AssertReadsAs(const std::string& file, ReaderOptions options, const Style& style,
                   const std::vector<Order>& orders) {
  if (style.letters != "kept") {
    options.ask_model = Knowing({{"netPrice", LearnedAs::kNumber},
                                 {"Items", LearnedAs::kNumber},
                                 {"placed.weekday", LearnedAs::kCategory},
                                 {"city", LearnedAs::kCategory}})
                            .ask_model;
  }
  RC_LOG() << file;
  if (Transcript(file, options).find("--date-order") != std::string::npos) {
    RC_ASSERT(std::ranges::all_of(orders, [](const Order& order) {
      return absl::ToCivilDay(order.placed, absl::UTCTimeZone()).day() <= 12;
    }));
    options.date_order = style.date.starts_with("%d") ? "dmy" : "mdy";
  }
  RC_ASSERT(Transcript(file, options, 1 + Below(500), 1 + Below(9)) == EventsOf(orders));
}

RC_GTEST_PROP(VariantsTest, Csv, ()) {
  const std::vector<Order> orders = Orders();
  const Style style;
  const std::string separator = OneOf({",", ";", "\t", "|"});
  const std::string padding = OneOf({"", " "});
  const bool quote_all = Toss();
  const bool has_header = Toss();
  const bool has_index = has_header && Toss();
  const auto row = [&](Words cells, const std::string& index) {
    if (has_index) cells.insert(cells.begin(), index);
    for (std::string& cell : cells) {
      const bool quote = quote_all || cell.find(separator) != std::string::npos;
      cell = fmt::format("{0}{1}{2}{1}", padding, quote ? "\"" : "", cell);
    }
    return fmt::format("{}", fmt::join(cells, separator));
  };

  ReaderOptions options;
  Words lines;
  if (Toss()) lines = {"Orders so far", ""};
  if (has_header) {
    lines.push_back(row(style.Names(), ""));
  } else {
    options.columns = style.Names();
  }
  for (const Order& order : orders) {
    lines.push_back(row(style.Cells(order), std::to_string(lines.size())));
  }
  AssertReadsAs(Saved(lines, OneOf({"", Repeated(separator, 4)})), options, style, orders);
}

RC_GTEST_PROP(VariantsTest, JsonLines, ()) {
  const std::vector<Order> orders = Orders();
  const Style style;
  const Words names = style.Names();
  const bool quote_all = Toss();
  const bool has_id = !quote_all && Toss();
  Words lines;
  for (const Order& order : orders) {
    Words values = style.Cells(order);
    for (std::string& value : values) value = fmt::format("\"{}\"", value);
    if (!quote_all) {
      values[1] = fmt::format(fmt::runtime(OneOf({"{}", "{:.17e}"})), order.cents / 100.0);
      values[2] = order.items < 0 ? "null" : std::to_string(order.items) + OneOf({"", ".0"});
    }
    if (Toss()) absl::StrReplaceAll({{"ü", "\\u00fc"}}, &values[4]);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = fmt::format("\"{}\": {}", names[i], values[i]);
    }
    if (has_id) values.push_back(fmt::format("\"id\": {}", lines.size()));
    lines.push_back(fmt::format("{{{}}}", fmt::join(values, ", ")));
  }
  AssertReadsAs(Saved(lines), {}, style, orders);
}

RC_GTEST_PROP(VariantsTest, Vw, ()) {
  const std::string no = OneOf({"0", "-1", "-1.0"});
  const std::string gap = OneOf({" ", "  ", "\t"});
  std::string events;
  Words lines;
  for (const Order& order : Orders()) {
    const int weight = 1 + Below(2);
    const int scale = 1 << Below(3);
    events += fmt::format("n^price#{} c^size={}:{} -> {}{}\n", order.cents / 100.0, order.items,
                          scale, order.yes ? "yes" : "no", weight == 2 ? " weight=2" : "");
    Words spaces = {fmt::format("|n:{} price:{}", scale, order.cents / 100.0 / scale),
                    Toss() ? fmt::format("|c:{} size={}", scale, order.items)
                           : fmt::format("|c size={}:{}", order.items, scale)};
    if (Toss()) std::swap(spaces[0], spaces[1]);
    const std::string line =
        fmt::format("{} {}{}{}{}{}{}", order.yes ? OneOf({"1", "+1"}) : no,
                    weight == 2 ? "2 " : OneOf({"", "1.0 "}), OneOf({"", "'tag", "'tag ", "tag"}),
                    spaces[0], OneOf({"", " "}), spaces[1], OneOf({"", " "}));
    lines.push_back(absl::StrReplaceAll(line, {{" ", gap}}));
  }
  RC_ASSERT(Transcript(Saved(lines), {}, 1 + Below(500)) == events);
}

}  // namespace
}  // namespace freshet
