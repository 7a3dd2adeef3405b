#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "support/buffer.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {

/// A positive factor for each cell, kept as a number of steps to each doubling. That takes two
/// bytes and holds it to 0.04%. Unless the array is huge, two more hold the rest.
class Factors {
 public:
  explicit Factors(std::size_t cells = 0) : steps_(cells), rest_(cells <= kMostExact ? cells : 0) {}

  bool empty() const { return steps_.empty(); }

  void set(std::size_t cell, double factor) {
    const double steps = simd::clamp(kSteps / kLog2 * simd::log(factor), -32767.0, 32767.0);
    steps_[cell] = static_cast<std::int16_t>(std::lrint(steps));
    if (rest_.empty()) return;
    rest_[cell] = static_cast<std::int16_t>(std::lrint((steps - steps_[cell]) * kPartsOfStep));
  }

  double operator[](std::size_t cell) const {
    const double rest = rest_.empty() ? 0 : rest_[cell] / kPartsOfStep;
    return simd::exp(kLog2 / kSteps * (steps_[cell] + rest));
  }

 private:
  static constexpr std::size_t kMostExact = std::size_t{1} << 25U;
  static constexpr double kSteps = 1024;
  static constexpr double kPartsOfStep = 65534;

  Buffer<std::int16_t> steps_;
  Buffer<std::int16_t> rest_;
};

}  // namespace locbayes::grid
