#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace freshet {

// Finds all the delimiters of a line in one vectorised pass, so that the loop over its pieces has
// no branch that depends on their lengths.
class ByteFinder {
 public:
  using Bytes = std::array<char, 4>;  // Repeat a byte to look for fewer.

  explicit ByteFinder(Bytes wanted) : wanted_(wanted) {}

  // The offset of each wanted byte in the padded `text`, and then its size. Valid until the next
  // call.
  std::span<const uint32_t> Find(std::string_view text);

 private:
  Bytes wanted_;
  std::vector<uint32_t> offsets_;
};

}  // namespace freshet
