#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace freshet {

// What a model makes of one candidate.
struct Appeal {
  float margin;
  float doubt;  // The margin's variance, less what all of the candidates share.

  // How often its id has been learned, counted up to about a thousand. Needed only to explore.
  uint32_t showings = 0;
};

// The indexes of the best `count` candidates, best first; earlier ones win ties. With `random`,
// it explores: the less known get the benefit of the doubt, and now and then a newcomer is put near
// the top, or two change places.
std::vector<uint32_t> ChooseTop(std::span<const Appeal> candidates, size_t count,
                                std::mt19937_64* random);

}  // namespace freshet
