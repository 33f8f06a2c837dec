#include "core/features/adapt.h"

#include <algorithm>

#include "core/features/batch_builder.h"

namespace freshet {

void Adapt(const FeatureSpec& spec, Batch& batch) {
  constexpr uint32_t kDropped = UINT32_MAX;
  absl::flat_hash_map<uint64_t, uint32_t> changed;  // To the field that the values go to.
  for (uint32_t i = 0; i < batch.fields.size(); ++i) {
    Batch::Field& field = batch.fields[i];
    FeatureSpec::Traits traits = spec.TraitsOf(field.name, field.key);
    for (const uint64_t parent : field.parents) traits.ignored |= spec.TraitsOf(parent).ignored;
    if (traits.ignored || (traits.categorical && field.kind == FieldKind::kNumber)) {
      changed[field.key] = traits.ignored ? kDropped : i;
      changed[LogarithmKey(field.key)] = kDropped;
      for (const uint64_t key : MatchKeys(field.key)) changed[key] = kDropped;
      field.kind = FieldKind::kCategory;
      field.traits.categorical = true;
    }
  }
  if (changed.empty()) return;

  std::vector<Batch::Number> numbers;
  std::vector<Batch::Token> tokens;
  const auto adapt = [&](Batch::Event& event) {
    const size_t first_number = numbers.size();
    const size_t first_token = tokens.size();
    for (const Batch::Number& number : batch.NumbersOf(event)) {
      if (const auto found = changed.find(number.key); found == changed.end()) {
        numbers.push_back(number);
      } else if (found->second != kDropped) {
        tokens.push_back({Hash(NumberAsText(number.value), number.key), 1, found->second});
      }
    }
    for (const Batch::Token& token : batch.TokensOf(event)) {
      const bool own = token.field == Batch::Token::kSparse;
      if (!changed.contains(own ? token.key : batch.fields[token.field].key))
        tokens.push_back(token);
    }
    std::ranges::sort(std::span(tokens).subspan(first_token), {}, &Batch::Token::key);
    event.first_number = first_number;
    event.number_count = numbers.size() - first_number;
    event.first_token = first_token;
    event.token_count = tokens.size() - first_token;
  };
  adapt(batch.context);
  std::ranges::for_each(batch.events, adapt);
  batch.numbers = std::move(numbers);
  batch.tokens = std::move(tokens);
}

}  // namespace freshet
