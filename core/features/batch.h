#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace freshet {

enum class FieldKind : uint8_t { kUnknown = 0, kNumber = 1, kCategory = 2 };

// Validated events with their names hashed to keys and their values in order of key, so that
// nothing downstream depends on how they were sent. BatchBuilder fills one; Model consumes it.
struct Batch {
  // A feature name that the batch uses.
  struct Field {
    uint64_t key;
    FieldKind kind;
    bool declared;         // Listed in ModelConfig.categorical.
    bool shared;           // Part of the batch's context.
    uint32_t first_event;  // Where it first has a value.
    std::string name;
  };

  // A number in raw units, under its field's key.
  struct Number {
    uint64_t key;
    double value;
  };

  // A category value (x = 1) or an entry of the sparse vector, under the key of its weight.
  struct Token {
    static constexpr uint32_t kSparse = UINT32_MAX;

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

  // The events' values, then spare room.
  std::vector<Number> numbers;
  std::vector<Token> tokens;

  uint64_t id = 0;          // 0 for none.
  size_t widest_event = 0;  // The most numbers and tokens that any event has.
  size_t name_bytes = 0;    // Of `fields`.
  size_t events_with_id = 0;
  uint64_t first_index = 0;  // What error messages call the first event.
};

}  // namespace freshet
