// Fills the cells that are too far from any reading for a window to reach them.
#pragma once

#include <cstdint>
#include <cstring>

#include "smooth/grid/source.hpp"
#include "support/range.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {

/// A variance in 16 bits: the exponent of a float, and 8 bits of its mantissa.
inline std::uint16_t pack(float variance) {
  return static_cast<std::uint16_t>((simd::bit_cast<std::uint32_t>(variance) + (1U << 14)) >> 15);
}
inline float unpack(std::uint16_t code) { return simd::bit_cast<float>(std::uint32_t{code} << 15); }

/// One series among the results.
struct SeriesView {
  MultiIndex shape;
  Layout::Placement place;
  double* estimate;
  /// Packed, in squares of `unit`.
  std::uint16_t* variance;
  double unit;
};

/// Replaces each NaN in the estimate by a membrane that leaves the hole's rim with the slope there,
/// within `range`. Its variance is that of the difference between two cells as far apart as it is
/// from the rim. With no estimate anywhere, it takes `fallback`.
void fill_holes(const SeriesView& series, double fallback, Range range);

}  // namespace locbayes::grid
