// How a Model is saved and restored: a series of sections, each holding the present value of some
// of its state, so that reading one twice does no harm.

#include <shared_mutex>

#include "core/learn/model.h"

namespace freshet {
namespace {

enum class Section : uint32_t {
  kSettings = 1,
  kWeights = 2,
  kFields = 3,
  kProgress = 4,  // Always the last.
  kBulk = 5,
  kDecisions = 6,
  kPositions = 7,
  kComparison = 8,
  kSearch = 9,
};

constexpr Section kTables[] = {Section::kWeights, Section::kFields};
constexpr int kTableCount = std::size(kTables);

void ReadBulk(StateReader& in, std::span<std::byte> bulk) {
  const auto offset = in.Get<uint64_t>();
  const std::string bytes = in.GetBytes();
  if (in.Expect(offset < bulk.size() && bytes.size() <= bulk.size() - offset, "the rule's state")) {
    std::memcpy(&bulk[offset], bytes.data(), bytes.size());
  }
}

}  // namespace

SlotTable& Model::table(int number) const {
  return number == 0 ? encoder_->weights() : encoder_->fields();
}

Model::Marks Model::CurrentMarks() const {
  const Rule::Bulk bulk = rule_->bulk_state();
  return {monitor_.events(), event_ids_.total(),       batch_ids_.total(),  bulk.revision,
          bulk.used,         position_bias_.results(), comparison_.events()};
}

void Model::WriteSettings(StateWriter& out) const {
  const auto size = static_cast<uint32_t>(config_.ByteSizeLong());
  out.Put(Section::kSettings);
  out.Put(size);
  config_.SerializeToArray(out.Extend(size), static_cast<int>(size));
}

absl::Status Model::ReadSettings(StateReader& in) {
  const auto size = in.Get<uint32_t>();
  const char* bytes = in.Take(size);
  v1::ModelConfig config;
  in.Expect(bytes != nullptr && config.ParseFromArray(bytes, static_cast<int>(size)), "the config");
  RETURN_IF_ERROR(in.status());
  if (const absl::Status status = Configure(config); !status.ok()) {
    return Error(absl::StatusCode::kDataLoss, "its config is not valid: {}", Message(status));
  }
  return absl::OkStatus();
}

void Model::WriteProgress(const Marks& since, StateWriter& out) const {
  const Rule::Bulk bulk = rule_->bulk_state();
  const uint64_t written = bulk.revision == since.bulk_revision ? since.bulk_used : 0;
  if (bulk.revision != 0 && written < bulk.used) {
    out.Put(Section::kBulk);
    out.Put(written);
    out.PutBytes(bulk.bytes.subspan(written, bulk.used - written));
  }
  if (position_bias_.results() != since.results) {
    out.Put(Section::kPositions);
    out.Put(position_bias_);
  }
  if (comparison_.events() > since.compared) {
    out.Put(Section::kComparison);
    comparison_.Write(since.compared, out);
  }
  out.Put(Section::kProgress);
  const std::span<const std::byte> shared = rule_->shared_state();
  std::memcpy(out.Extend(shared.size()), shared.data(), shared.size());
  out.Put(heaviest_weight_);
  monitor_.Write(since.events, out);
  event_ids_.Write(since.event_ids, out);
  batch_ids_.Write(since.batch_ids, out);
}

void Model::ReadProgress(StateReader& in) {
  const std::span<std::byte> shared = rule_->shared_state();
  if (const char* bytes = in.Take(shared.size())) std::memcpy(shared.data(), bytes, shared.size());
  in.Expect(rule_->IsSound(), "the rule's state");
  heaviest_weight_ = in.Get<double>();
  in.Expect(heaviest_weight_ >= 1 && IsSum(heaviest_weight_), "the heaviest weight");
  monitor_.Read(in);
  event_ids_.Read(in);
  batch_ids_.Read(in);
}

void Model::WriteChanges(StateWriter& out) {
  if (!std::exchange(settings_written_, true)) WriteSettings(out);
  for (int i = 0; i < kTableCount; ++i) {
    out.Put(kTables[i]);
    table(i).WriteChanges(out);
  }
  if (encoder_->search().changed()) {
    out.Put(Section::kSearch);
    encoder_->search().WriteChanges(out);
  }
  if (decisions_.changed()) {
    out.Put(Section::kDecisions);
    decisions_.WriteChanges(out);
  }
  WriteProgress(std::exchange(written_, CurrentMarks()), out);
}

Model::Copy Model::BeginCopy(StateWriter& out) const {
  WriteSettings(out);
  return {{table(0).BeginCopy(), table(1).BeginCopy()}, 0, 0};
}

bool Model::ContinueCopy(Copy& copy, StateWriter& out) const {
  out.Reserve(sizeof(Section) + SlotTable::kPieceBytes);
  const std::shared_lock lock(lock_);
  out.Put(kTables[copy.table]);
  copy.next = table(copy.table).WritePiece(copy.next, out);
  if (copy.next == kNoSlot) {
    copy.next = 0;
    ++copy.table;
  }
  return copy.table < kTableCount;
}

void Model::FinishCopy(const Copy& copy, StateWriter& out) const {
  for (int i = 0; i < kTableCount; ++i) {
    out.Put(kTables[i]);
    table(i).WriteChangedSince(copy.begun[i], out);
  }
  out.Put(Section::kSearch);
  encoder_->search().WriteAll(out);
  WriteProgress({}, out);
}

void Model::WriteForComparison(StateWriter& out) const {
  WriteSettings(out);
  FinishCopy({}, out);  // As though every slot had changed.
}

absl::StatusOr<std::unique_ptr<Model>> Model::Read(StateReader& in, MemoryBudget* budget) {
  std::unique_ptr<Model> model(new Model(budget));
  model->restoring_ = true;
  in.Expect(in.Get<Section>() == Section::kSettings, "the first section");
  RETURN_IF_ERROR(model->ReadSettings(in));
  RETURN_IF_ERROR(model->ReadSections(in, /*changes=*/false));
  return model;
}

absl::Status Model::ReadSections(StateReader& in, bool changes) {
  auto section = in.Get<Section>();
  if (section == Section::kSettings) {
    RETURN_IF_ERROR(ReadSettings(in));
    section = in.Get<Section>();
  }
  std::unique_lock lock(lock_);
  for (; in.status().ok(); section = in.Get<Section>()) {
    if (section == Section::kWeights || section == Section::kFields) {
      table(section == Section::kWeights ? 0 : 1).Read(in, changes);
    } else if (section == Section::kBulk) {
      ReadBulk(in, rule_->bulk_state().bytes);
    } else if (section == Section::kPositions) {
      position_bias_ = in.Get<PositionBias>();
    } else if (section == Section::kComparison) {
      comparison_.Read(in);
    } else if (section == Section::kSearch) {
      encoder_->search().Read(in);
    } else if (section == Section::kDecisions) {
      decisions_.Read(in);
    } else if (in.Expect(section == Section::kProgress, "a section's kind")) {
      ReadProgress(in);
      break;
    }
  }
  if (!restoring_) Settle(std::move(lock));
  return in.status();
}

void Model::FinishReading() { Settle(std::unique_lock(lock_)); }

// Makes what has been read usable, and lets readers in.
void Model::Settle(std::unique_lock<FairLock> lock) {
  size_t added[kTableCount];
  for (int i = 0; i < kTableCount; ++i) added[i] = table(i).FinishReading();
  version_ = monitor_.events();
  lock.unlock();

  charge_.Force(BytesBesideFeatures(0, 0, 0));
  PublishDecisions();
  written_ = CurrentMarks();
  if (std::exchange(restoring_, false)) return;
  // Growing now, for the next changes, keeps readers waiting less than growing then would.
  for (int i = 0; i < kTableCount; ++i) table(i).Grow(2 * added[i], lock_);
}

}  // namespace freshet
