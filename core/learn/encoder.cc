#include "core/learn/encoder.h"

#include "core/base/flatten.h"
#include "core/base/hash.h"
#include "core/features/batch_builder.h"

namespace freshet {
namespace {

// The fields' share of the memory cap: a 32nd, or up to an eighth of a small one.
size_t BytesForFields(size_t bytes) { return std::clamp<size_t>(2 << 20, bytes / 32, bytes / 8); }

// A number's line has its field's key, and its knots have keys that follow from that.
uint64_t KnotKey(uint64_t field_key, uint64_t knot) {
  return field_key ^ ((knot + 1) * kGoldenRatio);
}

void SetInputs(const NumericCode& code, Term* terms) {
  terms[0].x = code.line;
  terms[1].x = 1 - code.above;
  terms[2].x = code.above;
}

template <typename T>
void AtLeast(size_t size, std::vector<T>& items) {
  if (items.size() < size) items.resize(size);
}

}  // namespace

void Encoder::Pass::Start(const Batch& batch, const std::optional<Arrangement>& arrangement) {
  batch_ = &batch;
  lookahead_.Start(batch);
  crosser_started_ = false;
  found_reader_.Forget();
  trial_reader_.Forget();
  crosses_.clear();
  crosses_.reserve(Crosser::kMaxFound);
  found_.reserve(Crosser::kMaxFound);
  new_crosses_.clear();
  AtLeast(kTermsPerNumber * batch.widest_event + Crosser::kMaxFound + 1, terms_);
  AtLeast(batch.widest_event, unsettled_);
  if (std::exchange(arrangement_, arrangement) != arrangement || !arrangement.has_value()) Forget();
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
  return static_cast<size_t>(static_cast<double>(BytesForFields(bytes)) /
                             SlotTable::BytesPerSlot(sizeof(FieldState)));
}

size_t Encoder::WeightCapacity(size_t bytes) const {
  const size_t share = bytes - BytesForFields(bytes);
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
  if (sent.traits.categorical || sent.kind == FieldKind::kUnknown) return absl::OkStatus();
  const FieldKind known = KindOf(sent.key);
  if (known == FieldKind::kUnknown || known == sent.kind) return absl::OkStatus();
  return KindChanged(sent.name, sent.kind);
}

FieldKind Encoder::KindOf(uint64_t field_key) const {
  const Slot slot = fields_.Find(field_key);
  return slot == kNoSlot ? FieldKind::kUnknown : static_cast<FieldKind>(field(slot).kind);
}

size_t Encoder::MostTerms(const Batch& batch, const Batch::Event& event) const {
  return kTermsPerNumber * event.number_count + event.token_count +
         Crosser::MostCrosses(batch, *spec_, event) + search_.found().size();
}

size_t Encoder::MostFields(const Batch& batch, const Batch::Event& event) const {
  // In a pricing model each name may stand for two numbers.
  return std::min<size_t>(batch.fields.size() * (batch.price_key != 0 ? 2 : 1),
                          event.number_count + event.token_count) +
         Crosser::MostCrosses(batch, *spec_, event);
}

bool Encoder::NeedsRoom(const Batch& batch, const Batch::Event& event) const {
  return weights_.NeedsRoom(MostTerms(batch, event)) || fields_.NeedsRoom(MostFields(batch, event));
}

bool Encoder::Grow(const Batch& batch, const Batch::Event& event, FairLock& readers) {
  const bool fields_fit = fields_.Grow(MostFields(batch, event), readers);
  return weights_.Grow(MostTerms(batch, event), readers) && fields_fit;
}

inline void Encoder::ReadAhead(const Batch::Event& event, Pass& pass) const {
  if (!pass.found_.empty()) {
    const SlotTable::Finder weights(weights_);
    for (const Crosser::Cross& cross : pass.crosses_) weights.Hint(cross.key);
  }
  // The batch was probably written by another core.
  constexpr size_t kAhead = 64;
  const std::vector<Batch::Number>& numbers = pass.batch_->numbers;
  const size_t first = event.first_number + kAhead;
  for (size_t i = first; i < std::min(first + event.number_count, numbers.size()); i += 4) {
    PrefetchLine(&numbers[i]);
  }
}

FRESHET_FLATTEN [[gnu::noinline]] Slot Encoder::Search(const Pass::Absent& wanted,
                                                       Pass& pass) const {
  const Slot slot = weights_.Find(wanted.key);
  wanted.term->state = slot != kNoSlot ? weights_.state(slot) : fresh_.as<std::byte>();
  if (slot == kNoSlot) pass.absent_.push_back(wanted);
  return slot;
}

// The long way, which notes in `known` whatever will need no searching or marking next time.
template <typename Self>
[[gnu::noinline]] void Encoder::EncodeNumber(Self& self, const Batch::Number& number,
                                             Pass::Known& known, Term* terms, Pass& pass) {
  constexpr bool kLearning = !std::is_const_v<Self>;
  bool lasting = true;
  const auto use = [&](auto& table, Slot slot) {
    lasting &= slot != kNoSlot;
    if constexpr (kLearning) {
      if (slot == kNoSlot) return;
      table.Use({&slot, 1});
      lasting &= SlotTable::Finder(table).At(slot).IsSettled(table.settled_mark());
    }
  };
  const Slot field = self.fields_.Find(number.key);
  use(self.fields_, field);
  NumericStats* const stats = field == kNoSlot ? nullptr : &self.field(field).stats;
  const float z = stats == nullptr ? 0 : stats->Standardise(number.value);
  if (kLearning && stats != nullptr) stats->Add(number.value, z);
  if (kLearning && stats == nullptr) pass.new_fields_.push_back(number);

  const NumericCode code(z);
  SetInputs(code, terms);
  const uint64_t keys[] = {number.key, KnotKey(number.key, code.knot),
                           KnotKey(number.key, code.knot + 1)};
  for (size_t i = 0; i < kTermsPerNumber; ++i) {
    use(self.weights_, self.Search({keys[i], terms + i, Batch::Token::kSparse}, pass));
  }
  if (!lasting) return;
  if (known.key != number.key || known.era != pass.era_) known.knots = 0;
  known.key = number.key;
  known.era = pass.era_;
  known.knots |= uint64_t{3} << code.knot;
  known.stats = stats;
  known.line = terms[0].state;
  known.knot[code.knot] = terms[1].state;
  known.knot[code.knot + 1] = terms[2].state;
}

template <typename Self>
std::span<const Term> Encoder::EncodeValues(Self& self, const Batch::Event& event, Pass& pass) {
  constexpr bool kLearning = !std::is_const_v<Self>;
  const Slot* guess = pass.lookahead_.GuessesOf(event, self.weights_);
  self.ReadAhead(event, pass);
  pass.absent_.clear();
  Term* term = pass.terms_.data();

  const uint64_t era = pass.era_;
  size_t position = 0;
  for (const Batch::Number& number : pass.batch_->NumbersOf(event)) {
    Term* const terms = std::exchange(term, term + kTermsPerNumber);
    Pass::Known& known = pass.known_[position++ % Pass::kKnownPositions];
    if (known.key == number.key && known.era == era) [[likely]] {
      const float z = known.stats->Standardise(number.value);
      if (const NumericCode code(z); (known.knots >> code.knot & 3) == 3) [[likely]] {
        SetInputs(code, terms);
        terms[0].state = known.line;
        terms[1].state = known.knot[code.knot];
        terms[2].state = known.knot[code.knot + 1];
        if constexpr (kLearning) known.stats->Add(number.value, z);
        continue;
      }
    }
    EncodeNumber(self, number, known, terms, pass);
  }

  const uint64_t settled = kLearning ? self.weights_.settled_mark() : 0;
  const SlotTable::Finder weights(self.weights_);
  Slot* unsettled = pass.unsettled_.data();
  for (const Batch::Token& token : pass.batch_->TokensOf(event)) {
    Term& added = *term++;
    added.x = token.x;
    SlotTable::Finder::Place place = weights.Near(*guess++);
    if (!place.Holds(token.key)) [[unlikely]] {
      const Slot slot = self.Search({token.key, &added, token.field}, pass);
      if (slot == kNoSlot) continue;
      place = weights.At(slot);
    }
    added.state = place.state();
    if constexpr (kLearning) {
      *unsettled = place.slot();
      unsettled += place.IsSettled(settled) ? 0 : 1;
    }
  }
  if constexpr (kLearning) self.weights_.Use({pass.unsettled_.data(), unsettled});
  return {pass.terms_.data(), term};
}

template <typename Self>
std::span<const Term> Encoder::Encode(Self& self, const Batch::Event& event, Pass& pass) {
  const Batch& batch = *pass.batch_;
  // Crosses come before the event's numbers are counted, so a step sees what a prediction would.
  pass.crosses_.clear();
  pass.found_.clear();
  if (Crosser::Needed(batch, *self.spec_)) [[unlikely]] {  // Before anything points into the terms.
    AtLeast(kTermsPerNumber * batch.widest_event + Crosser::kMaxCrosses + 1, pass.terms_);
    self.ListCrosses(event, pass);
  }
  if (self.search_.found().size() > 0) self.ListFound(event, pass.crosses_, pass);
  Term* end = pass.terms_.data() + EncodeValues(self, event, pass).size();
  if (!pass.crosses_.empty()) end = self.EncodeCrosses(end, pass);
  if (batch.price_key != 0) *end++ = {nullptr, event.log_price};
  return {pass.terms_.data(), end};
}

Term Encoder::LookKey(uint64_t key, float x) const {
  const Slot slot = weights_.Find(key);
  return {slot != kNoSlot ? weights_.state(slot) : fresh_.as<std::byte>(), x};
}

std::array<Term, Encoder::kTermsPerNumber> Encoder::LookNumber(uint64_t field_key, float z) const {
  const NumericCode code(z);
  std::array terms = {LookKey(field_key, 0), LookKey(KnotKey(field_key, code.knot), 0),
                      LookKey(KnotKey(field_key, code.knot + 1), 0)};
  SetInputs(code, terms.data());
  return terms;
}

std::span<const Term> Encoder::LookAlone(const Batch::Event& event, Pass& pass) const {
  return EncodeValues(*this, event, pass);
}

std::span<const Term> Encoder::Look(const Batch::Event& event, Pass& pass) const {
  pass.HoldFor(0, 0);  // What one mode knows is no use to the other.
  return Encode(*this, event, pass);
}

std::span<const Term> Encoder::Acquire(const Batch::Event& event, Pass& pass) {
  weights_.StartEvent();
  fields_.StartEvent();
  pass.HoldFor(weights_.settled_mark(), fields_.settled_mark());

  // Every known feature is marked as used before any new one is admitted, which may evict.
  pass.new_fields_.clear();
  const std::span<const Term> terms = Encode(*this, event, pass);
  for (const Batch::Number& number : pass.new_fields_) {
    const Slot slot = AdmitField(number.key, FieldKind::kNumber);
    if (slot != kNoSlot) field(slot).stats.Add(number.value, 0);
  }
  for (const Pass::Absent& absent : pass.absent_) Admit(absent, pass);
  if (!pass.new_crosses_.empty()) AdmitCrosses(pass);
  return terms;
}

void Encoder::Admit(const Pass::Absent& absent, Pass& pass) {
  const Slot slot = weights_.Admit(absent.key);
  std::byte* state = slot == kNoSlot ? discarded_.as<std::byte>() : weights_.state(slot);
  std::memcpy(state, fresh_.as<std::byte>(), state_bytes_);
  absent.term->state = state;

  // A category's field is kept only to notice a change of kind, so new values alone renew it.
  if (absent.field == Batch::Token::kSparse) return;
  const Batch::Field& sent = pass.batch_->fields[absent.field];
  if (sent.traits.categorical) return;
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
