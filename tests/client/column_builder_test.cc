#include "freshet/column_builder.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <limits>
#include <map>

#include "client/input_limits.h"
#include "core/features/limits.h"
#include "tests/support/status_matchers.h"

namespace freshet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

static_assert(input::kMaxNameBytes == kMaxNameBytes);
static_assert(input::kMaxCategoryBytes == kMaxCategoryBytes);
static_assert(input::kMaxNesting == kMaxNesting);
static_assert(input::kMaxEventValues == kMaxEventValues);
static_assert(input::kMaxBatchEvents == kMaxBatchEvents);
static_assert(input::kMaxBatchValues == kMaxBatchValues);

// An event as lists of values by name, with its label, weight, id and sparse entries among them.
using Row = std::map<std::string, std::vector<std::string>>;

std::vector<std::string> Unpack(const v1::PackedStrings& packed) {
  std::vector<std::string> strings;
  size_t offset = 0;
  for (const uint32_t length : packed.lengths()) {
    strings.push_back(packed.data().substr(offset, length));
    offset += length;
  }
  EXPECT_EQ(offset, packed.data().size());
  return strings;
}

std::string Text(double number) { return fmt::format("{}", number); }

// Reads columns as events.proto says to.
std::vector<Row> Rows(const v1::Columns& batch) {
  std::vector<Row> rows(batch.size());
  for (const v1::Column& column : batch.features()) {
    std::vector<std::string> values = Unpack(column.packed());
    for (const double number : column.numbers()) values.push_back(Text(number));
    for (const float number : column.floats()) values.push_back(Text(number));
    EXPECT_EQ(values.size(), column.rows().empty() ? rows.size() : column.rows().size());
    for (size_t i = 0; i < values.size(); ++i) {
      rows.at(column.rows().empty() ? i : column.rows(i))[column.name()].push_back(values[i]);
    }
  }
  const v1::SparseColumn& sparse = batch.sparse();
  const std::vector<std::string> names = Unpack(sparse.names());
  for (int event = 0, entry = 0; event < std::ssize(rows); ++event) {
    rows[event]["outcome"] = {Text(batch.labels().at(event)),
                              Text(batch.weights().empty() ? 1 : batch.weights().at(event)),
                              batch.event_ids().empty() ? "" : batch.event_ids().at(event)};
    for (uint32_t n = batch.has_sparse() ? sparse.counts().at(event) : 0; n > 0; --n, ++entry) {
      const double value = sparse.values().empty() ? 1 : sparse.values().at(entry);
      rows[event]["sparse"].push_back(names.at(entry) + Text(value));
    }
  }
  return rows;
}

TEST(ColumnBuilder, FlattensEveryKindOfValue) {
  ColumnBuilder builder;
  ASSERT_OK(builder.Add({{"origin", "Oslo"},
                         {"kg", 2.5},
                         {"member", true},
                         {"tags", {"a", "b"}},
                         {"one", {"c"}},
                         {"user", {{"age", 31}}},
                         {"to", {{"city", "Bergen"}, {"zone", {{"id", std::string("7")}}}}},
                         {"absent", std::optional<int>()},
                         {"present", std::optional<int>(4)},
                         {"none", {}}},
                        true, {.weight = 3, .id = "e1", .sparse = {{"w", 0.5}}}));
  EXPECT_THAT(Rows(builder.Take()), ElementsAre(Row{{"origin", {"Oslo"}},
                                                    {"kg", {"2.5"}},
                                                    {"member", {"true"}},
                                                    {"tags", {"a", "b"}},
                                                    {"one", {"c"}},
                                                    {"user.age", {"31"}},
                                                    {"to.city", {"Bergen"}},
                                                    {"to.zone.id", {"7"}},
                                                    {"present", {"4"}},
                                                    {"outcome", {"1", "3", "e1"}},
                                                    {"sparse", {"w0.5"}}}));
}

TEST(ColumnBuilder, SendsTheSmallestExactForm) {
  ColumnBuilder builder;
  ASSERT_OK(
      builder.Add({{"half", 0.5}, {"tenth", 0.5}, {"early", "x"}}, true, {.sparse = {{"a", 1}}}));
  ASSERT_OK(builder.Add({{"half", 1.5}, {"tenth", 0.1}}, false));
  const v1::Columns batch = builder.Take();
  ASSERT_EQ(batch.features_size(), 3);
  EXPECT_THAT(batch.features(0).floats(), ElementsAre(0.5, 1.5));
  EXPECT_THAT(batch.features(0).rows(), IsEmpty());
  EXPECT_THAT(batch.features(1).numbers(), ElementsAre(0.5, 0.1));
  EXPECT_THAT(batch.features(2).rows(), ElementsAre(0));
  EXPECT_THAT(batch.sparse().counts(), ElementsAre(1, 0));
  EXPECT_THAT(batch.sparse().values(), IsEmpty());
  EXPECT_THAT(batch.weights(), IsEmpty());
  EXPECT_THAT(batch.event_ids(), IsEmpty());
}

TEST(ColumnBuilder, RefusesBadEventsByName) {
  ColumnBuilder builder;
  ASSERT_OK(builder.Add({{"kg", 1}}, true));
  const auto refused = [&](const Features& features, const EventOptions& options = {}) {
    return builder.Add(features, true, options);
  };
  EXPECT_THAT(refused({{"kg", kNaN}}), IsError(kInvalid, "\"kg\" is NaN"));
  EXPECT_THAT(refused({{"kg", HUGE_VAL}}), IsError(kInvalid, "\"kg\" is NaN or infinite"));
  EXPECT_THAT(refused({{"kg", "heavy"}}), IsError(kInvalid, "\"kg\" is both a number and a"));
  EXPECT_THAT(refused({{"kg", 1}, {"kg", 2}}), IsError(kInvalid, "\"kg\" has two numbers"));
  EXPECT_THAT(refused({{"caf\xe9", 1}}), IsError(kInvalid, "not UTF-8"));
  EXPECT_THAT(refused({{std::string(kMaxNameBytes + 1, 'n'), 1}}), IsError(kInvalid, "over 1024"));
  EXPECT_THAT(refused({{"c", std::string(kMaxCategoryBytes + 1, 'v')}}),
              IsError(kInvalid, "over 65536"));
  EXPECT_THAT(refused({{"c", FeatureValue::Set(kMaxEventValues + 1, "v")}}),
              IsError(kInvalid, "over 100000 values"));
  EXPECT_THAT(refused({{"c", FeatureValue::Set(1024, std::string(kMaxCategoryBytes, 'v'))}}),
              IsError(kInvalid, "64 MiB"));
  EXPECT_THAT(refused({}, {.weight = -1}), IsError(kInvalid, "weight is -1"));
  EXPECT_THAT(refused({}, {.weight = kNaN}), IsError(kInvalid, "weight is nan"));
  EXPECT_THAT(refused({}, {.id = "\xff"}), IsError(kInvalid, "id must be UTF-8"));
  EXPECT_THAT(refused({}, {.sparse = {{"w", kNaN}}}), IsError(kInvalid, "\"w\" has a sparse"));
  EXPECT_THAT(Rows(builder.Take()), ElementsAre(Row{{"kg", {"1"}}, {"outcome", {"1", "1", ""}}}));
}

TEST(ColumnBuilder, RemembersKindsOfAcceptedEventsOnly) {
  ColumnBuilder builder;
  ASSERT_THAT(builder.Add({{"zip", 1234}, {"kg", kNaN}}), IsError(kInvalid, "kg"));
  ASSERT_OK(builder.Add({{"zip", "1234"}}));
  builder.Take();
  builder.Take();
  EXPECT_THAT(builder.Add({{"zip", 1234}}), IsError(kInvalid, "both a number and a category"));
}

TEST(ColumnBuilder, TakeDropsAnEventThatWasNotEnded) {
  ColumnBuilder builder;
  builder.AddNumber(builder.Intern("kg"), 1);
  builder.AddSparse("w", 2);
  builder.Take();
  ASSERT_OK(builder.EndEvent(false));
  EXPECT_THAT(Rows(builder.Take()), ElementsAre(Row{{"outcome", {"0", "1", ""}}}));
}

TEST(ColumnBuilder, HoldsExactlyTheAcceptedEvents) {
  EXPECT_TRUE(rc::check([] {
    const auto below = [](int n) { return *rc::gen::resize(100, rc::gen::inRange(0, n)); };
    ColumnBuilder builder;
    for (int batch = 0; batch < 3; ++batch) {
      std::vector<Row> accepted;
      for (int events = below(12); events > 0; --events) {
        Row row;
        for (const std::string name : {"n1", "n2"}) {
          if (below(5) == 0) continue;
          const double value = below(4) == 0 ? 0.1 : below(100);
          builder.AddNumber(builder.Intern(name), value);
          row[name] = {Text(value)};
        }
        for (const std::string name : {"c1", "c2"}) {
          for (int members = below(3) == 0 ? below(4) : 1; members > 0; --members) {
            row[name].emplace_back(below(20), 'a' + below(26));
            builder.AddCategory(builder.Intern(name), row[name].back());
          }
        }
        for (int entries = below(3); entries > 0; --entries) {
          const double value = below(4) == 0 ? 0.5 : 1;
          builder.AddSparse("s" + Text(entries), value);
          row["sparse"].push_back("s" + Text(entries) + Text(value));
        }
        const bool label = below(2) == 0;
        const double weight = below(3) == 0 ? below(4) - 1 : 1;
        const std::string id = below(4) == 0 ? Text(below(100)) : "";
        const bool spoiled = below(6) == 0;
        if (spoiled) builder.AddNumber(builder.Intern("n1"), kNaN);
        row["outcome"] = {Text(label), Text(weight), id};
        const bool good = !spoiled && weight >= 0;
        RC_ASSERT(builder.EndEvent(label, weight, id).ok() == good);
        if (good) accepted.push_back(row);
      }
      RC_ASSERT(Rows(builder.Take()) == accepted);
    }
  }));
}

}  // namespace
}  // namespace freshet
