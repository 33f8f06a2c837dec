// What events mean, however they are sent, and which are refused.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/features/limits.h"
#include "tests/core/events.h"

namespace freshet {
namespace {

using testing::ElementsAreArray;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

absl::Status TeachColumns(Model& model, const v1::Columns& columns,
                          const std::string& context = "{}") {
  Batch batch;
  BatchBuilder builder;
  builder.Start(model.spec(), Purpose::kLearn, batch);
  RETURN_IF_ERROR(DecodeBatch(FromJson<google::protobuf::Struct>(context), {}, &columns, builder));
  return model.Learn(batch).status();
}

absl::Status TeachColumns(Model& model, const std::string& json,
                          const std::string& context = "{}") {
  return TeachColumns(model, FromJson<v1::Columns>(json), context);
}

// Events with every kind of value, and gaps.
Events Assorted(uint64_t seed, size_t count) {
  std::mt19937_64 random(seed);
  Events events = Shop(seed).Next(count);
  for (v1::Event& event : events) {
    if (random() % 3 == 0) event.mutable_features()->mutable_fields()->erase("price");
    if (random() % 4 == 0) event.set_weight(static_cast<double>(random() % 4));
    for (size_t i = random() % 5; i > 0; --i) {
      Feature(event, "tags")
          .mutable_list_value()
          ->add_values()
          ->set_string_value(std::to_string(random() % 6));
      (*event.mutable_sparse())[std::to_string(random() % 3000)] = 0.25 * static_cast<double>(i);
    }
    for (int i = 0; i < 30; ++i) {
      Feature(event, "id" + std::to_string(i)).set_string_value(std::to_string(random()));
    }
  }
  return events;
}

void AddPacked(const std::string& text, v1::PackedStrings& packed) {
  packed.mutable_data()->append(text);
  packed.add_lengths(text.size());
}

v1::Columns ToColumns(std::span<const v1::Event> events, std::mt19937_64& random) {
  v1::Columns columns;
  std::map<std::string, v1::Column> by_name;
  for (size_t row = 0; row < events.size(); ++row) {
    const v1::Event& event = events[row];
    for (const auto& [name, value] : event.features().fields()) {
      v1::Column& column = by_name[name];
      column.set_name(name);
      if (value.has_number_value()) column.add_numbers(value.number_value());
      if (value.has_bool_value()) column.add_bools(value.bool_value());
      if (value.has_string_value()) AddPacked(value.string_value(), *column.mutable_packed());
      if (!value.has_list_value()) column.add_rows(row);
      for (const auto& member : value.list_value().values()) {
        column.add_strings(member.string_value());
        column.add_rows(row);
      }
    }
    columns.mutable_sparse()->add_counts(event.sparse_size());
    for (const auto& [name, value] : event.sparse()) {
      AddPacked(name, *columns.mutable_sparse()->mutable_names());
      columns.mutable_sparse()->add_values(static_cast<float>(value));
    }
    columns.add_labels(event.label());
    columns.add_weights(event.has_weight() ? event.weight() : 1);
  }
  for (const auto& entry : by_name) *columns.add_features() = entry.second;
  std::shuffle(columns.mutable_features()->pointer_begin(),
               columns.mutable_features()->pointer_end(), random);
  return columns;
}

RC_GTEST_PROP(Features, SameModelHoweverEventsAreSplitOrOrdered, (uint64_t seed, bool sgd)) {
  // The cap is small enough for some cases to evict.
  const std::string config = sgd ? R"({"rule": "sgd", "l2": 0.001, "max_memory_bytes": 1048576})"
                                 : R"({"max_memory_bytes": 1048576})";
  const Events events = Assorted(seed, seed % 10 == 0 ? 400 : 30);
  const auto whole = NewModel(config);
  RC_ASSERT(Teach(*whole, events).ok());

  std::mt19937_64 random(seed);
  const auto pieces = NewModel(config);
  for (std::span<const v1::Event> left = events; !left.empty();) {
    const auto piece = left.first(std::min<size_t>(left.size(), 1 + random() % 3 * (random() % 9)));
    left = left.subspan(piece.size());
    const bool as_rows = random() % 2 == 0;
    RC_ASSERT((as_rows ? Teach(*pieces, piece).ok()
                       : TeachColumns(*pieces, ToColumns(piece, random)).ok()));
  }
  RC_ASSERT(StateOf(*whole) == StateOf(*pieces));
}

TEST(Features, EveryColumnFormMeansWhatRowsDo) {
  const auto rows = NewModel();
  ASSERT_OK(Teach(
      *rows,
      Events{
          Event(R"({"features": {"u": {"age": 2.5}, "c": "x", "b": true, "k": 1}, "label": true})"),
          Event(
              R"({"features": {"u": {"age": 4}, "c": null, "b": "false", "k": 1}, "label": false})"),
          Event(
              R"({"features": {"u.age": 1, "c": ["y", "y"], "b": true, "k": 1}, "label": true})")}));
  const auto columns = NewModel();
  ASSERT_OK(TeachColumns(*columns, R"({"labels": [true, false, true], "features": [
      {"name": "c", "strings": ["y", "x"], "codes": [1, -1, 0]},
      {"name": "b", "bools": [true, false, true]},
      {"name": "u.age", "floats": [2.5, 4, 1]}]})",
                         R"({"k": 1})"));
  EXPECT_EQ(StateOf(*rows), StateOf(*columns));
}

RC_GTEST_PROP(Features, ASparseNameHasOneKeyHoweverItIsSent, (uint64_t seed)) {
  constexpr std::string_view kBytes("aab \0\xc3\xa9", 7);
  std::mt19937_64 random(seed);
  v1::Columns columns;
  v1::SparseColumn& sparse = *columns.mutable_sparse();
  const auto spec = NewModel()->spec();
  Batch singly, packed;
  BatchBuilder builder;
  builder.Start(spec, Purpose::kPredict, singly);
  std::map<uint64_t, std::string> name_of_key;
  for (int i = 0; i < 50; ++i) {
    std::string name(random() % 20, 'a');
    for (char& byte : name) byte = random() % 3 == 0 ? kBytes[random() % kBytes.size()] : byte;
    sparse.add_counts(1);
    sparse.mutable_names()->add_lengths(name.size());
    sparse.mutable_names()->mutable_data()->append(name);
    builder.AddSparse(name, 1);
    RC_ASSERT(builder.EndEvent({}).ok());
    name = CanonicalText(name);
    RC_ASSERT(name_of_key.emplace(singly.tokens[i].key, name).first->second == name);
  }
  builder.Start(spec, Purpose::kPredict, packed);
  RC_ASSERT(DecodeColumns(columns, builder).ok());
  for (int i = 0; i < 50; ++i) RC_ASSERT(packed.tokens[i].key == singly.tokens[i].key);
}

TEST(Features, WideEventsSortAndMergeLikeNarrowOnes) {
  const auto model = NewModel();
  Batch batch;
  BatchBuilder builder;
  builder.Start(model->spec(), Purpose::kPredict, batch);
  for (const int width : {5, 200, 1000}) {
    for (int i = 0; i < width; ++i) builder.AddSparse(std::to_string(i), 1);
    builder.AddSparse("0", 2);
    ASSERT_OK(builder.EndEvent({}));
    const auto tokens = batch.TokensOf(batch.events.back());
    EXPECT_EQ(tokens.size(), width);
    EXPECT_TRUE(std::ranges::is_sorted(tokens, {}, &Batch::Token::key));
    EXPECT_EQ(std::ranges::count(tokens, 3.0F, &Batch::Token::x), 1);
  }
}

RC_GTEST_PROP(Features, UnitsDoNotChangePredictions, (uint64_t seed)) {
  Shop dollars(seed);
  Shop other(seed);
  other.price_unit = *rc::gen::element(100.0, 1e-9, 3.7e12);
  other.price_zero = other.price_unit * *rc::gen::element(0.0, -32.0, 1e6);
  const std::vector<double> expected = *Teach(*NewModel(), dollars.Next(200));
  const std::vector<double> actual = *Teach(*NewModel(), other.Next(200));
  for (size_t i = 0; i < actual.size(); ++i) RC_ASSERT(std::abs(actual[i] - expected[i]) < 1e-4);
}

TEST(Features, BadEventIsNamedAndChangesNothing) {
  const auto model = NewModel();
  ASSERT_OK(Teach(*model, R"({"features": {"kg": 1, "city": "Oslo"}, "label": true})"));
  const std::string before = StateOf(*model);
  const auto refuses = [&](const v1::Event& bad, const std::string& message) {
    const Events events = {Event(R"({"features": {"new": 1}, "label": true})"), bad};
    EXPECT_THAT(Teach(*model, events), IsError(kInvalid, "event 1: " + message));
    EXPECT_EQ(StateOf(*model), before);
  };
  refuses(Event(R"({"features": {"kg": 1}})"), "the label is missing");
  refuses(Event(R"({"label": true, "weight": -1})"), "the weight is -1");
  refuses(Event(R"({"label": true, "weight": "NaN"})"), "the weight is nan");
  refuses(Event(R"({"label": true, "sparse": {"7": "Infinity"}})"), "feature \"7\" is inf");
  refuses(Event(R"({"label": true, "features": {"kg": "heavy"}})"), "feature \"kg\" is a category");
  refuses(Event(R"({"label": true, "features": {"city": 3}})"), "feature \"city\" is a number");
  refuses(Event(R"({"label": true, "features": {"new": "x"}})"), "feature \"new\" is a category");
  refuses(Event(R"({"label": true, "features": {"a": [[1]]}})"), "feature \"a\" is a list of");
  refuses(Event(R"({"label": true, "features": {"a": {"b": 1}, "a.b": 2}})"),
          "feature \"a.b\" has two numbers");

  refuses(Event(R"({"label": true, "features": {"": 1}})"), "a feature has an empty name");
  refuses(Event(R"({"label": true, "features": {"ids": [9007199254740993]}})"),
          "feature \"ids\" is a category, but a number this large");

  const v1::Event good = Event(R"({"label": true})");
  v1::Event bad = good;
  Feature(bad, "kg").set_number_value(std::nan(""));
  refuses(bad, "feature \"kg\" is nan");
  bad = good;
  Feature(bad, std::string(kMaxNameBytes + 1, 'n')).set_number_value(1);
  refuses(bad, "feature name \"nnn");
  bad = good;
  Feature(bad, "text").set_string_value(std::string(kMaxCategoryBytes + 1, 'x'));
  refuses(bad, "feature \"text\" has a value of 65537 bytes");
  bad = good;
  for (size_t i = 0; i <= kMaxEventValues; ++i) (*bad.mutable_sparse())[std::to_string(i)] = 1;
  refuses(bad, "it has more than the limit");
  bad = good;
  auto& members = *Feature(bad, std::string(1000, 'p')).mutable_struct_value()->mutable_fields();
  for (int i = 0; i < 40'000; ++i) members[std::to_string(i)].set_bool_value(true);
  refuses(bad, "the feature names so far are past the limit");
  bad = good;
  google::protobuf::Struct* object = bad.mutable_features();
  for (int depth = 0; depth <= kMaxNesting; ++depth) {
    object = (*object->mutable_fields())["a"].mutable_struct_value();
  }
  refuses(bad, "feature \"a.a.a.");
}

TEST(Features, MalformedColumnsAreRefused) {
  const auto model = NewModel();
  const auto refuses = [&](const std::string& rest, const std::string& message) {
    EXPECT_THAT(TeachColumns(*model, R"({"labels": [true, false], )" + rest + "}", R"({"ctx": 1})"),
                IsError(kInvalid, message));
  };
  const auto refuses_column = [&](const std::string& column, const std::string& message) {
    refuses(R"("features": [{"name": "a", )" + column + "}]", message);
  };
  refuses_column(R"("numbers": [1])", "event 1: feature \"a\" has 1 values for 2 events");
  refuses_column(R"("rows": [])", "event 0: feature \"a\" has 0 values for 2 events");
  refuses_column(R"("numbers": [1, "NaN"])", "event 1: feature \"a\" is nan");
  refuses_column(R"("numbers": [1, 2], "strings": ["x", "y"])", "several kinds");
  refuses_column(R"("numbers": [1, 2], "rows": [1, 0])", "never decrease");
  refuses_column(R"("numbers": [1, 2], "rows": [0, 2])", "below `size`");
  refuses_column(R"("numbers": [1, 2], "rows": [0, 0])", "event 0: feature \"a\" has two numbers");
  refuses_column(R"("numbers": [1, 2], "rows": [0])", "2 values and 1 `rows`");
  refuses_column(R"("strings": ["x"], "codes": [0, 1])", "code 1 is outside");
  refuses_column(R"("packed": {"data": "YWJj", "lengths": [1, 9]})", "add up to 10");
  refuses(R"("features": [{"name": "ctx", "numbers": [1, 2]}])", "also in the context");
  refuses(R"("features": [{"name": "a", "bools": [true, true]},
                          {"name": "a", "bools": [true, true]}])",
          "two columns");
  refuses(R"("weights": [1])", "`weights` has 1 values");
  refuses(R"("size": 3)", "event 2: `labels` has 2 values");
  refuses(R"("size": 4000000000)", "past the limit");
  refuses(R"("sparse": {"counts": [1, 0]})", "`counts` add up to 1");
  EXPECT_EQ(model->version(), 0);
}

TEST(Features, DeclaringACategoryLetsItsTypeVary) {
  const auto model = NewModel();
  ASSERT_OK(Teach(*model, R"({"features": {"zip": 1234}, "label": true})"));
  const std::string text = R"({"features": {"zip": "1234"}, "label": true})";
  EXPECT_THAT(Teach(*model, text), IsError(kInvalid, "config.categorical"));

  ASSERT_OK(model->Update(FromJson<v1::ModelConfig>(R"({"categorical": ["zip"]})"), {}));
  ASSERT_OK(Teach(*model, text));
  EXPECT_EQ(Ask(*model, R"({"features": {"zip": 1234}})"), Ask(*model, text));
  EXPECT_LT(Ask(*model, R"({"features": {"zip": 1235}})"), Ask(*model, text));
}

TEST(Features, PredictChangesNothingAndAgreesWithObserve) {
  const auto model = NewModel();
  ASSERT_OK(Teach(*model, Assorted(1, 100)));
  for (const v1::Event& event : Assorted(2, 20)) {
    const std::string before = StateOf(*model);
    const uint64_t memory = model->Summarise().memory_bytes;
    const double answer = Ask(*model, event);
    Ask(*model, R"({"features": {"unseen": 5, "also": "unseen"}})");
    EXPECT_EQ(StateOf(*model), before);
    EXPECT_EQ(model->Summarise().memory_bytes, memory);
    EXPECT_THAT(*Teach(*model, {&event, 1}), ElementsAreArray({answer}));
  }
}

}  // namespace
}  // namespace freshet
