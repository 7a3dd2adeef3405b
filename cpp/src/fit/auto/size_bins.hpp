// What short runs of residuals show of the noise's size.
#pragma once

#include "data/series.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::recognise {

/// The noise's mean square on consecutive runs of places. An empty bin is NaN.
struct Bins {
  std::size_t width;
  /// Whether the residuals were smooth, so that their bends stand in for them.
  bool of_bends;
  Buffer<double> square;

  /// Under Gaussian noise a bin has a gamma law of this shape. Neighbouring bends are much alike.
  double shape() const { return width / (of_bends ? 3.0 : 2.0); }
  double centre(std::size_t bin) const { return (bin + 0.5) * width - 0.5; }
};

/// The residuals were standardised by `size`, and their noise has the correlation `phi`.
Bins bin_squares(const Series& series, const Residuals& residuals, const SizeModel& size,
                 double phi, int threads);

/// Whether some block of bins, of any length, differs from the rest by enough to look closer.
/// `clear` is the χ² that a half of them would need.
bool varies(const Bins& bins, double clear);

}  // namespace locbayes::recognise
