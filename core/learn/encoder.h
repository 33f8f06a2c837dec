#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/features/batch.h"
#include "core/features/numeric.h"
#include "core/learn/cross_search.h"
#include "core/learn/crosser.h"
#include "core/learn/lookahead.h"
#include "core/learn/rule.h"
#include "core/learn/slot_table.h"

namespace freshet {

// Turns events into terms for a rule. It owns all that a model keeps per feature: a table of
// weights, a table of fields with their kinds and statistics, and the crosses that it has found.
// Threading is as for SlotTable.
class Encoder {
 public:
  // A number's terms are its straight line, and then two knots of its curve.
  static constexpr size_t kTermsPerNumber = 3;

  using Arrangement = std::array<SlotTable::Arrangement, 2>;
  Arrangement arrangement() const { return {weights_.arrangement(), fields_.arrangement()}; }

  // Working memory for one pass, in order, over a batch. Reusing one avoids allocation.
  class Pass {
   public:
    // Given the encoder's arrangement, it keeps the slots of numbers and pairs from its last batch
    // while that is unchanged.
    void Start(const Batch& batch, const std::optional<Arrangement>& arrangement = {});

    // Call it whenever the model may have grown, or another thread have changed it.
    void Forget() { ++era_; }

    // Those that the latest event has terms for.
    std::span<const Crosser::Cross> crosses() const { return crosses_; }
    size_t found_crosses() const { return found_.size(); }
    bool has_crosses_with_context() const { return !crosses_.empty() && crosses_[0].pair != 0; }

   private:
    friend class Encoder;

    static constexpr size_t kKnownPositions = 128, kKnownPairs = 512;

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

    // Begins a new era unless these are the tables' marks of the present one.
    void HoldFor(uint64_t weights_mark, uint64_t fields_mark) {
      if (weights_mark == weights_mark_ && fields_mark == fields_mark_) return;
      weights_mark_ = weights_mark;
      fields_mark_ = fields_mark;
      Forget();
    }

    const Batch* batch_ = nullptr;
    Lookahead lookahead_;
    std::vector<Known> known_ = std::vector<Known>(kKnownPositions);
    uint64_t era_ = 0;
    std::optional<Arrangement> arrangement_;
    uint64_t weights_mark_ = 0, fields_mark_ = 0;

    struct KnownPair {
      uint64_t key, era;
      Relevance* relevance;
    };
    std::vector<KnownPair> known_pairs_ = std::vector<KnownPair>(kKnownPairs);

    Crosser crosser_;
    bool crosser_started_ = false;
    FacetReader found_reader_, trial_reader_;

    // Of the present event.
    std::vector<Crosser::Cross> crosses_;  // With the context, then named, then found.
    std::vector<Relevance*> relevances_;   // Of those with the context.
    std::vector<uint8_t> found_;           // Which of the search's the found ones are.
    std::vector<Facet> features_;
    std::vector<Crosser::Cross> new_crosses_;
    size_t first_cross_ = 0;  // Among the terms.
    std::vector<double> shares_;
    std::vector<float> factors_;
    std::vector<Term> terms_;
    std::vector<Slot> unsettled_;
    std::vector<Absent> absent_;
    std::vector<Batch::Number> new_fields_;
  };

  Encoder(std::span<const std::byte> fresh_state, MemoryBudget* budget);

  // Whether all that is held now would fit in `bytes`.
  bool FitsIn(size_t bytes) const;
  void SetMemoryCap(size_t bytes);

  // The settings that say what to cross.
  const std::shared_ptr<const FeatureSpec>& spec() const { return spec_; }
  void SetSpec(std::shared_ptr<const FeatureSpec> spec) { spec_ = std::move(spec); }

  FieldKind KindOf(uint64_t field_key) const;

  // Refuses a field that the model knows as the other kind.
  absl::Status CheckKind(const Batch::Field& field) const;

  // The event's terms, for reading only: unknown features point at a fresh state. They are those of
  // its numbers, its tokens and its crosses; then, for a pricing model, the log of the price, with
  // no state. A cross with the context has no term until an event with it has been learned, so
  // crosses that a model was never taught do not change its answers.
  std::span<const Term> Look(const Batch::Event& event, Pass& pass) const;

  // Look in parts: the terms of the numbers and tokens; the numbers as Crosser takes
  // them; the found crosses, which are appended; and the terms of some crosses. The last drops the
  // crosses that have no term, and returns the end of the terms.
  std::span<const Term> LookAlone(const Batch::Event& event, Pass& pass) const;
  std::span<const float> FactorsOfNumbers(const Batch::Event& event, Pass& pass) const;
  void ListFound(const Batch::Event& event, std::vector<Crosser::Cross>& crosses, Pass& pass) const;
  Term* LookCrosses(std::vector<Crosser::Cross>& crosses, Term* terms, Pass& pass) const;

  // Whether the crosses of this pair of features have a say in a page's scores.
  bool Hears(uint64_t pair, Pass& pass) const;

  // The term of one key, and those of a number that is `z` deviations out.
  Term LookKey(uint64_t key, float x) const;
  std::array<Term, kTermsPerNumber> LookNumber(uint64_t field_key, float z) const;

  bool IsUnknown(const Term& term) const { return term.state == fresh_.as<std::byte>(); }

  // The same terms, for a step. It admits new features and counts the event's numbers.
  std::span<const Term> Acquire(const Batch::Event& event, Pass& pass);

  // Between Acquire and the step, learns how much each pair with the context is worth crossing.
  void WeighCrosses(std::span<const Term> terms, const Rule& rule, const Example& example,
                    double probability, Pass& pass);

  // Between Acquire and the step, shows the search an event that is due, which has `number` before
  // it. Only plain events count: a model that has a context to cross does not search.
  void SearchCrosses(const Batch::Event& event, uint64_t number, std::span<const Term> terms,
                     const Rule& rule, const Example& example, Pass& pass);

  // As in SlotTable, for Acquire of this event.
  bool NeedsRoom(const Batch& batch, const Batch::Event& event) const;
  bool Grow(const Batch& batch, const Batch::Event& event, FairLock& readers);

  // How many deviations out a number of a known field lies.
  float Standardise(const Batch::Number& number) const {
    return field(fields_.Find(number.key)).stats.Standardise(number.value);
  }

  // For a field whose kind is a number.
  double Centre(uint64_t field_key) const { return field(fields_.Find(field_key)).stats.centre(); }

  CrossSearch& search() { return search_; }
  SlotTable& weights() { return weights_; }
  SlotTable& fields() { return fields_; }
  const SlotTable& weights() const { return weights_; }
  const SlotTable& fields() const { return fields_; }

 private:
  struct FieldState {
    uint64_t kind;  // A FieldKind.
    NumericStats stats;
  };

  // The table of fields also holds one of these for each pair that is crossed through the context.
  struct PairState {
    uint64_t kind;  // kUnknown.
    Relevance relevance;
  };

  static_assert(sizeof(FieldState) == 96 && sizeof(PairState) == 16,
                "Saved as it is: see docs/storage.md");

  FieldState& field(Slot slot) const { return *reinterpret_cast<FieldState*>(fields_.state(slot)); }
  size_t WeightCapacity(size_t bytes) const;
  static size_t FieldCapacity(size_t bytes);

  size_t MostTerms(const Batch& batch, const Batch::Event& event) const;
  size_t MostFields(const Batch& batch, const Batch::Event& event) const;
  void ReadAhead(const Batch::Event& event, Pass& pass) const;

  // Look and Acquire, less the admitting. `Self` is const for Look.
  template <typename Self>
  static std::span<const Term> Encode(Self& self, const Batch::Event& event, Pass& pass);
  template <typename Self>
  static std::span<const Term> EncodeValues(Self& self, const Batch::Event& event, Pass& pass);
  template <typename Self>
  static void EncodeNumber(Self& self, const Batch::Number& number, Pass::Known& known, Term* terms,
                           Pass& pass);

  // Points the term at the key's weight and returns its slot, or else lists it as absent.
  Slot Search(const Pass::Absent& wanted, Pass& pass) const;

  // In encoder_crosses.cc. The first two append terms at `end`, and return the new end.
  Term* EncodeCrosses(Term* end, Pass& pass) const;
  Term* EncodeCrosses(Term* end, Pass& pass);
  const NumericStats* StatsOf(const Batch::Number& number, size_t position, const Pass& pass) const;
  void ReadFacets(const FacetPlan& plan, const Batch::Event& event, const Pass& pass,
                  FacetReader& reader) const;
  void ListCrosses(const Batch::Event& event, Pass& pass) const;
  template <typename Self>
  static Term* FindCrosses(Self& self, std::vector<Crosser::Cross>& crosses, Term* term,
                           Pass& pass);
  template <typename Self>
  static Relevance* FindRelevance(Self& self, uint64_t pair, Pass& pass);
  void AdmitCrosses(Pass& pass);

  void Admit(const Pass::Absent& absent, Pass& pass);
  Slot AdmitField(uint64_t key, FieldKind kind);

  std::shared_ptr<const FeatureSpec> spec_ = std::make_shared<const FeatureSpec>();
  SlotTable weights_, fields_;
  CrossSearch search_;
  const size_t state_bytes_;
  Pages fresh_;
  Pages discarded_;  // Takes the step of a feature that was not admitted.
};

}  // namespace freshet
