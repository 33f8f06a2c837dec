#include "core/fit/dataset.h"

#include <absl/container/flat_hash_map.h>

#include "core/fit/random.h"

namespace freshet::fit {
namespace {

constexpr uint64_t kNoMemoryCap = 1'000'000'000'000;
constexpr size_t kMostRows = INT32_MAX;

// What a slot of the borrowed encoder holds in place of a weight: its column plus 1, or 0 until
// some row has a non-zero there.
uint32_t& ColumnEnd(std::byte* state) { return *reinterpret_cast<uint32_t*>(state); }

}  // namespace

std::vector<Row> Dataset::Rows() const {
  std::vector<Row> rows;
  rows.reserve(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].weight > 0) rows.push_back({matrix[i], targets[i].weight, targets[i].label});
  }
  return rows;
}

absl::StatusOr<std::unique_ptr<DatasetBuilder>> DatasetBuilder::Create(
    const v1::ModelConfig& features, bool intercept, Group& group) {
  v1::ModelConfig config = features;
  config.set_rule("sgd");  // Its states are the smallest.
  config.set_max_memory_bytes(kNoMemoryCap);
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Model::Create(config));
  return std::unique_ptr<DatasetBuilder>(new DatasetBuilder(std::move(model), intercept, group));
}

DatasetBuilder::DatasetBuilder(std::unique_ptr<Model> model, bool intercept, Group& group)
    : model_(std::move(model)), group_(group), columns_(intercept ? 1 : 0) {
  model_->Prepare([&](Encoder& encoder, Rule&) { encoder_ = &encoder; });
  data_.intercept = intercept;
}

absl::Status DatasetBuilder::CheckKinds(const Batch& batch) const {
  for (const Batch::Field& field : batch.fields) {
    if (field.first_event < batch.size()) RETURN_IF_ERROR(encoder_->CheckKind(field));
  }
  return absl::OkStatus();
}

std::span<const Term> DatasetBuilder::Acquire(const Batch& batch, const Batch::Event& event) {
  if (encoder_->NeedsRoom(batch, event)) {
    encoder_->Grow(batch, event, no_readers_);
    pass_.Forget();
  }
  return encoder_->Acquire(event, pass_);
}

// The event's terms under the final statistics, which may reach a knot that is not yet known.
std::span<const Term> DatasetBuilder::Look(const Batch& batch, const Batch::Event& event) {
  const std::span<const Term> terms = encoder_->Look(event, pass_);
  const auto unknown = [&](const Term& term) { return encoder_->IsUnknown(term); };
  if (std::ranges::none_of(terms, unknown)) return terms;

  SlotTable& fields = encoder_->fields();
  std::vector<std::pair<Slot, std::vector<std::byte>>> statistics;
  for (const Batch::Number& number : batch.NumbersOf(event)) {
    const Slot slot = fields.Find(number.key);
    const std::byte* state = fields.state(slot);
    statistics.emplace_back(slot, std::vector(state, state + fields.state_bytes()));
  }
  Acquire(batch, event);
  for (const auto& [slot, state] : statistics) std::ranges::copy(state, fields.state(slot));
  return encoder_->Look(event, pass_);
}

// Counts the batch's numbers in their statistics.
absl::Status DatasetBuilder::Survey(const Batch& batch) {
  RETURN_IF_ERROR(CheckKinds(batch));
  pass_.Start(batch);
  for (const Batch::Event& event : batch.events) {
    if (event.weight > 0) Acquire(batch, event);
  }
  return absl::OkStatus();
}

// For the newest column, given the place of its term among the event's.
void DatasetBuilder::NoteOrigin(const Batch& batch, const Batch::Event& event, size_t term) {
  constexpr size_t kTermsPerNumber = Encoder::kTermsPerNumber;
  const size_t own_terms = kTermsPerNumber * event.number_count + event.token_count;
  if (term >= own_terms) {
    Dataset::Origin cross;
    for (const Crosser::Factor* factor : pass_.crosses()[term - own_terms].factors) {
      if (factor != nullptr) cross.factors.push_back(factor->key);
    }
    origins_.emplace_back(columns_ - 1, std::move(cross));
    return;
  }
  const size_t role = term % kTermsPerNumber;
  if (term >= kTermsPerNumber * event.number_count || role == 0) return;
  const Batch::Number& number = batch.NumbersOf(event)[term / kTermsPerNumber];
  const double knot = NumericCode(encoder_->Standardise(number)).knot + role - 1;
  const double from_middle = knot - NumericCode(0).knot;
  const double z = std::copysign(std::exp2(std::abs(from_middle) / 2) - 1, from_middle);
  origins_.push_back({columns_ - 1, {{number.key}, z}});
}

void DatasetBuilder::Append(const Batch& batch, const Batch::Event& event,
                            std::span<const Term> terms) {
  entries_.resize(terms.size() + 1);
  Entry* entry = entries_.data();
  if (data_.intercept) *entry++ = {0, 1};
  for (const Term& term : terms) {
    if (term.x == 0) continue;
    uint32_t& column_end = ColumnEnd(term.state);
    if (column_end == 0) {
      column_end = ++columns_;
      NoteOrigin(batch, event, &term - terms.data());
    }
    *entry++ = {column_end - 1, term.x};
  }
  data_.matrix.Append({entries_.data(), entry});
  data_.targets.push_back({event.weight, event.label});
}

absl::Status DatasetBuilder::Add(Batch& batch) {
  if (batch.size() == 0) return absl::OkStatus();
  if (batch.first_index + batch.size() > kMostRows) {
    return InvalidArgument("there are over {} rows; use more ranks of freshet-mpi", kMostRows);
  }
  for (Batch::Event& event : batch.events) {
    if (event.id == 0 || ids_.insert(event.id).second) continue;
    event.weight = 0;
    ++data_.duplicates;
  }
  const Batch::Event& last = batch.events.back();
  const size_t numbers = last.first_number + last.number_count;
  const bool final = numbers == 0 && !Crosser::Needed(batch, *encoder_->spec()) &&
                     (group_.rank() == 0 || batch.fields.empty());
  if (final && held_.empty()) {
    RETURN_IF_ERROR(CheckKinds(batch));
    pass_.Start(batch);
    for (const Batch::Event& event : batch.events) {
      Append(batch, event, event.weight > 0 ? Acquire(batch, event) : std::span<const Term>());
    }
    return absl::OkStatus();
  }
  batch.numbers.resize(numbers);
  batch.tokens.resize(last.first_token + last.token_count);
  held_.push_back(batch);
  return group_.rank() == 0 ? Survey(batch) : absl::OkStatus();
}

// The statistics depend on the order of the values, so each member goes on from the one before.
absl::Status DatasetBuilder::SurveyInTurn() {
  absl::Status status;
  for (int turn = 0; turn < group_.size(); ++turn) {
    if (turn == group_.rank()) {
      for (size_t i = 0; turn > 0 && i < held_.size() && status.ok(); ++i) {
        status = Survey(held_[i]);
      }
      data_.fields = SaveSlots(encoder_->fields());
    }
    group_.Broadcast(data_.fields, turn);
    RestoreSlots(data_.fields, encoder_->fields());
  }
  return group_.Agree(status);
}

// Numbers the columns as one reader of the whole file would have.
void DatasetBuilder::AgreeOnColumns() {
  const std::vector<uint64_t> own = std::exchange(data_.keys, {});
  absl::flat_hash_map<uint64_t, uint32_t> columns;
  for (int from = 0; from < group_.size(); ++from) {
    std::string bytes(reinterpret_cast<const char*>(own.data()), own.size() * sizeof own[0]);
    group_.Broadcast(bytes, from);
    for (size_t at = 0; at < bytes.size(); at += sizeof own[0]) {
      uint64_t key = 0;
      std::memcpy(&key, &bytes[at], sizeof key);
      if (columns.try_emplace(key, columns.size()).second) data_.keys.push_back(key);
    }
  }
  std::vector<uint32_t> renumbered(own.size());
  std::ranges::transform(own, renumbered.begin(), [&](uint64_t key) { return columns[key]; });
  data_.matrix.Renumber(renumbered);
}

absl::StatusOr<Dataset> DatasetBuilder::Finish() {
  RETURN_IF_ERROR(SurveyInTurn());
  for (; !held_.empty(); held_.pop_front()) {
    const Batch& batch = held_.front();
    pass_.Start(batch);
    for (const Batch::Event& event : batch.events) {
      Append(batch, event, event.weight > 0 ? Look(batch, event) : std::span<const Term>());
    }
  }
  const SlotTable& weights = encoder_->weights();
  data_.keys.resize(columns_);
  for (Slot slot = 0; slot < weights.size(); ++slot) {
    const uint32_t column_end = ColumnEnd(weights.state(slot));
    if (column_end > 0) data_.keys[column_end - 1] = weights.key(slot);
  }
  for (auto& [column, origin] : origins_) data_.origins[data_.keys[column]] = std::move(origin);
  if (group_.size() > 1) AgreeOnColumns();
  return std::move(data_);
}

std::byte* StateFor(uint64_t key, SlotTable& table) {
  Slot slot = table.Find(key);
  if (slot == kNoSlot) {
    FairLock no_readers;
    table.Grow(1, no_readers);
    slot = table.Admit(key);
  }
  return slot == kNoSlot ? nullptr : table.state(slot);
}

std::string SaveSlots(const SlotTable& table) {
  std::string bytes;
  for (Slot slot = 0; slot < table.size(); ++slot) {
    const uint64_t key = table.key(slot);
    bytes.append(reinterpret_cast<const char*>(&key), sizeof key);
    bytes.append(reinterpret_cast<const char*>(table.state(slot)), table.state_bytes());
  }
  return bytes;
}

void RestoreSlots(std::string_view bytes, SlotTable& table) {
  uint64_t key = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof key + table.state_bytes()) {
    std::memcpy(&key, &bytes[at], sizeof key);
    if (std::byte* state = StateFor(key, table)) {
      std::memcpy(state, &bytes[at + sizeof key], table.state_bytes());
    }
  }
}

std::pair<std::vector<Row>, std::vector<Row>> HoldOut(const Problem& all, double share,
                                                      uint64_t seed) {
  std::vector<double> counts(all.group->size());
  counts[all.group->rank()] = static_cast<double>(all.rows.size());
  all.group->Add(counts);
  uint64_t place = Random(seed).Next();
  for (int rank = 0; rank < all.group->rank(); ++rank) place += static_cast<uint64_t>(counts[rank]);

  std::vector<Row> kept;
  std::vector<Row> held_out;
  kept.reserve(all.rows.size());
  for (const Row& row : all.rows) {
    (Random(place++).Uniform() < share ? held_out : kept).push_back(row);
  }
  return {std::move(kept), std::move(held_out)};
}

}  // namespace freshet::fit
