#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/features/batch.h"
#include "core/features/numeric.h"
#include "core/learn/rule.h"
#include "core/learn/slot_table.h"

namespace freshet {

// Turns events into terms for a rule. It owns all that a model keeps per feature: a table of
// weights, and a table of fields with their kinds and statistics. Threading is as for SlotTable.
class Encoder {
 public:
  // Working memory for one pass, in order, over a batch. Reusing one avoids allocation.
  class Pass {
   public:
    void Start(const Batch& batch);

   private:
    friend class Encoder;

    // Where the number at one position of an event was last found. Events mostly have the same
    // fields, so this spares a search.
    struct NumberHints {
      Slot field, line, knots[NumericCode::kKnots];
    };
    struct Absent {
      uint64_t key;
      Term* term;
      uint32_t field;  // As in Batch::Token.
    };

    const Batch* batch_ = nullptr;
    size_t token_count_ = 0, hinted_ = 0;
    std::vector<Slot> token_hints_;  // A ring, by place in the batch.
    std::array<NumberHints, 128> number_hints_{};

    // Of the present event.
    std::vector<Term> terms_;
    std::vector<Slot> found_, field_slots_;
    std::vector<float> standardised_;
    std::vector<Absent> absent_;
  };

  Encoder(std::span<const std::byte> fresh_state, MemoryBudget* budget);

  // Whether all that is held now would fit in `bytes`.
  bool FitsIn(size_t bytes) const;
  void SetMemoryCap(size_t bytes);

  // Refuses a field that the model knows as the other kind.
  absl::Status CheckKind(const Batch::Field& field) const;

  // The event's terms, for reading only: unknown features point at a fresh state.
  std::span<const Term> Look(const Batch::Event& event, Pass& pass) const;

  // The same terms, for a step. It admits new features and counts the event's numbers.
  std::span<const Term> Acquire(const Batch::Event& event, Pass& pass);

  // As in SlotTable, for Acquire of this event.
  bool NeedsRoom(const Batch& batch, const Batch::Event& event) const;
  bool Grow(const Batch& batch, const Batch::Event& event, FairLock& readers);

  SlotTable& weights() { return weights_; }
  SlotTable& fields() { return fields_; }
  const SlotTable& weights() const { return weights_; }
  const SlotTable& fields() const { return fields_; }

 private:
  struct FieldState {
    uint64_t kind;  // A FieldKind.
    NumericStats stats;
  };

  FieldState& field(Slot slot) const { return *reinterpret_cast<FieldState*>(fields_.state(slot)); }
  size_t WeightCapacity(size_t bytes) const;
  static size_t FieldCapacity(size_t bytes);

  void ReadAhead(const Batch::Event& event, Pass& pass) const;

  void Standardise(std::span<const Batch::Number> numbers, Pass& pass) const;

  // Finds a weight whose hint was wrong, and adds it to `found` or to the pass's absent ones.
  std::byte* Search(const Pass::Absent& wanted, Slot& hint, Slot*& found, Pass& pass) const;

  void CountNumbers(std::span<const Batch::Number> numbers, Pass& pass);
  void Admit(const Pass::Absent& absent, Pass& pass);
  Slot AdmitField(uint64_t key, FieldKind kind);

  SlotTable weights_, fields_;
  const size_t state_bytes_;
  Pages fresh_;
  Pages discarded_;  // Takes the step of a feature that was not admitted.
};

}  // namespace freshet
