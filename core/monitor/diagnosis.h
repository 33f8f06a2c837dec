#pragma once

#include <array>

#include "core/monitor/change_detector.h"
#include "core/monitor/evidence.h"
#include "core/monitor/metrics.h"

namespace freshet {

// Reads the shape of the loss. A state is entered on strong evidence and left on strong evidence
// of another, so noise does not make it flicker. It is saved as its bytes.
class Diagnosis {
 public:
  // What is behind DRIFT or STALLED.
  enum class Cause : uint32_t { kNone, kRelationship, kMoreYes, kFewerYes, kOnlyNo, kOnlyYes };

  ModelState state() const { return state_; }
  Cause cause() const { return cause_; }

  // The number of events when the latest change was noticed, or 0.
  uint64_t changed_at() const { return changed_at_; }

  // Call it after each block, with what ChangeDetector::Scan returned.
  void NoteWinners(unsigned winners, uint64_t events);

  // Whether Review is due after this block. A settled model needs it less often.
  bool NeedsReview(uint64_t events) const;
  void Review(const Evidence& evidence, uint64_t events);

  bool valid(uint64_t events) const;

 private:
  void StartOver(ModelState state, Cause cause, uint64_t events);
  bool ReviewStall(const Evidence& evidence, uint64_t events);

  ModelState state_ = ModelState::kWarmingUp;
  Cause cause_ = Cause::kNone;
  uint64_t changed_at_ = 0;
  uint64_t pace_ = 0;  // How many events lately held enough of both outcomes to judge by.
  std::array<uint64_t, ChangeDetector::kRivals> won_at_ = {};
};

// Whether predictions point the right way, but clearly go too far.
bool TooSure(const Sums& sums);

// Sets the state and the advice of a report whose figures, those of `window`, are filled in.
void Advise(const Diagnosis& diagnosis, const Sums& window, const ReportOptions& options,
            Metrics& metrics);

}  // namespace freshet
