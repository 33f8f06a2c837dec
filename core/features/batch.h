#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_spec.h"

namespace freshet {

enum class FieldKind : uint8_t { kUnknown = 0, kNumber = 1, kCategory = 2 };

// Validated events with their names hashed to keys and their values in order of key, so that
// nothing downstream depends on how they were sent. BatchBuilder fills one; Model consumes it.
struct Batch {
  // A feature name that the batch uses.
  struct Field {
    uint64_t key;
    FieldKind kind;
    FieldKind plain;  // Values of this kind need no more than storing. It is for BatchBuilder.
    FeatureSpec::Traits traits;
    bool shared;           // Part of the batch's context.
    uint32_t first_event;  // Where it first has a value.
    std::string name;

    // Where the name is not held: the keys of the objects that it is nested in.
    std::vector<uint64_t> parents = {};
  };

  // A number in raw units, under its field's key.
  struct Number {
    uint64_t key;
    double value;
  };

  // A category value (x = 1), a word or an entry of the sparse vector, under the key of its weight.
  struct Token {
    static constexpr uint32_t kSparse = UINT32_MAX;  // Also for those that Freshet works out.

    uint64_t key;
    float x;
    uint32_t field;  // An index into `fields`, or kSparse.
  };

  struct Event {
    uint32_t first_number, number_count;
    uint32_t first_token, token_count;
    uint64_t id;  // 0 for none.
    double weight;
    bool label;
    float log_price = 0;   // If the batch has a `price_key`.
    uint32_t segment = 0;  // 0 for none, or 1 + an index into `segments`.
  };

  // What a key stands for.
  struct Name {
    uint64_t key;
    std::string feature, value;
  };

  size_t size() const { return events.size(); }

  // About how much memory it holds.
  size_t bytes() const {
    return name_bytes + events.size() * sizeof(Event) + numbers.size() * sizeof(Number) +
           tokens.size() * sizeof(Token);
  }

  std::span<const Number> NumbersOf(const Event& event) const {
    return {numbers.data() + event.first_number, event.number_count};
  }
  std::span<const Token> TokensOf(const Event& event) const {
    return {tokens.data() + event.first_token, event.token_count};
  }

  std::vector<Field> fields;
  std::vector<Event> events;

  // A page's events are candidates for one context, which they do not hold themselves. Once it is
  // laid out they do, and its shared fields are still crossed with the rest.
  enum class Form : uint8_t { kEvents, kPage, kLaidOutPage };
  Form form = Form::kEvents;
  Event context{};  // Of a kPage. Its values come before all others.

  std::vector<Name> segments;  // The values of ModelConfig.segment_feature.
  uint64_t price_key = 0;      // Of the price feature that it was built for, if any.

  // Of the context and of this range of events, if the builder was told to keep them.
  std::vector<Name> names;
  size_t first_named = 0, end_named = 0;

  // The events' values, then spare room.
  std::vector<Number> numbers;
  std::vector<Token> tokens;

  uint64_t id = 0;          // 0 for none.
  size_t widest_event = 0;  // The most numbers and tokens that any event, or `context`, has.
  size_t name_bytes = 0;    // Of `fields` and `segments`.
  size_t events_with_id = 0;
  uint64_t first_index = 0;  // What error messages call the first event.
};

}  // namespace freshet
