#include "core/learn/encoder.h"

#include <bit>

#include "core/features/batch_builder.h"

namespace freshet {
namespace {

constexpr size_t kTermsPerNumber = 3;

// How many tokens ahead to fetch index entries, and then slots, so both arrive before they are
// used.
constexpr size_t kPrefetchAhead = 96;
constexpr size_t kHintAhead = 48;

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
  prefetched_ = hinted_ = 0;
  AtLeast(std::bit_ceil(batch.widest_event + kHintAhead), hints_);
  AtLeast(kTermsPerNumber * batch.widest_event, terms_);
  AtLeast(kTermsPerNumber * batch.widest_event, absent_);
  AtLeast(batch.widest_event, numbers_);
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
  const Batch::Token* tokens = pass.batch_->tokens.data();
  const size_t end = event.first_token + event.token_count;
  const size_t prefetch_end = std::min(end + kPrefetchAhead, pass.token_count_);
  const size_t hint_end = std::min(end + kHintAhead, pass.token_count_);
  for (size_t i = pass.prefetched_; i < prefetch_end; ++i) weights_.Prefetch(tokens[i].key);
  for (size_t i = pass.hinted_; i < hint_end; ++i) pass.hint(i) = weights_.Hint(tokens[i].key);
  pass.prefetched_ = prefetch_end;
  pass.hinted_ = hint_end;
}

template <typename Found, typename Absent>
[[gnu::always_inline]] inline std::span<const Term> Encoder::Encode(const Batch::Event& event,
                                                                    Pass& pass, Found found,
                                                                    Absent absent) const {
  ReadAhead(event, pass);
  Term* const terms = pass.terms_.data();
  uint32_t count = 0;
  const auto add = [&](Slot slot, uint64_t key, float x, uint32_t field) {
    if (slot != kNoSlot) [[likely]] {
      found(slot);
      terms[count++] = {weights_.state(slot), x};
    } else {
      absent(key, count, field);
      terms[count++] = {fresh_.as<std::byte>(), x};
    }
  };

  Pass::NumberState* state = pass.numbers_.data();
  for (const Batch::Number& number : pass.batch_->NumbersOf(event)) {
    const Slot slot = fields_.Find(number.key);
    *state++ = {slot, slot == kNoSlot ? 0 : field(slot).stats.Standardise(number.value)};
  }
  state = pass.numbers_.data();
  for (const Batch::Number& number : pass.batch_->NumbersOf(event)) {
    const NumericCode code((state++)->z);
    const uint64_t below = KnotKey(number.key, code.knot);
    const uint64_t above = KnotKey(number.key, code.knot + 1);
    add(weights_.Find(number.key), number.key, code.line, Batch::Token::kSparse);
    add(weights_.Find(below), below, 1 - code.above, Batch::Token::kSparse);
    add(weights_.Find(above), above, code.above, Batch::Token::kSparse);
  }
  size_t position = event.first_token;
  for (const Batch::Token& token : pass.batch_->TokensOf(event)) {
    add(weights_.Find(token.key, pass.hint(position++)), token.key, token.x, token.field);
  }
  return {terms, count};
}

std::span<const Term> Encoder::Look(const Batch::Event& event, Pass& pass) const {
  return Encode(
      event, pass, [](Slot) {}, [](uint64_t, uint32_t, uint32_t) {});
}

[[gnu::flatten]] std::span<const Term> Encoder::Acquire(const Batch::Event& event, Pass& pass) {
  weights_.StartEvent();
  fields_.StartEvent();

  // Every known feature is marked as used before any new one is admitted, which may evict.
  size_t absent_count = 0;
  const std::span<const Term> terms = Encode(
      event, pass, [&](Slot slot) { weights_.Use(slot); },
      [&](uint64_t key, uint32_t term, uint32_t field) {
        pass.absent_[absent_count++] = {key, term, field};
      });
  CountNumbers(event, pass);
  for (size_t i = 0; i < absent_count; ++i) Admit(pass.absent_[i], pass);
  return terms;
}

void Encoder::CountNumbers(const Batch::Event& event, const Pass& pass) {
  const std::span<const Batch::Number> numbers = pass.batch_->NumbersOf(event);
  bool all_known = true;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const auto [slot, z] = pass.numbers_[i];
    if (slot == kNoSlot) {
      all_known = false;
      continue;
    }
    fields_.Use(slot);
    field(slot).stats.Add(numbers[i].value, z);
  }
  for (size_t i = 0; i < numbers.size() && !all_known; ++i) {
    if (pass.numbers_[i].field != kNoSlot) continue;
    const Slot slot = AdmitField(numbers[i].key, FieldKind::kNumber);
    if (slot != kNoSlot) field(slot).stats.Add(numbers[i].value, 0);
  }
}

void Encoder::Admit(const Pass::Absent& absent, Pass& pass) {
  const Slot slot = weights_.Admit(absent.key);
  std::byte* state = slot == kNoSlot ? discarded_.as<std::byte>() : weights_.state(slot);
  std::memcpy(state, fresh_.as<std::byte>(), state_bytes_);
  pass.terms_[absent.term].state = state;

  // A category's field is kept only to notice a change of kind, so new values alone renew it.
  if (absent.field == Batch::Token::kSparse) return;
  const Batch::Field& sent = pass.batch_->fields[absent.field];
  if (sent.declared) return;
  if (const Slot known = fields_.Find(sent.key); known != kNoSlot) {
    fields_.Use(known);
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
