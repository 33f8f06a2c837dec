#include "core/features/page.h"

#include <algorithm>
#include <iterator>

namespace freshet {

void LayOutPage(const Batch& page, Batch& examples) {
  examples.form = Batch::Form::kLaidOutPage;
  examples.fields = page.fields;
  examples.events = page.events;
  examples.segments = page.segments;
  examples.price_key = page.price_key;
  examples.numbers.clear();
  examples.tokens.clear();
  examples.widest_event = 0;
  for (Batch::Event& event : examples.events) {
    const size_t first_number = examples.numbers.size();
    const size_t first_token = examples.tokens.size();
    std::ranges::merge(page.NumbersOf(page.context), page.NumbersOf(event),
                       std::back_inserter(examples.numbers), {}, &Batch::Number::key,
                       &Batch::Number::key);
    std::ranges::merge(page.TokensOf(page.context), page.TokensOf(event),
                       std::back_inserter(examples.tokens), {}, &Batch::Token::key,
                       &Batch::Token::key);
    event.first_number = first_number;
    event.number_count = examples.numbers.size() - first_number;
    event.first_token = first_token;
    event.token_count = examples.tokens.size() - first_token;
    examples.widest_event =
        std::max<size_t>(examples.widest_event, event.number_count + event.token_count);
  }
}

}  // namespace freshet
