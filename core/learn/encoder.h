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

    // Call it whenever the model may have grown, or another thread have changed it.
    void Forget() { ++era_; }

   private:
    friend class Encoder;

    static constexpr size_t kKnownPositions = 128;

    // What was found for the number at one position of an event. Events mostly have the same
    // fields, so this spares most searches.
    struct Known {
      uint64_t key;
      uint64_t era;    // It holds only while the pass's era is this.
      uint64_t knots;  // A bit for each of `knot` that is known; if any is, so are the other two.
      NumericStats* stats;
      std::byte* line;
      std::byte* knot[NumericCode::kKnots];
    };
    struct Absent {
      uint64_t key;
      Term* term;
      uint32_t field;  // As in Batch::Token.
    };

    const Batch* batch_ = nullptr;
    size_t token_count_ = 0, hinted_ = 0;
    std::vector<Slot> token_hints_;  // A ring, by place in the batch.
    std::vector<Known> known_ = std::vector<Known>(kKnownPositions);
    uint64_t era_ = 0;
    std::array<uint64_t, 2> marks_{};  // Of the tables, when the era began.

    // Of the present event.
    std::vector<Term> terms_;
    std::vector<Slot> unsettled_;
    std::vector<Absent> absent_;
    std::vector<Batch::Number> new_fields_;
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

  // How many deviations out a number of a known field lies.
  float Standardise(const Batch::Number& number) const {
    return field(fields_.Find(number.key)).stats.Standardise(number.value);
  }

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

  // Look and Acquire, less the admitting. `Self` is const for Look.
  template <typename Self>
  static std::span<const Term> Encode(Self& self, const Batch::Event& event, Pass& pass);
  template <typename Self>
  static void EncodeNumber(Self& self, const Batch::Number& number, Pass::Known& known, Term* terms,
                           Pass& pass);

  // Points the term at the key's weight and returns its slot, or else lists it as absent.
  Slot Search(const Pass::Absent& wanted, Pass& pass) const;

  void Admit(const Pass::Absent& absent, Pass& pass);
  Slot AdmitField(uint64_t key, FieldKind kind);

  SlotTable weights_, fields_;
  const size_t state_bytes_;
  Pages fresh_;
  Pages discarded_;  // Takes the step of a feature that was not admitted.
};

}  // namespace freshet
