// Equal bins along x. A window that is an even number of bins wide holds the same whole bins, its
// core, wherever its centre lies in a bin. It also holds a part of the next bin on either side, its
// rim. So one fit to the core, and a bound on what the rim can add, speak for every such centre.
#pragma once

#include <cmath>

#include "data/neighbourhood.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// The most coefficients for which fits to a core keep enough digits.
constexpr int kMostBinned = 4;

class Bins {
 public:
  Bins() = default;
  /// `start` falls in bin 0, at a place that keeps evenly spaced x off the bins' ends.
  Bins(const Sample& sample, double start, double width)
      : origin_(start - width / kPi),
        width_(width),
        per_width_(1 / width),
        blur_(8 * x_rounding(sample) / width) {}

  double width() const { return width_; }
  /// Bin j holds the places [j, j + 1).
  LOCBAYES_INLINE double place(double x) const { return (x - origin_) * per_width_; }
  LOCBAYES_INLINE Index of(double x) const { return static_cast<Index>(place(x)); }
  /// How many of the rising `x` lie before a bin.
  LOCBAYES_INLINE Index count_before(Index bin, Values x) const {
    Index known = 0;
    for (auto length = static_cast<Index>(x.size()); length > 0; length /= 2) {
      known += place(x[known + length / 2]) < bin ? length - length / 2 : 0;
    }
    return known;
  }
  double middle(double bin) const { return origin_ + (bin + 0.5) * width_; }

  /// Whether a centre is so near the end of its bin that rounding decides what its core is.
  LOCBAYES_INLINE bool blurs(double x) const {
    return std::abs(place(x) - of(x) - 0.5) > 0.5 - blur_;
  }
  /// The most that rounding can move a place.
  double blur() const { return blur_; }
  /// Whether that is rare.
  bool sharp() const { return blur_ < 1e-4; }

 private:
  double origin_ = 0;
  double width_ = 1;
  double per_width_ = 1;
  double blur_ = 0;
};

}  // namespace locbayes
