#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace freshet::sim {

// Random draws that are the same for a seed with any standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  // In (0, 1).
  double Uniform() { return (static_cast<double>(random_() >> 11) + 0.5) * 0x1p-53; }

  double Normal() {
    const double radius = std::sqrt(-2 * std::log(Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

  int Below(int count) { return static_cast<int>(random_() % count); }

 private:
  std::mt19937_64 random_;
};

}  // namespace freshet::sim
