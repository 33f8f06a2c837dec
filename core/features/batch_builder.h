#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "core/base/flatten.h"
#include "core/base/hash.h"
#include "core/features/batch.h"
#include "core/features/canonical.h"
#include "core/features/event_sink.h"
#include "core/features/key_sort.h"
#include "core/features/limits.h"
#include "core/features/numeric.h"
#include "core/features/query_matcher.h"
#include "core/features/sparse_key.h"

namespace freshet {

// The feature that a candidate's id is, and the one that a query's words are.
inline constexpr std::string_view kIdFeature = "id", kQueryFeature = "query";

enum class Purpose {
  kPredict,  // Outcomes are ignored.
  kQuote,    // So is the price.
  kLearn,    // Every event needs a label.
};

// Validates and hashes raw events into a Batch. It touches no model, so it can run on another
// thread than the learner. Reusing a builder and a batch avoids all allocation. Names and
// categories count as their CanonicalText.
//
//   builder.Start(model.spec(), Purpose::kLearn, batch);
//   reader.Read(256, builder);
//   model.Learn(batch);
class BatchBuilder final : public EventSink {
 public:
  // Empties `batch` and directs events to it. Earlier fields are forgotten.
  void Start(std::shared_ptr<const FeatureSpec> spec, Purpose purpose, Batch& batch);

  Field Intern(std::string_view name) override;
  void AddNumber(Field field, double value) override {
    const Batch::Field& info = batch_->fields[field];
    if (info.plain != FieldKind::kNumber || !(std::abs(value) <= NumericStats::kLargest))
        [[unlikely]] {
      return AddNumberSlowly(field, value);
    }
    numbers_.Push({info.key, value});
  }
  FRESHET_FLATTEN void AddCategory(Field field, std::string_view value) override {
    // With no call but the last, this saves no registers, which pays for looking at the text.
    const Batch::Field& info = batch_->fields[field];
    if (info.plain != FieldKind::kCategory || matching_ || !tokens_.HasRoom() ||
        !IsShortAndPlain(value)) [[unlikely]] {
      return AddAnyCategory(field, value);
    }
    tokens_.values[tokens_.count++] = {Hash(value, info.key), 1, field};
  }
  void AddSparse(std::string_view name, double value) override;
  void AddAllSparse(std::span<const SparseEntry> entries) override;

  // Takes `count` entries from `next()`, with names as for AddAllSparse.
  template <typename Next>
  FRESHET_FLATTEN void AddSparseEntries(size_t count, Next next) {
    while (count > 0) {
      // A run of usual entries, with all that it needs in registers.
      Batch::Token* token = tokens_.values.data() + tokens_.count;
      Batch::Token* const end = token + (naming_ ? 0 : tokens_.room - tokens_.count);
      SparseEntry entry;
      for (; count > 0; --count) {
        entry = next();
        const auto [name, value] = entry;
        if (token == end || !(std::abs(value) <= kLargestSparse) || !NameBlock::Fits(name))
            [[unlikely]] {
          break;
        }
        const NameBlock block(name);
        if (!block.IsAscii() || !HasGraphicEnds(name)) [[unlikely]] {
          break;
        }
        *token = SparseToken(block.Key(), value);
        token += token->x != 0 ? 1 : 0;
      }
      tokens_.count = token - tokens_.values.data();
      if (count == 0) return;
      AddSparse(entry.first, entry.second);
      --count;
    }
  }

  absl::Status EndEvent(const Outcome& outcome) override;

  // AddCategory in two halves, for a value that recurs.
  uint64_t CategoryKey(Field field, std::string_view value) {
    if (!IsShortAndPlain(value)) [[unlikely]] {
      return AnyCategoryKey(field, value);
    }
    return Hash(value, batch_->fields[field].key);
  }
  void AddCategory(Field field, std::string_view value, uint64_t key) {
    if (batch_->fields[field].plain != FieldKind::kCategory) [[unlikely]] {
      return AddCategorySlowly(field, value, key);
    }
    tokens_.Push({key, 1, field});
    if (matching_) [[unlikely]]
      MatchQuery(field, value, key);
  }

  // A number that is a category, as in a set: 12 means "12".
  void AddNumberAsCategory(Field field, double value);

  // Makes the values given so far part of every event. Call it before the first event.
  absl::Status EndContext();

  // Instead of EndContext, makes the batch a page. The values given so far and the query's words
  // are its context, and each event gains how well each of its strings matches the query.
  absl::Status EndPageContext(std::string_view query);

  // Fills Batch::names for `count` events from `first`, which are slower. Call it before any value.
  void KeepNames(size_t first = 0, size_t count = 1);

  absl::Status SetBatchId(std::string_view id);

  // Refuses the current event: EndEvent will return the first such error.
  void Fail(absl::Status error);

  Purpose purpose() const { return purpose_; }
  const FeatureSpec& spec() const { return *spec_; }

 private:
  // Values of the event being built: the context's, then its own.
  template <typename T>
  struct Pending {
    void Push(const T& value) {
      if (HasRoom() || Grow()) values[count++] = value;
    }

    bool HasRoom() const { return count < room; }

    // Past the limit it refuses, and so will Store.
    [[gnu::noinline]] bool Grow() {
      if (count <= kMaxEventValues) values.resize(room = 2 * count + 16);
      return HasRoom();
    }

    std::vector<T> values;
    size_t room = 0;  // values.size(), which takes longer to work out.
    size_t count = 0;
    size_t shared = 0;
    KeySorter sorter;
    size_t stored = 0;  // How many the batch holds.
  };

  // What an event has apart from its values, and what the context gives to each.
  struct Extras {
    double price = 0;
    uint32_t segment = 0;
  };

  struct Match {
    Field field;
    uint32_t words;  // A bit for each word of the query.
  };

  // Sparse values are cut to this size, so that their squares add up within a float.
  static constexpr double kLargestSparse = 1e9;

  static Batch::Token SparseToken(uint64_t key, double value) {
    return {key, static_cast<float>(value), Batch::Token::kSparse};
  }

  // For such text an inlined Hash is only its short forms.
  static bool IsShortAndPlain(std::string_view text) {
    return text.size() <= 32 && IsPlainAscii(text);
  }

  // Whether `field` may take a value of this kind; if not, fails the event.
  bool Admit(Field field, FieldKind kind);
  void AddNumberSlowly(Field field, double value);
  void AddAnyCategory(Field field, std::string_view value);
  uint64_t AnyCategoryKey(Field field, std::string_view value);
  void AddSparseSlowly(std::string_view name, double value);
  absl::Status Store(const Outcome& outcome);
  absl::Status StoreValues(Batch::Event& event);

  // For the features that settings or a query make special, in special_features.cc.
  void AddCategorySlowly(Field field, std::string_view value, uint64_t key);
  void AddPrice(Field field, double value);
  void AddLogarithm(Field field, double value);
  void AddSegment(Field field, std::string_view value, uint64_t key);
  template <typename Words>
  void AddWords(Field field, const Words& words);
  void AddQuery(std::string_view query);
  void MatchQuery(Field field, std::string_view value, uint64_t key);
  void AddMatches();
  void NameNextEvent();
  void AddName(uint64_t key, std::string_view feature, std::string_view value);
  void AddToken(const Batch::Token& token, std::string_view feature, std::string_view value);

  std::shared_ptr<const FeatureSpec> spec_;
  Purpose purpose_ = Purpose::kLearn;
  Batch* batch_ = nullptr;
  absl::flat_hash_map<uint64_t, Field> field_of_key_;
  Pending<Batch::Number> numbers_;
  Pending<Batch::Token> tokens_;
  Extras extras_, shared_extras_;
  absl::Status error_;
  std::string scratch_;  // For CanonicalText.

  bool naming_ = false, matching_ = false;
  absl::flat_hash_map<uint64_t, uint32_t> segment_of_key_;
  WordSplitter splitter_;
  QueryMatcher query_;
  std::vector<Match> matches_;
};

// The category that a number is.
std::string NumberAsText(double value);

// The keys of the inputs that say how well a feature matches a query.
std::array<uint64_t, 3> MatchKeys(uint64_t field_key);

// In a pricing model, a number above zero also gives its logarithm, under this key.
inline uint64_t LogarithmKey(uint64_t field_key) { return ~field_key; }

// The error for a name that arrives as `now` after having been the other kind.
absl::Status KindChanged(std::string_view name, FieldKind now);

// The error for a name that has two values in one event where it may have one.
absl::Status TwoValues(std::string_view name, std::string_view what);

}  // namespace freshet
