#pragma once

#include <vector>

#include "core/decide/rank.h"
#include "core/learn/encoder.h"

namespace freshet {

// Scores a page's candidates as if each were shown first. The context is summed once, and so are
// its crosses with each value that candidates have. Reusing a scorer avoids allocation.
class PageScorer {
 public:
  // Every call needs readers to be allowed. The model may learn between them, if Forget is called.
  void Start(const Batch& page, const Encoder& encoder, const Rule& rule);
  Appeal Score(const Batch::Event& candidate, const Encoder& encoder, const Rule& rule);
  void Forget() { pass_.Forget(); }

  // For Appeal::showings.
  static uint32_t Showings(const Batch& page, const Batch::Event& candidate,
                           const Encoder& encoder);

 private:
  static constexpr size_t kSums = 1024;

  // The sum of one value's crosses with the context.
  struct Known {
    uint64_t key, era;
    Effect* sum;  // Null if none of them has been learned.
  };

  Effect* SumCrosses(const Crosser::Factor& item, const Encoder& encoder, const Rule& rule);

  Encoder::Pass pass_;
  Crosser crosser_;
  Effect context_{};
  double context_variance_ = 0;

  std::vector<Known> known_ = std::vector<Known>(2 * kSums);
  std::vector<Effect> sums_ = std::vector<Effect>(kSums);
  std::array<Known, 256> unheard_{};  // Features whose crosses have no say, by their keys.
  size_t sums_used_ = 0;
  uint64_t era_ = 0;

  std::vector<Crosser::Cross> crosses_;
  std::vector<Term> terms_ = std::vector<Term>(Crosser::kMaxCrosses);
};

}  // namespace freshet
