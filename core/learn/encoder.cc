#include "core/learn/encoder.h"

#include <bit>

#include "core/features/batch_builder.h"

namespace freshet {
namespace {

constexpr size_t kTermsPerNumber = 3;

// How many tokens ahead to fetch index entries, and then slots, so both arrive before they are
// used.
constexpr size_t kPrefetchAhead = 32;
constexpr size_t kHintAhead = 32;

// The fields' share of the memory cap.
constexpr size_t kFieldShare = 32;

// A number's line has its field's key, and its knots have keys that follow from that.
uint64_t KnotKey(uint64_t field_key, int32_t knot) {
  return field_key ^ (static_cast<uint64_t>(knot + 1024) * 0x9E3779B97F4A7C15);
}

size_t TermCount(const Batch::Event& event) {
  return kTermsPerNumber * event.number_count + event.token_count;
}

size_t MostFields(const Batch& batch, const Batch::Event& event) {
  return std::min<size_t>(batch.fields.size(), event.number_count + event.token_count);
}

template <typename T>
void AtLeast(size_t size, std::vector<T>& items) {
  if (items.size() < size) items.resize(size);
}

}  // namespace

void Encoder::Pass::Start(const Batch& batch) {
  batch_ = &batch;
  token_count_ =
      batch.events.empty() ? 0 : batch.events.back().first_token + batch.events.back().token_count;
  hinted_ = 0;
  AtLeast(std::bit_ceil(batch.widest_event + kHintAhead), token_hints_);
  AtLeast(kTermsPerNumber * batch.widest_event, terms_);
  AtLeast(kTermsPerNumber * batch.widest_event, found_);
  AtLeast(batch.widest_event, field_slots_);
  AtLeast(batch.widest_event, standardised_);
}

Encoder::Encoder(std::span<const std::byte> fresh_state, MemoryBudget* budget)
    : weights_(fresh_state.size(), budget),
      fields_(sizeof(FieldState), budget),
      state_bytes_(fresh_state.size()) {
  fresh_.Grow(state_bytes_);
  discarded_.Grow(state_bytes_);
  std::memcpy(fresh_.as<std::byte>(), fresh_state.data(), state_bytes_);
}

size_t Encoder::FieldCapacity(size_t bytes) {
  return static_cast<size_t>(static_cast<double>(bytes) / kFieldShare /
                             SlotTable::BytesPerSlot(sizeof(FieldState)));
}

size_t Encoder::WeightCapacity(size_t bytes) const {
  const size_t share = bytes - bytes / kFieldShare;
  return static_cast<size_t>(static_cast<double>(share) / SlotTable::BytesPerSlot(state_bytes_));
}

bool Encoder::FitsIn(size_t bytes) const {
  return weights_.size() <= WeightCapacity(bytes) && fields_.size() <= FieldCapacity(bytes);
}

void Encoder::SetMemoryCap(size_t bytes) {
  weights_.SetCapacity(WeightCapacity(bytes));
  fields_.SetCapacity(FieldCapacity(bytes));
}

absl::Status Encoder::CheckKind(const Batch::Field& sent) const {
  if (sent.declared || sent.kind == FieldKind::kUnknown) return absl::OkStatus();
  const Slot slot = fields_.Find(sent.key);
  if (slot == kNoSlot || field(slot).kind == static_cast<uint64_t>(sent.kind)) {
    return absl::OkStatus();
  }
  return KindChanged(sent.name, sent.kind);
}

bool Encoder::NeedsRoom(const Batch& batch, const Batch::Event& event) const {
  return weights_.NeedsRoom(TermCount(event)) || fields_.NeedsRoom(MostFields(batch, event));
}

bool Encoder::Grow(const Batch& batch, const Batch::Event& event, FairLock& readers) {
  const bool fields_fit = fields_.Grow(MostFields(batch, event), readers);
  return weights_.Grow(TermCount(event), readers) && fields_fit;
}

void Encoder::ReadAhead(const Batch::Event& event, Pass& pass) const {
  const SlotTable::Finder weights(weights_);
  const Batch::Token* tokens = pass.batch_->tokens.data();
  const size_t count = pass.token_count_;
  const size_t end = std::min(event.first_token + event.token_count + kHintAhead, count);
  Slot* const hints = pass.token_hints_.data();
  const size_t mask = pass.token_hints_.size() - 1;
  for (size_t i = pass.hinted_; i < end; ++i) {
    if (i + kPrefetchAhead < count) weights.Prefetch(tokens[i + kPrefetchAhead].key);
    hints[i & mask] = weights.Hint(tokens[i].key);
  }
  pass.hinted_ = end;
}

void Encoder::Standardise(std::span<const Batch::Number> numbers, Pass& pass) const {
  const SlotTable::Finder fields(fields_);
  for (size_t i = 0; i < numbers.size(); ++i) {
    Slot& hint = pass.number_hints_[i % pass.number_hints_.size()].field;
    if (!fields.IsAt(numbers[i].key, hint)) [[unlikely]] {
      hint = fields_.Find(numbers[i].key);
    }
    const Slot slot = pass.field_slots_[i] = hint;
    pass.standardised_[i] = slot == kNoSlot ? 0 : field(slot).stats.Standardise(numbers[i].value);
  }
}

[[gnu::noinline]] std::byte* Encoder::Search(const Pass::Absent& wanted, Slot& hint, Slot*& found,
                                             Pass& pass) const {
  hint = weights_.Find(wanted.key);
  if (hint != kNoSlot) return weights_.state(*found++ = hint);
  pass.absent_.push_back(wanted);
  return fresh_.as<std::byte>();
}

std::span<const Term> Encoder::Look(const Batch::Event& event, Pass& pass) const {
  const std::span<const Batch::Number> numbers = pass.batch_->NumbersOf(event);
  ReadAhead(event, pass);
  Standardise(numbers, pass);

  const SlotTable::Finder weights(weights_);
  Term* term = pass.terms_.data();
  Slot* found = pass.found_.data();
  pass.absent_.clear();
  const auto add = [&](uint64_t key, float x, const uint32_t& field, Slot& hint)
      __attribute__((always_inline)) {
    term->x = x;
    if (const Slot slot = hint; weights.IsAt(key, slot)) [[likely]] {
      term->state = weights.state(*found++ = slot);
    } else {
      Slot* next = found;  // So that `found` can stay in a register.
      term->state = Search({key, term, field}, hint, next, pass);
      found = next;
    }
    ++term;
  };
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t key = numbers[i].key;
    const NumericCode code(pass.standardised_[i]);
    Pass::NumberHints& hints = pass.number_hints_[i % pass.number_hints_.size()];
    Slot* const knot = hints.knots + NumericCode::kKnots / 2 + code.knot;
    add(key, code.line, Batch::Token::kSparse, hints.line);
    add(KnotKey(key, code.knot), 1 - code.above, Batch::Token::kSparse, knot[0]);
    add(KnotKey(key, code.knot + 1), code.above, Batch::Token::kSparse, knot[1]);
  }
  Slot* const hints = pass.token_hints_.data();
  const size_t mask = pass.token_hints_.size() - 1;
  size_t position = event.first_token;
  for (const Batch::Token& token : pass.batch_->TokensOf(event)) {
    add(token.key, token.x, token.field, hints[position++ & mask]);
  }
  return {pass.terms_.data(), term};
}

std::span<const Term> Encoder::Acquire(const Batch::Event& event, Pass& pass) {
  const std::span<const Term> terms = Look(event, pass);

  // Every known feature is marked as used before any new one is admitted, which may evict.
  weights_.StartEvent();
  weights_.Use({pass.found_.data(), terms.size() - pass.absent_.size()});
  CountNumbers(pass.batch_->NumbersOf(event), pass);
  for (const Pass::Absent& absent : pass.absent_) Admit(absent, pass);
  return terms;
}

void Encoder::CountNumbers(std::span<const Batch::Number> numbers, Pass& pass) {
  size_t known = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Slot slot = pass.field_slots_[i];
    if (slot == kNoSlot) continue;
    field(slot).stats.Add(numbers[i].value, pass.standardised_[i]);
    pass.found_[known++] = slot;
  }
  fields_.StartEvent();
  fields_.Use({pass.found_.data(), known});
  for (size_t i = 0; known < numbers.size() && i < numbers.size(); ++i) {
    if (pass.field_slots_[i] != kNoSlot) continue;
    const Slot slot = AdmitField(numbers[i].key, FieldKind::kNumber);
    if (slot != kNoSlot) field(slot).stats.Add(numbers[i].value, 0);
  }
}

void Encoder::Admit(const Pass::Absent& absent, Pass& pass) {
  const Slot slot = weights_.Admit(absent.key);
  std::byte* state = slot == kNoSlot ? discarded_.as<std::byte>() : weights_.state(slot);
  std::memcpy(state, fresh_.as<std::byte>(), state_bytes_);
  absent.term->state = state;

  // A category's field is kept only to notice a change of kind, so new values alone renew it.
  if (absent.field == Batch::Token::kSparse) return;
  const Batch::Field& sent = pass.batch_->fields[absent.field];
  if (sent.declared) return;
  if (const Slot known = fields_.Find(sent.key); known != kNoSlot) {
    fields_.Use({&known, 1});
  } else {
    AdmitField(sent.key, FieldKind::kCategory);
  }
}

Slot Encoder::AdmitField(uint64_t key, FieldKind kind) {
  const Slot slot = fields_.Admit(key);
  if (slot != kNoSlot) field(slot) = {static_cast<uint64_t>(kind), {}};
  return slot;
}

}  // namespace freshet
