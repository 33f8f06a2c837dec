#include "core/learn/crosser.h"

#include <algorithm>
#include <tuple>

#include "core/base/flatten.h"

namespace freshet {
namespace {

constexpr uint64_t kContextMultiplier = 0xD6E8FEB86659FD93, kPairMultiplier = 0xE7037ED1A0B428DB;
constexpr uint64_t kNamedSeed = 0xA0761D6478BD642F;

[[gnu::noinline]] void KeepFairly(std::vector<Crosser::Factor>& factors, size_t most) {
  std::ranges::sort(factors, {}, [](const auto& f) { return std::tie(f.field_key, f.key); });
  for (size_t i = 1; i < factors.size(); ++i) {
    if (factors[i].field_key == factors[i - 1].field_key) factors[i].turn = factors[i - 1].turn + 1;
  }
  std::ranges::sort(factors, {}, [](const auto& f) { return std::tie(f.turn, f.field_key); });
  factors.resize(most);
}

}  // namespace

size_t Crosser::MostCrosses(const Batch& batch, const FeatureSpec& spec,
                            const Batch::Event& event) {
  if (!Needed(batch, spec)) return 0;
  const size_t values = event.number_count + event.token_count;
  return std::min(values * values / 4, kMaxContextValues * kMaxItemValues) +
         spec.crosses().size() * kMaxPerNamedCross;
}

void Crosser::Start(const Batch& batch, std::shared_ptr<const FeatureSpec> spec) {
  batch_ = &batch;
  spec_ = std::move(spec);
  roles_.clear();
  number_roles_.clear();
  for (const Batch::Field& field : batch.fields) {
    const FeatureSpec::Traits traits = spec_->TraitsOf(field.key);
    const bool context = batch.form == Batch::Form::kEvents ? traits.context : field.shared;
    roles_.push_back({context, !context && !field.traits.text, traits.crossed});
    if (field.kind == FieldKind::kNumber && (context || traits.crossed)) {
      number_roles_[field.key] = roles_.back();
    }
  }
  context_kept_ = named_kept_ = 0;
}

// Here and below, items are filled where they lie. Copying one that has just been built stalls.
[[gnu::always_inline]] inline void Crosser::Add(Role role, uint64_t key, uint64_t field_key,
                                                float x) {
  const auto add = [&](std::vector<Factor>& factors) {
    Factor& factor = factors.emplace_back();
    factor.key = key;
    factor.field_key = field_key;
    factor.x = x;
  };
  if (role.item) add(items_);
  if (role.context) add(context_);
  if (role.named) add(named_);
}

FRESHET_FLATTEN void Crosser::Gather(const Batch::Event& event, std::span<const float> numbers) {
  context_.resize(context_kept_);
  named_.resize(named_kept_);
  items_.clear();
  const float* x = numbers.data();
  for (const Batch::Number& number : batch_->NumbersOf(event)) {
    Role role;
    if (!number_roles_.empty()) {
      if (const auto found = number_roles_.find(number.key); found != number_roles_.end()) {
        role = found->second;
      }
    }
    Add(role, number.key, number.key, *x++);
  }
  for (const Batch::Token& token : batch_->TokensOf(event)) {
    if (token.field == Batch::Token::kSparse) continue;
    Add(roles_[token.field], token.key, batch_->fields[token.field].key, token.x);
  }
  if (context_.size() > kMaxContextValues) KeepFairly(context_, kMaxContextValues);
  if (items_.size() > kMaxItemValues) KeepFairly(items_, kMaxItemValues);
  if (&event == &batch_->context) {
    context_kept_ = context_.size();
    named_kept_ = named_.size();
  }
}

FRESHET_FLATTEN void Crosser::CrossWithContext(const Factor& item, float x,
                                               std::vector<Cross>& crosses) const {
  for (const Factor& context : context_) {
    Cross& cross = crosses.emplace_back();
    cross.key = context.key * kContextMultiplier + item.key;
    cross.pair = (context.field_key * kPairMultiplier + item.field_key) | 1;
    cross.x = context.x * x;
    cross.factors[0] = &context;
    cross.factors[1] = &item;
  }
}

void Crosser::CrossNamed(std::vector<Cross>& crosses) {
  if (named_.empty()) return;
  named_by_field_ = named_;
  std::ranges::sort(named_by_field_, {},
                    [](const auto& f) { return std::tie(f.field_key, f.key); });
  for (const FeatureSpec::Cross& fields : spec_->crosses()) {
    const auto present = [&](uint64_t field) {
      return std::ranges::binary_search(named_by_field_, field, {}, &Factor::field_key);
    };
    if (!std::ranges::all_of(fields, present)) continue;
    Multiply(fields, 0, {kNamedSeed, 0, 1, {}}, crosses.size() + kMaxPerNamedCross, crosses);
  }
}

// Keys add up, so "a*b" and "b*a" are one cross.
void Crosser::Multiply(std::span<const uint64_t> fields, size_t depth, Cross cross, size_t end,
                       std::vector<Cross>& crosses) const {
  if (depth == fields.size()) return crosses.push_back(cross);
  const auto first =
      std::ranges::lower_bound(named_by_field_, fields[depth], {}, &Factor::field_key);
  const auto last =
      std::ranges::upper_bound(named_by_field_, fields[depth], {}, &Factor::field_key);
  for (const Factor& factor : std::span(first, last)) {
    if (crosses.size() == end) return;
    cross.factors[depth] = &factor;
    Multiply(fields, depth + 1, {cross.key + factor.key, 0, cross.x * factor.x, cross.factors}, end,
             crosses);
  }
}

}  // namespace freshet
