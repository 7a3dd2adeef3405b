// A smooth stationary Gaussian process Z, whose paths can be read anywhere and in any order.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes {

/// Z and Z′ have the variance 1. Z is white noise on a lattice, convolved with a kernel.
class SmoothProcess {
 public:
  /// Values this far apart are independent.
  static constexpr double kRange = 16;
  /// The integral of the correlation over all lags.
  static constexpr double kIntegral = 1.53;

  /// Prepares to read paths at the points `u`, which rise from 0 or more.
  explicit SmoothProcess(Values u);

  /// Writes the path with this seed and number.
  void read(std::uint64_t seed, std::uint64_t path, Span<double> z) const;

 private:
  static constexpr std::size_t kTaps = 16;

  struct Stencil {
    std::size_t first;  // in `sites_`
    std::array<double, kTaps> weight;
  };

  std::vector<std::uint64_t> sites_;  // of the lattice, as far as they are needed
  std::vector<Stencil> stencils_;
};

}  // namespace locbayes
