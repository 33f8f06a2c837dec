// The part of BatchBuilder for values that do more than become one key: text, prices, segments, and
// strings that are matched against a query.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/status.h"
#include "core/features/batch_builder.h"

namespace freshet {
namespace {

// What a field's key is mixed with to make the keys of its words, and of its matches.
constexpr uint64_t kWordSeed = 2, kMatchSeed = 3;

// A text of more words than this weighs, in all, as much as one of this many.
constexpr float kFullWords = 9;

constexpr int kMostMatches = 8;

// More is expected of a match than of most features, so its input is larger.
constexpr float kMatchScale = 3;

}  // namespace

std::array<uint64_t, 3> MatchKeys(uint64_t field_key) {
  const uint64_t first = Hash("", field_key ^ kMatchSeed);
  return {first, std::rotl(first, 21), std::rotl(first, 42)};
}

void BatchBuilder::AddToken(const Batch::Token& token, std::string_view feature,
                            std::string_view value) {
  tokens_.Push(token);
  if (naming_) AddName(token.key, feature, value);
}

void BatchBuilder::KeepNames(size_t first, size_t count) {
  batch_->first_named = first;
  batch_->end_named = first + count;
  naming_ = true;
}

void BatchBuilder::NameNextEvent() {
  const bool named = batch_->size() >= batch_->first_named && batch_->size() < batch_->end_named;
  if (std::exchange(naming_, named) || !named) return;
  for (Batch::Field& field : batch_->fields) field.plain = FieldKind::kUnknown;
}

void BatchBuilder::AddName(uint64_t key, std::string_view feature, std::string_view value) {
  if (batch_->names.size() > kMaxEventValues) return;  // The event is about to be refused.
  batch_->names.push_back({key, std::string(feature), std::string(value)});
}

template <typename Words>
void BatchBuilder::AddWords(Field field, const Words& words) {
  const Batch::Field& info = batch_->fields[field];
  const float x = std::sqrt(kFullWords / std::max(kFullWords, static_cast<float>(words.size())));
  for (const std::string_view word : words) {
    AddToken({Hash(word, info.key ^ kWordSeed), x, field}, info.name, word);
  }
}

[[gnu::noinline]] void BatchBuilder::AddCategorySlowly(Field field, std::string_view value,
                                                       uint64_t key) {
  Batch::Field& info = batch_->fields[field];
  const FeatureSpec::Traits traits = info.traits;
  if (traits.price) {
    if (purpose_ == Purpose::kQuote || !error_.ok()) return;
    return Fail(InvalidArgument("feature {} is the price, but is {} here; send one number",
                                Quoted(info.name), Quoted(value)));
  }
  if (traits.ignored && !traits.segment) return;
  if ((info.kind != FieldKind::kCategory || info.shared) && !Admit(field, FieldKind::kCategory)) {
    return;
  }
  if (traits.segment) AddSegment(field, value, key);
  if (traits.ignored || value.size() > kMaxCategoryBytes) return;

  if (traits.text) {
    AddWords(field, splitter_.Split(value, WordSplitter::Singles::kIfAlone));
  } else {
    AddToken({key, 1, field}, info.name, naming_ ? CanonicalText(value, scratch_) : value);
  }
  if (matching_) MatchQuery(field, value, key);
  if (!traits.text && !traits.segment && !naming_) info.plain = FieldKind::kCategory;
}

[[gnu::noinline]] void BatchBuilder::MatchQuery(Field field, std::string_view value, uint64_t key) {
  if (value.size() > kMaxCategoryBytes) return;
  if (const uint32_t words = query_.Match(value, key)) matches_.push_back({field, words});
}

void BatchBuilder::AddPrice(Field field, double value) {
  if (purpose_ == Purpose::kQuote || !Admit(field, FieldKind::kNumber) || !error_.ok()) return;
  const std::string& name = batch_->fields[field].name;
  if (!(value > 0 && std::isfinite(value))) {
    return Fail(InvalidArgument("feature {} is {}; a price must be a finite number above zero",
                                Quoted(name), value));
  }
  if (std::exchange(extras_.price, value) != 0) Fail(TwoValues(name, "numbers"));
}

// What people will pay tends to go with a power of sizes, distances and list prices, which is a
// straight line in their logarithms.
void BatchBuilder::AddLogarithm(Field field, double value) {
  if (value <= 0) return;
  const Batch::Field& info = batch_->fields[field];
  numbers_.Push({LogarithmKey(info.key), std::log(value)});
  if (naming_) AddName(LogarithmKey(info.key), info.name, fmt::to_string(value));
}

void BatchBuilder::AddSegment(Field field, std::string_view value, uint64_t key) {
  const auto [found, added] = segment_of_key_.emplace(key, batch_->segments.size() + 1);
  if (added) {
    batch_->segments.push_back({key, "", CanonicalText(value.substr(0, kMaxNameBytes))});
    batch_->name_bytes += batch_->segments.back().value.size() + kBytesPerName;
  }
  const uint32_t before = std::exchange(extras_.segment, found->second);
  if (before != 0 && before != extras_.segment && error_.ok()) {
    Fail(InvalidArgument("feature {} is the segment, but has several values here; send one",
                         Quoted(batch_->fields[field].name)));
  }
}

void BatchBuilder::AddQuery(std::string_view query) {
  query_.SetQuery(query);
  matching_ = !query_.words().empty();
  if (!matching_) return;
  const Field field = Intern(kQueryFeature);
  FeatureSpec::Traits& traits = batch_->fields[field].traits;
  traits.categorical = true;
  if (!traits.ignored && Admit(field, FieldKind::kCategory)) AddWords(field, query_.words());
}

void BatchBuilder::AddMatches() {
  std::ranges::sort(matches_, {}, &Match::field);
  for (auto match = matches_.begin(); match != matches_.end();) {
    const Field field = match->field;
    uint32_t words = 0;
    for (; match != matches_.end() && match->field == field; ++match) words |= match->words;

    // Three inputs, so that the first match, each further one, and a full match can each count.
    const int count = std::popcount(words);
    const float inputs[] = {1, static_cast<float>(std::min(count, kMostMatches)),
                            static_cast<float>(count) / static_cast<float>(query_.words().size())};
    const Batch::Field& info = batch_->fields[field];
    for (const float* x = inputs; const uint64_t key : MatchKeys(info.key)) {
      tokens_.Push({key, kMatchScale * *x++, Batch::Token::kSparse});
      if (naming_) AddName(key, info.name + " matches query", std::to_string(count));
    }
  }
  matches_.clear();
}

}  // namespace freshet
